"""The fixed sets of values that describe a finding."""

from typing import Literal, get_args

Severity = Literal["high", "medium", "low"]
Preference = Literal[
    "correctness", "instruction-following", "readability", "complexity", "style", "explanation"
]
Oracle = Literal["base", "crash", "docs", "property"]

SEVERITIES: tuple[Severity, ...] = get_args(Severity)
PREFERENCES: tuple[Preference, ...] = get_args(Preference)
ORACLES: tuple[Oracle, ...] = get_args(Oracle)
