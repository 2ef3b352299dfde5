"""Bytes to text, however an editor or a shell saved them."""

import logging
import tomllib
from typing import Any, NamedTuple

from bs4.dammit import UnicodeDammit

from review.common.errors import InputError

# Tried in this order after a byte-order mark; the last fits any bytes. A detector that guesses from
# statistics gives up on short files, and may read a file otherwise once it has been edited.
_ENCODINGS = ("utf-8", "cp1252", "latin-1")

logging.getLogger(UnicodeDammit.__module__).setLevel(logging.ERROR)  # it warns about every empty file


class Decoded(NamedTuple):
    text: str  # without a byte-order mark
    encoding: str


def decode(content: bytes, *declared: str) -> Decoded:
    result = UnicodeDammit(content, declared, user_encodings=_ENCODINGS)
    return Decoded(str(result.unicode_markup), str(result.original_encoding))


def as_text(content: bytes) -> str:
    """With LF for every line ending. Code that may be edited is a `Source` instead."""
    return decode(content).text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(content: bytes, name: object) -> dict[str, Any]:
    try:
        return tomllib.loads(as_text(content))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error


def is_binary(content: bytes) -> bool:
    """By git's own rule."""
    return b"\0" in content[:8000]
