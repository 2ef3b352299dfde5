"""What one system made of one case, kept in files so that a run can be resumed."""

from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from review.common.errors import InputError
from review.common.files import write_text

Row = TypeVar("Row", bound=BaseModel)


class Comment(BaseModel):
    label: str
    is_on_fault: bool
    passes_hidden: bool | None = None  # None where no edit is offered
    confidence: float = 1.0
    claims_bug: bool = True
    origin: str = ""  # of the edit
    text: str = ""


class Samples(BaseModel):
    """One piece of feedback, or none, and how many of the edits that followed it were proven."""

    score: float | None  # None stands for no feedback
    edits: int
    proven: int


class Result(BaseModel):
    case: str
    model: str
    comments: list[Comment] = []
    problem: str | None = None  # why the system did not finish
    tokens: int = 0  # those computed: cached ones are left out
    candidates: int = 0  # edits tested
    seconds: float = 0.0
    samples: list[Samples] = []  # in the order that the critic gave them, after that for no feedback
    sources: dict[str, bool] = {}  # whether each, alone, led to a proven fix


def read_rows(path: Path, shape: type[Row]) -> list[Row]:
    """A last line that a kill cut short is left out."""
    lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
    rows = []
    for number, line in enumerate(lines, 1):
        try:
            rows += [shape.model_validate_json(line)] if line.strip() else []
        except ValidationError as error:
            raise InputError(
                f"{path}, line {number}, is not this benchmark's: {error.errors()[0]['msg']}"
            ) from error
    return rows


def write_rows(path: Path, rows: Iterable[BaseModel]) -> None:
    write_text(path, "".join(f"{row.model_dump_json()}\n" for row in rows))
