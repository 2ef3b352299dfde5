"""GitHub's `${{ }}` expressions, as they would come out for a pull request from a fork."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

UNKNOWN = "${unknown}"  # any value that is made from one holds it too
_EXPRESSION = re.compile(r"\$\{\{(.{0,2000}?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'(?:[^']|'')*'|&&|\|\||[=!<>]=|\d[\d.]*|[\w-]+|\S")
_LITERALS = {"true": "true", "false": "false", "null": ""}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "success": lambda: "true",
    "always": lambda: "true",
    "failure": lambda: "false",
    "cancelled": lambda: "false",
    "contains": lambda whole, part: _boolean(part in whole),
    "startswith": lambda whole, part: _boolean(whole.startswith(part)),
    "endswith": lambda whole, part: _boolean(whole.endswith(part)),
    "format": lambda text, *values: re.sub(r"\{(\d)\}", lambda found: values[int(found[1])], text)[:10_000],
    "fromjson": lambda text: json.loads(text, parse_int=str, parse_float=str),
}


class Partial(dict[str, Any]):
    """A context in which what is absent is unknown. In any other it is empty."""


def fill(text: str, contexts: Mapping[str, Any]) -> str:
    def as_text(found: re.Match[str]) -> str:
        value = _evaluate(found[1], contexts)
        return value if isinstance(value, str) and len(value) < 10_000 else UNKNOWN

    return _EXPRESSION.sub(as_text, text)


def may_hold(condition: str, contexts: Mapping[str, Any]) -> bool:
    return _is_true(_evaluate(_EXPRESSION.sub(r"\1", condition), contexts))


def _evaluate(expression: str, contexts: Mapping[str, Any]) -> Any:
    tokens = [*_TOKEN.findall(expression), ""][::-1]
    try:
        value = _Parser(tokens, contexts).either()
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
        return UNKNOWN
    return value if tokens == [""] else UNKNOWN


def _is_true(value: Any) -> bool:
    return value not in ("", "false")  # YAML is read without types


def _boolean(value: bool) -> str:
    return "true" if value else "false"


class _Parser:
    """Each method reads one level of precedence from the end of `tokens`, and returns its value."""

    def __init__(self, tokens: list[str], contexts: Mapping[str, Any]) -> None:
        self._tokens, self._contexts = tokens, Partial(contexts)

    def either(self) -> Any:
        value = self._both()
        while self._take("||"):
            other = self._both()
            value = value if _is_true(value) else other
        return value

    def _both(self) -> Any:
        value = self._comparison()
        while self._take("&&"):
            other = self._comparison()
            is_open = value == UNKNOWN and _is_true(other)
            value = other if _is_true(value) and not is_open else value
        return value

    def _comparison(self) -> Any:
        value = self._operand()
        while operator := self._take("==", "!="):
            other = self._operand()
            is_equal = str(value or "false").lower() == str(other or "false").lower()
            value = UNKNOWN if UNKNOWN in (value, other) else _boolean(is_equal == (operator == "=="))
        return value

    def _operand(self) -> Any:
        if self._take("!"):
            value = self._operand()
            return UNKNOWN if value == UNKNOWN else _boolean(not _is_true(value))
        value = self._atom()
        while opening := self._take(".", "["):
            key = self._tokens.pop() if opening == "." else self._until("]")[0]
            absent = "" if type(value) is dict or value == "" else UNKNOWN
            value = value.get(key, absent) if isinstance(value, dict) else absent
        return value

    def _atom(self) -> Any:
        if self._take("("):
            return self._until(")")[0]
        token = self._tokens.pop()
        if self._take("("):
            arguments = self._until(")")
            is_known = token.lower() in _FUNCTIONS and UNKNOWN not in arguments
            return _FUNCTIONS[token.lower()](*arguments) if is_known else UNKNOWN
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        return token if token[0].isdigit() else _LITERALS.get(token, self._contexts.get(token, UNKNOWN))

    def _until(self, closing: str) -> list[Any]:
        values = []
        while not self._take(closing):
            values.append(self.either())
            self._take(",")
        return values

    def _take(self, *tokens: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in tokens else None
