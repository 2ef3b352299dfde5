"""Typical values from type hints, Python's or TypeScript's, and from defaults."""

import re
from contextlib import suppress

from review.verify.calls.call import Call, Function, Parameter, Value
from review.verify.calls.languages import Language

_SCALARS: dict[str, list[Value]] = {
    "int": [3, 1, 2],
    "number": [3, 1, 2],
    "float": [2.5, 0.5, 1.0],
    "str": ["ab c", "b", "Abc"],
    "string": ["ab c", "b", "Abc"],
    "bytes": [b"ab c", b"b", b"Abc"],
    "bool": [True, False],
    "boolean": [True, False],
    "none": [None],
    "null": [None],
}
_LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence", "array", "readonlyarray")
_MAPPINGS = ("dict", "mapping", "mutablemapping", "record")
_SAMPLES = 3


def hinted_calls(target: Function, callee: str, language: Language) -> list[Call]:
    """None unless every required parameter has a hint that can be read."""
    calls = []
    for number in range(_SAMPLES):
        arguments, keywords, has_gap = [], {}, False
        for position, parameter in enumerate(target.parameters):
            values = _values_of(parameter, language)
            if not values and parameter.default is None:
                return []
            if not values or (parameter.default is not None and number == 0):
                has_gap = True
            elif not (has_gap or parameter.is_keyword_only):
                arguments.append(values[(number + position) % len(values)])
            elif language.PROGRAM == "python":
                keywords[parameter.name] = values[(number + position) % len(values)]
        calls.append(Call(callee, tuple(arguments), keywords))
    return calls


def asks_for_objects(target: Function) -> bool:
    """Whether a required parameter's hint names a class, for which no literal will do."""
    hints = (each.hint for each in target.parameters if each.default is None)
    return any(
        re.fullmatch(r"(\w+\.)*[A-Z]\w+", hint) and hint != "Any" and not _samples(hint, 0) for hint in hints
    )


def _values_of(parameter: Parameter, language: Language) -> list[Value]:
    # A choice among words is not to be varied as a string would be.
    if re.search(r"Literal|['\"]\s*\|", parameter.hint):
        return []
    values = _samples(parameter.hint, 0)
    with suppress(ValueError):
        if (default := language.read_value(parameter.default or "")) is not None:
            return [default] if isinstance(default, str) or not values else [default, *values]
    return values


def _samples(hint: str, depth: int) -> list[Value]:
    hint = hint.strip().strip("'\"").removeprefix("readonly ")
    if depth > 4:
        return []
    if len(choices := _split(hint, "|")) > 1:
        return _union(choices, depth)
    if hint.endswith("[]"):
        hint = f"list[{hint[:-2]}]"
    found = re.fullmatch(r"(?:\w+\.)*(\w*)(?:[\[<](.*)[\]>])?", hint, re.DOTALL)
    if found is None:
        return []
    name, inner = found[1].lower(), _split(found[2], ",") if found[2] else []
    if name in ("optional", "union"):
        return _union([*inner, *(["None"] if name == "optional" else [])], depth)
    parts = [_samples(each, depth + 1) for each in inner if each.strip() != "..."]
    if not parts or not all(parts):
        return _SCALARS.get(name, []) if not inner else []
    items = parts[0]
    if name in _LISTS:
        return [items, items[::-1] + items[:1], items[:2]]
    if name in ("tuple", ""):
        return (
            [tuple(items)]
            if "..." in hint
            else [tuple(p[n % len(p)] for p in parts) for n in range(_SAMPLES)]
        )
    if not all(isinstance(item, int | float | str) for item in items):
        return []
    if name in _MAPPINGS:
        return [dict(zip(items, parts[-1], strict=False))]
    return [set(items)] if name == "set" and "[" in hint else []


def _union(choices: list[str], depth: int) -> list[Value]:
    groups = [_samples(choice, depth + 1) for choice in choices]
    return [group[n] for n in range(_SAMPLES) for group in groups if n < len(group)]


def _split(text: str, separator: str) -> list[str]:
    """At the separators that no bracket holds."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "[<(") - (character in "]>)")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return parts
