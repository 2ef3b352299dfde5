"""Keeping secrets out of prompts, comments, logs and exports. Redact before cutting text short."""

import re
from collections.abc import Callable
from typing import Any

REDACTED = "[redacted]"
MIN_SECRET_LENGTH = 8  # a shorter one would blank out ordinary words
_TOKENS = re.compile(
    r"gh[pousr]_[\w.-]{36,}|github_pat_\w{22,}|\bhf_[A-Za-z0-9]{30,}|\bsk-[\w-]{32,}"
    r"|\b(?:AKIA|ASIA)[0-9A-Z]{16}\b|\bAIza[\w-]{35}|\bxox[abprs]-[\w-]{20,}|\b[sr]k_live_\w{16,}"
    r"|\bglpat-[\w-]{20,}|\bnpm_[A-Za-z0-9]{36}|\bpypi-AgE[\w-]{50,}"
    r"|(?<=PRIVATE KEY-----)(?:\s|\\n)*[A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=\s]|\\n)*"
)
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
    text = _TOKENS.sub(lambda found: REDACTED + "\n" * found[0].count("\n"), text)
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
