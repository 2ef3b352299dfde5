"""Tokens that are known by their shape. Kingfisher has the rules; only its offline scanner is used."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# Kingfisher wants an exact length, enough entropy or a second part for these, and has no rule for some.
_PREFIXED = re.compile(
    r"gh[pousr]_[\w.-]{36,}|github_pat_\w{22,}|hf_(?<!\w...)[A-Za-z0-9]{30,}|sk-(?<![\w-]...)[\w-]{32,}"
    r"|A[KS]IA(?<!\w....)[0-9A-Z]{16}\b|AIza(?<!\w....)[\w-]{35}|xox[abprs]-[\w-]{20,}|sk_live_\w{16,}"
    r"|rk_live_\w{16,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}"
    r"|eyJ(?<![\w-]...)[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]+",
    re.ASCII,
)
_LONG_WORD = re.compile(r"[\w+/-]{16,}", re.ASCII)
_UNLIKE_A_NAME = re.compile(
    r"\d[A-Za-z]{1,30}\d|[A-Za-z]\d{1,9}[A-Za-z]|[a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z]|[a-z]{16}|[A-Z]{16}"
    r"|\d{10}"
)
_DIGEST = re.compile(r"[0-9a-f]+")
_loading = threading.Lock()


def find_tokens(text: str) -> Iterator[tuple[int, int]]:
    return ((start, end) for _, start, end in named_tokens(text))


def named_tokens(text: str) -> Iterator[tuple[str, int, int]]:
    """Each with Kingfisher's name for it, such as `github-pat`, or none if only its prefix is known."""
    yield from (("", *found.span()) for found in _PREFIXED.finditer(text))
    if not _may_hold_token(text):
        return
    with _loading:
        scanner = _scanner()
    # One byte for each character, so that offsets hold. Its rule for private keys, which Cupper finds by
    # itself, is quadratic in their headers.
    findings = scanner.scan(text.replace("-----", "     ").replace("\0", " ").encode("ascii", "replace"))
    has_credential = any(finding.visible for finding in findings)
    for finding in findings:
        # The others are a credential's second parts: mostly an account's id, but also AWS's secret key.
        if finding.visible or (has_credential and "secret-" in finding.rule_id):
            name = re.split("[./]", finding.rule_id, maxsplit=1)[-1].removeprefix("secrets/")
            yield name, finding.location["start_offset"], finding.location["end_offset"]


def _may_hold_token(text: str) -> bool:
    """Loading the rules takes a third of a second, which text with no random-looking word need not pay."""
    words = (word[0] for word in _LONG_WORD.finditer(text))
    return not _DIGEST.fullmatch(text) and any(map(_UNLIKE_A_NAME.search, words))


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner()
