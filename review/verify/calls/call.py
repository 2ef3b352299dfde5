"""A function, a call to it, and what came of the call, in any language.

Arguments are held as Python's own plain values, so one set of generators and shrinkers serves all languages.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import BaseModel

from review.change.source import Source

Value = Any  # None, a bool, number, string or bytes, a list, tuple, set or dict of values, or Verbatim


@dataclass(frozen=True)
class Verbatim:
    """An argument that is code, such as a lambda. It is passed on, and never varied."""

    code: str

    def __repr__(self) -> str:
        return self.code


@dataclass(frozen=True)
class Parameter:
    name: str
    hint: str = ""
    default: str | None = None
    is_keyword_only: bool = False


@dataclass(frozen=True)
class Function:
    source: Source
    name: str
    owner: str  # the class of a method
    start: int
    end: int
    parameters: tuple[Parameter, ...]
    doc: str
    is_public: bool

    @property
    def title(self) -> str:
        return f"{self.owner}.{self.name}" if self.owner else self.name

    @property
    def code(self) -> str:
        return "\n".join(self.source.between(self.start, self.end))


@dataclass(frozen=True)
class Call:
    callee: str  # code: a name, or a method with its receiver
    arguments: tuple[Value, ...] = ()
    keywords: dict[str, Value] = field(default_factory=dict)

    @property
    def values(self) -> list[Value]:
        return [*self.arguments, *self.keywords.values()]

    def with_value(self, position: int, value: Value) -> "Call":
        values, count = self.values, len(self.arguments)
        values[position] = value
        keywords = dict(zip(self.keywords, values[count:], strict=True))
        return replace(self, arguments=tuple(values[:count]), keywords=keywords)

    def bound(self, target: Function) -> dict[str, Value]:
        names = (parameter.name for parameter in target.parameters)
        return dict(zip(names, self.arguments, strict=False)) | self.keywords


class CallResult(BaseModel, frozen=True):
    kind: Literal["value", "error", "hang", "unusable"] = "unusable"
    text: str = ""  # the value or the error, as shown
    key: str = ""  # equal for equal values, and for errors of one type
    is_literal: bool = False  # `text` is code for the value
    is_lazy: bool = False  # an iterator or a promise, which was resolved to get the value
    arguments_after: str = ""  # where the call changed them
    is_deliberate: bool = False  # an error that some code chose to raise
    line: int | None = None  # where in the file an error arose
    reached: frozenset[int] | None = None
    seconds: float = 0.0

    def __str__(self) -> str:
        if self.kind == "value":
            after = f", leaving its arguments as {self.arguments_after}" if self.arguments_after else ""
            return f"returns {self.text}{after}"
        return f"raises {self.text}" if self.kind == "error" else self.text


def parts_of(value: Value) -> Iterator[Value]:
    """The value, and all that it holds."""
    yield value
    if isinstance(value, list | tuple | set | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from parts_of(item)


def is_number(value: Value) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def is_sized(value: Value) -> bool:
    return isinstance(value, str | bytes | list | tuple | set | dict)
