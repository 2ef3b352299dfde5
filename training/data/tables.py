"""Rows from a file, a folder or the hub, each of which knows where it stood."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from review.common.errors import InputError
from review.common.texts import decode

_HUB_NAME = re.compile(r"\w[\w.-]*/[\w.-]+")
_ENDINGS = (".jsonl", ".jsonl.gz", ".json", ".parquet")

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True)
class Line:
    place: str
    columns: dict[str, Any]

    def read_as(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate({k: v for k, v in self.columns.items() if v is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            column = ".".join(map(str, fault["loc"]))
            raise InputError(f"{self.place}: `{column}`: {fault['msg'].lower()}") from error


def read_table(source: str, split: str = "train", subset: str | None = None) -> list[Line]:
    path = Path(source).expanduser()
    if path.exists():
        lines = [line for file in _files(path, split, subset) for line in _read_file(file)]
    elif _HUB_NAME.fullmatch(source) and not source.endswith(_ENDINGS):
        lines = _from_hub(source, split, subset)
    else:
        raise InputError(f"{source} does not exist, and is not the name of a data set on the hub")
    if not lines:
        raise InputError(f"{source} holds no rows")
    return lines


def _files(path: Path, split: str, subset: str | None) -> list[Path]:
    """Of a folder, those that are named after the subset and the split, as in a copy from the hub."""
    if not path.is_dir():
        return [path]
    files = sorted(
        each for each in path.rglob("*") if each.name.endswith(_ENDINGS) and each.suffix != ".json"
    )

    def named(word: str) -> list[Path]:
        return [each for each in files if word in re.split(r"[/._-]", each.relative_to(path).as_posix())]

    if subset and not (files := named(subset)):
        raise InputError(f"{path} holds no file named after {subset}")
    return named(split) or files


def _read_file(path: Path) -> Iterator[Line]:
    if path.suffix == ".parquet":
        yield from _from_parquet(path)
        return
    lines = list(text_lines(path, str(path)))
    is_array = path.suffix == ".json" and lines and lines[0][1].startswith("[")
    if is_array:
        rows = _parsed("\n".join(text for _, text in lines), str(path))
        placed = [(f"{path}, row {number}", row) for number, row in enumerate(rows, 1)]
    else:
        placed = [(place := f"{path}, line {number}", _parsed(text, place)) for number, text in lines]
    for place, row in placed:
        if not isinstance(row, dict):
            raise InputError(f"{place}: not a JSON object")
        yield Line(place, row)


def _parsed(text: str, place: str) -> Any:
    try:
        value = json.loads(text)
        # No tokenizer takes half of a surrogate pair.
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{place}: not JSON ({getattr(error, 'msg', 'nested too deeply')})") from error


def _from_parquet(path: Path) -> list[Line]:
    _require_datasets(str(path))
    import pyarrow.parquet

    try:
        rows = pyarrow.parquet.read_table(path).to_pylist()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {error}") from error
    return [Line(f"{path}, row {number}", row) for number, row in enumerate(rows, 1)]


def _from_hub(name: str, split: str, subset: str | None) -> list[Line]:
    _require_datasets(name)
    import datasets

    try:
        rows = datasets.load_dataset(name, subset, split=split)
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name} is not a file, and the hub did not give it: {cause}") from error
    return [Line(f"{name}, row {number}", row) for number, row in enumerate(rows, 1)]


def _require_datasets(name: str) -> None:
    if find_spec("datasets") is None:
        raise InputError(f"reading {name} needs the `train` extra: run `scripts/setup train`")


def text_lines(path: Path, name: str) -> Iterator[tuple[int, str]]:
    """However an editor, a shell or gzip saved it."""
    try:
        with path.open("rb") as file:
            stream = (
                io.BufferedReader(gzip.GzipFile(fileobj=file)) if file.peek(2)[:2] == b"\x1f\x8b" else file
            )
            # Line by line: an export can be larger than memory, and joined files can differ in encoding.
            lines = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), "surrogateescape")
            for number, raw in enumerate(lines, 1):
                if line := decode(raw.encode(errors="surrogateescape")).text.strip():
                    yield number, line
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from error
