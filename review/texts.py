"""Files that people write for Cupper to read, however they were saved. Code is a `Source` instead."""

import codecs
import tomllib
from typing import Any

from review.errors import InputError


def as_text(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = content.decode("utf-16", "replace")
    else:
        try:
            text = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            text = content.decode("cp1252", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(content: bytes, name: object) -> dict[str, Any]:
    try:
        return tomllib.loads(as_text(content))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error
