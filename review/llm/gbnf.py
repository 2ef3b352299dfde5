"""A reply's pattern as a grammar for llama.cpp, whose operators are those of a regular expression."""

import json
import re

_TOKEN = re.compile(r"(\[(?:\\.|[^\]\\])+\]|\\[sd])|([()|*+?]|\{\d+(?:,\d*)?\})|(\\?.)", re.DOTALL)
_IN_A_CLASS = {"s": r" \t\n\r", "d": "0-9", "n": r"\n", "[": r"\[", "]": r"\]"}


def as_grammar(pattern: str) -> str:
    parts = []
    for characters, operator, literal in _TOKEN.findall(pattern):
        if characters:
            members = characters[1:-1] if characters.startswith("[") else characters
            parts.append(
                " [" + re.sub(r"\\(.)", lambda found: _IN_A_CLASS.get(found[1], found[1]), members) + "]"
            )
        elif operator:
            parts.append(f" {operator}" if operator in "(|" else operator)
        else:
            parts.append(" " + json.dumps("\n" if literal == r"\n" else literal[-1], ensure_ascii=False))
    return "root ::=" + "".join(parts)
