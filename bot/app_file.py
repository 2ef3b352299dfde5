"""`app.env`, in which `cupper init --app` leaves what it registered. Compose reads it too, as its `.env`."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from review.common.errors import InputError
from review.common.files import write_text
from review.common.texts import as_text

APP_FILE = "app.env"  # both in CUPPER_HOME
KEY_FILE = "app.pem"


def read_app_file(home: Path) -> dict[str, str]:
    """A line that dotenv would drop is an error: without its list of owners, the App serves anyone."""
    path = home / APP_FILE
    try:
        text = as_text(path.read_bytes())
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    # Version 0.1 wrote this path without quotes, and dotenv would cut it at a " #".
    name, key = "CUPPER_PRIVATE_KEY_FILE", home / KEY_FILE
    text = text.replace(f"{name}={key}\n", _line(name, key))

    written = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.error:
            entry_text = entry.original.string  # with the blank lines above it
            line = entry.original.line + entry_text.removesuffix(entry_text.lstrip()).count("\n")
            raise InputError(f"{path}, line {line}, is not of the form NAME=value")
        written[entry.key] = entry.value
    values = {name: value or "" for name, value in dotenv_values(stream=io.StringIO(text)).items()}
    for name, value in values.items():
        if name.startswith("CUPPER_") and written[name] and not value:
            raise InputError(f"{name} in {path} refers to a variable that is not set")
    return values


def write_app_file(home: Path, variables: Mapping[str, object]) -> None:
    write_text(home / APP_FILE, "".join(_line(*each) for each in variables.items()), private=True)


def _line(name: str, value: object) -> str:
    """Quoted only where it must be, as `docker run --env-file` keeps quotes."""
    if re.fullmatch(r"[\w./:@,+=-]*", str(value)):
        return f"{name}={value}\n"
    escaped = re.sub(r"['\\]", r"\\\g<0>", str(value))
    return f"{name}='{escaped}'\n"
