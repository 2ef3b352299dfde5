"""A text file as lines, editable without disturbing its encoding, BOM or line endings."""

import codecs
import io
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from review.common.texts import decode

_DECLARATION = re.compile(rb"\A(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")


def split_lines(content: bytes) -> list[bytes]:
    """Lines as git counts them: only LF ends one."""
    return io.BytesIO(content).readlines()


def _line_ending(line: bytes) -> bytes:
    return b"\r\n" if line.endswith(b"\r\n") else b"\n" if line.endswith(b"\n") else b""


def _declared_encodings(content: bytes) -> list[str]:
    """As in PEP 263, which allows only encodings that leave ASCII as it is."""
    with suppress(LookupError, UnicodeError):
        if (found := _DECLARATION.match(content)) and "#\n".encode(name := found[1].decode()) == b"#\n":
            return [name]
    return []


@dataclass(frozen=True)
class Source:
    path: str
    content: bytes

    @cached_property
    def encoding(self) -> str:
        return decode(self.content, *_declared_encodings(self.content)).encoding

    @cached_property
    def lines(self) -> list[str]:
        """Text without line endings. Line 1 is at index 0."""
        return [
            line.removesuffix(_line_ending(line)).decode(self.encoding, "replace")
            for line in split_lines(self.content.removeprefix(codecs.BOM_UTF8))
        ]

    def between(self, start: int, end: int) -> list[str]:
        return self.lines[start - 1 : end]

    def replaced(self, start: int, end: int, lines: Sequence[str]) -> bytes:
        """The file with lines `start` to `end` replaced. Raises UnicodeEncodeError if they do not fit."""
        bom = codecs.BOM_UTF8 if self.content.startswith(codecs.BOM_UTF8) else b""
        raw = split_lines(self.content.removeprefix(bom))
        old = raw[start - 1 : end]
        old_endings = [_line_ending(line) for line in old]
        usual = old_endings[0] or _line_ending(raw[0]) or b"\n"
        endings = old_endings if len(lines) == len(old_endings) else [usual] * len(lines)
        if lines:
            endings[-1] = old_endings[-1]
        # Some encodings spell a character in two ways, so a line that stays keeps its own bytes.
        kept = dict(zip(self.between(start, end), map(bytes.removesuffix, old, old_endings), strict=True))
        new = [
            (kept.get(line) or line.encode(self.encoding)) + ending
            for line, ending in zip(lines, endings, strict=True)
        ]
        return b"".join([bom, *raw[: start - 1], *new, *raw[end:]])
