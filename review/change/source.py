"""A text file as lines, editable without disturbing its encoding, BOM or line endings."""

import codecs
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_DECLARED_ENCODING = re.compile(rb"\A(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")


def split_lines(content: bytes) -> list[bytes]:
    """Lines as git counts them: only LF ends one."""
    return io.BytesIO(content).readlines()


def _line_ending(line: bytes) -> bytes:
    return b"\r\n" if line.endswith(b"\r\n") else b"\n" if line.endswith(b"\n") else b""


@dataclass(frozen=True)
class Source:
    path: str
    content: bytes

    @cached_property
    def encoding(self) -> str:
        declared = _DECLARED_ENCODING.match(self.content)
        for encoding in ([declared[1].decode()] if declared else []) + ["utf-8", "cp1252"]:
            try:
                if self.content.decode(encoding).encode(encoding) == self.content:
                    return encoding
            except (UnicodeError, LookupError):
                continue
        return "latin-1"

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
        old_endings = [_line_ending(line) for line in raw[start - 1 : end]]
        usual = old_endings[0] or _line_ending(raw[0]) or b"\n"
        endings = old_endings if len(lines) == len(old_endings) else [usual] * len(lines)
        if lines:
            endings[-1] = old_endings[-1]
        new = [line.encode(self.encoding) + ending for line, ending in zip(lines, endings, strict=True)]
        return b"".join([bom, *raw[: start - 1], *new, *raw[end:]])
