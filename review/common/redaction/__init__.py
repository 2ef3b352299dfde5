"""The one redaction, for every destination.

It is applied where text leaves: the model client, the GitHub client, each report format, the trace, the
database and the process's logs. Call it elsewhere only before text is cut short or escaped, since a secret
that has been cut or escaped cannot be recognised.
"""

import re
from collections.abc import Iterator
from typing import Any

from review.common.redaction.passwords import find_passwords
from review.common.redaction.private_keys import find_private_keys
from review.common.redaction.tokens import find_tokens

REDACTED = "[redacted]"
MIN_SECRET_LENGTH = 8  # a shorter one would blank out ordinary words
_ESCAPE = re.compile(r"\\{1,4}[nrt/]|\x1b\[[\d;]{0,30}m")
_LINE_CONTENT = re.compile(r"\S(?:[^\n]*\S)?")
_known: list[str] = []


def keep_secret(*secrets: str | None) -> None:
    """Masks these values too, whatever their shape, for as long as the process lives."""
    wanted = {secret for secret in secrets if secret and len(secret) >= MIN_SECRET_LENGTH}
    _known[:] = wanted.union(_known)


def redact(text: str) -> str:
    """Lines keep their numbers, and text that is already redacted stays as it is."""
    parts, position = [], 0
    for start, end in secret_spans(text):
        parts += [text[position:start], _LINE_CONTENT.sub(REDACTED, text[start:end])]
        position = end
    return "".join([*parts, text[position:]])


def holds_secret(text: str) -> bool:
    return bool(secret_spans(text))


def redact_data(value: Any) -> Any:
    """Every string in plain data, keys included."""
    if isinstance(value, dict):
        return {redact_data(key): redact_data(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [redact_data(each) for each in value]
    return redact(value) if isinstance(value, str) else value


def secret_spans(text: str) -> list[tuple[int, int]]:
    """In order, and without overlaps."""
    if len(text) < MIN_SECRET_LENGTH:
        return []
    plain = _ESCAPE.sub(_unescaped, text)
    found = [*_find_known(text), *find_passwords(text), *find_tokens(plain), *find_private_keys(plain)]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return [(start, end) for start, end in spans if text[start:end] != REDACTED]


def _unescaped(escape: re.Match[str]) -> str:
    """A `\\n` or a colour must not hide where a word starts. The length stays, so that offsets hold."""
    width = len(escape[0])
    return "/" * width if escape[0].endswith("/") else ("\n" if escape[0].endswith("n") else "").rjust(width)


def _find_known(text: str) -> Iterator[tuple[int, int]]:
    for secret in tuple(_known):
        start = text.find(secret)
        while start >= 0:
            yield start, start + len(secret)
            start = text.find(secret, start + len(secret))
