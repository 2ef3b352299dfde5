"""Keeping secrets out of prompts, comments, logs and exports. Redact before cutting text short."""

import re

REDACTED = "[redacted]"
MIN_SECRET_LENGTH = 8  # a shorter one would blank out ordinary words
_TOKENS = re.compile(
    r"gh[pousr]_[\w.-]{36,}|github_pat_\w{22,}|\bhf_[A-Za-z0-9]{30,}|\bsk-[\w-]{32,}"
    r"|(?<=PRIVATE KEY-----)(?:\s|\\n)*[A-Za-z0-9+/]{40}(?:[A-Za-z0-9+/=\s]|\\n)*"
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
