"""Keeping secrets out of prompts, comments, logs and exports. Redact before cutting text short."""

import re
from collections.abc import Callable
from typing import Any

REDACTED = "[redacted]"
MIN_SECRET_LENGTH = 8  # a shorter one would blank out ordinary words
# Each under a text that it must hold: looking for that first is many times as fast.
_TOKENS = {
    mark: re.compile(pattern)
    for mark, pattern in {
        "PRIVATE KEY": r"(?<=PRIVATE KEY-----)(?:\s|\\n)*[A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=\s]|\\n)*",
        "gh": r"gh[pousr]_[\w.-]{36,}",
        "github_pat_": r"github_pat_\w{22,}",
        "hf_": r"\bhf_[A-Za-z0-9]{30,}",
        "sk-": r"\bsk-[\w-]{32,}",
        "IA": r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
        "AIza": r"\bAIza[\w-]{35}",
        "xox": r"\bxox[abprs]-[\w-]{20,}",
        "k_live_": r"\b[sr]k_live_\w{16,}",
        "glpat-": r"\bglpat-[\w-]{20,}",
        "npm_": r"\bnpm_[A-Za-z0-9]{36}",
        "pypi-AgE": r"\bpypi-AgE[\w-]{50,}",
    }.items()
}
# Often no secret at all, so the model still sees these.
_LIKELY = re.compile(
    r"""(?i)((?:passw(?:or)?d|secret|api_?key|access_?key|token)\w{0,30}["']?[ \t]{0,4}[:=][ \t]{0,4}["'])"""
    r"""[^\s"']{8,}(?=["'])"""
    r"|(://[^\s/:@]{1,100}:)[^\s/@]{4,200}(?=@)|()\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"
)
_known: list[str] = []


def keep_secret(*secrets: str | None) -> None:
    """For the whole process, as a log's mask is, so that no way out can be forgotten."""
    wanted = {secret for secret in secrets if secret and len(secret) >= MIN_SECRET_LENGTH}
    _known[:] = sorted(wanted.union(_known), key=len, reverse=True)


def redact(text: str) -> str:
    """Lines keep their numbers."""
    if len(text) < MIN_SECRET_LENGTH:
        return text
    for mark, token in _TOKENS.items():
        if mark in text:
            text = token.sub(lambda found: REDACTED + "\n" * found[0].count("\n"), text)
    for secret in tuple(_known):
        text = text.replace(secret, REDACTED)
    return text


def redact_thoroughly(text: str) -> str:
    """For what is kept or exported: also a string assigned to a secret's name, or a URL's password."""
    return _LIKELY.sub(lambda found: (found[1] or found[2] or "") + REDACTED, redact(text))


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """Over plain data, keys included."""
    if isinstance(value, dict):
        return {map_strings(key, change): map_strings(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
