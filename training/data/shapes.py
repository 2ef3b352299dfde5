"""Rows of public data sets, of TRL's formats and of Cupper's exports, told apart by their columns."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, StrictBool

from review.common.errors import InputError
from review.llm.protocol import Message
from training.data.examples import Example
from training.data.tables import Line
from training.data.ultra_feedback import Rated


def _as_chat(role: str) -> BeforeValidator:
    return BeforeValidator(
        lambda value: [{"role": role, "content": value}] if isinstance(value, str) else value
    )


_Asked = Annotated[tuple[Message, ...], _as_chat("user"), Field(min_length=1)]
_Said = Annotated[tuple[Message, ...], _as_chat("assistant"), Field(min_length=1)]


class _Pair(BaseModel):
    prompt: _Asked
    chosen: _Said
    rejected: _Said


class _Single(BaseModel):
    prompt: _Asked
    completion: _Said
    label: StrictBool = True


class Instructed(BaseModel):
    instruction: str = Field(min_length=1)


def example_in(line: Line) -> Example:
    """Raises LeftOut where a row is valid but holds nothing to train on."""
    if "responses" in line.columns and "chosen" not in line.columns:
        return line.read_as(Rated).as_pair()
    line = Line(line.place, _in_trl_columns(line.columns))
    if "chosen" in line.columns or "rejected" in line.columns:
        pair = line.read_as(_Pair)
        return Example(
            _problem(line, pair.prompt), pair.prompt, pair.chosen[-1].content, pair.rejected[-1].content
        )
    if "prompt" not in line.columns and "completion" not in line.columns:
        found = ", ".join(list(line.columns)[:6]) or "none"
        raise InputError(f"{line.place}: Cupper knows no data with these columns: {found}")
    single = line.read_as(_Single)
    text = single.completion[-1].content
    return Example(
        _problem(line, single.prompt), single.prompt, *((text, None) if single.label else (None, text))
    )


def _in_trl_columns(columns: dict[str, Any]) -> dict[str, Any]:
    renamed = {"prompt": columns.get("instruction"), "completion": columns.get("response")}
    if isinstance(chat := columns.get("messages"), list):
        renamed = {"prompt": chat[:-1], "completion": chat[-1:]}
    return {key: value for row in (renamed, columns) for key, value in row.items() if value is not None}


def _problem(line: Line, prompt: tuple[Message, ...]) -> str:
    return str(line.columns.get("problem_id") or line.columns.get("unit") or prompt[-1].content)
