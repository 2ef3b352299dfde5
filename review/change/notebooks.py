"""The code cells of a Jupyter notebook, and the lines of its JSON on which they stand."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pydantic import AliasChoices, BaseModel, Field

from review.change.source import Source

MAX_NOTEBOOK_BYTES = 20_000_000  # most of it is outputs, which no model reads
_STRING = r'"((?:[^"\\]++|\\.)*+)"'
_KEY_OR_VALUE = re.compile(rf"{_STRING}(\s*:)?")
_LIST_ITEM = re.compile(rf"(\s*)({_STRING})(,?)\s*")


class CodeLine(NamedTuple):
    cell: int  # from 1, among all cells
    number: int  # in the file; a notebook that is saved compactly has many on one line
    text: str


class _Cell(BaseModel):
    cell_type: str
    source: list[str] | str = Field([], validation_alias=AliasChoices("input", "source"))


class _Sheet(BaseModel):
    cells: list[_Cell]


class _Version3(BaseModel):
    worksheets: list[_Sheet]


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


@lru_cache(maxsize=8)
def code_in(source: Source) -> list[CodeLine] | None:
    """None if it is not a valid notebook."""
    try:
        json.loads("\n".join(source.lines))
        # A JSON parser gives no positions, so each string takes its line's number through it.
        data = json.loads("\n".join(_tagged(line, number) for number, line in enumerate(source.lines, 1)))
        is_old = isinstance(data, dict) and "worksheets" in data
        sheets = _Version3.model_validate(data).worksheets if is_old else [_Sheet.model_validate(data)]
        code = []
        for index, cell in enumerate((cell for sheet in sheets for cell in sheet.cells), 1):
            if cell.cell_type.partition(":")[2] == "code":
                for piece in [cell.source] if isinstance(cell.source, str) else cell.source:
                    number, _, text = piece.partition(":")
                    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
                    code += [CodeLine(index, int(number), line) for line in lines]
    except (ValueError, RecursionError):
        return None
    return code


def _tagged(line: str, number: int) -> str:
    return _KEY_OR_VALUE.sub(lambda found: found[0] if found[2] else f'"{number}:{found[1]}"', line)


@lru_cache(maxsize=8)
def code_view(source: Source) -> list[str]:
    """For each line of the file, the code that it holds, and nothing else."""
    held = defaultdict(list)
    for line in code_in(source) or []:
        held[line.number].append(line.text)
    return ["\n".join(held.get(number, ())) for number in range(1, len(source.lines) + 1)]


def as_json_lines(source: Source, start: int, end: int, code: Sequence[str]) -> tuple[str, ...] | None:
    """What to write in place of these lines of the file. None unless each is one line of a code cell."""
    numbers = [line.number for line in code_in(source) or [] if start <= line.number <= end]
    items = [found for line in source.between(start, end) if (found := _LIST_ITEM.fullmatch(line))]
    if numbers != list(range(start, end + 1)) or len(items) != len(numbers):
        return None
    indent, comma = items[0][1], items[-1][4]
    if not code and comma:
        return ()
    *others, last = code or [""]  # the item before the last keeps its comma, so one must follow
    last += "\n" if json.loads(items[-1][2]).endswith("\n") else ""
    written = [(f"{line}\n", ",") for line in others] + [(last, comma)]
    return tuple(indent + json.dumps(text, ensure_ascii=False) + after for text, after in written)
