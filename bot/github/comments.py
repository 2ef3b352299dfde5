"""Findings as review comments. No network here."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass

from review.change.source import split_lines
from review.fences import fence_for
from review.finding import Finding, Review
from review.report.markdown import describe_finding, located_finding, summary
from review.report.safe_text import printable

MAX_BODY = 60_000  # GitHub refuses 65,536
# Only at the very end of a body, which no quoted text can reach.
_MARKER = re.compile(r"<!-- cupper:said ([\w ]+) -->\s*\Z")
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Inline:
    finding: Finding
    start: int
    end: int
    text: str

    @property
    def body(self) -> str:
        return with_marker(self.text, [self.finding.fingerprint])


def with_marker(text: str, said: Sequence[str]) -> str:
    return f"{text}\n\n<!-- cupper:said {' '.join(said)} -->"


def said_in(body: str | None) -> list[str]:
    found = _MARKER.search(body or "")
    return found[1].split() if found else []


def hunks_of(patch: str | None) -> list[range]:
    """The new file's lines on which GitHub accepts a comment."""
    return [range(int(start), int(start) + int(count or 1)) for start, count in _HUNK.findall(patch or "")]


def as_inline(finding: Finding, hunks: Sequence[range]) -> Inline | None:
    """None for a finding that no single hunk holds: it would make GitHub refuse the whole review."""

    def fits(start: int, end: int) -> bool:
        return any(start in hunk and end in hunk for hunk in hunks)

    options = [
        Inline(finding, start, end, describe_finding(finding, block))
        for start, end, block in _suggestions(finding)
    ]
    options.append(Inline(finding, finding.start_line, finding.end_line, describe_finding(finding)))
    return next((each for each in options if fits(each.start, each.end) and len(each.text) < MAX_BODY), None)


def _suggestions(finding: Finding) -> list[tuple[int, int, str]]:
    """Ranges and blocks that, once applied, give exactly the bytes that were tested."""
    if finding.fix is None or [edit.path for edit in finding.fix.edits] != [finding.path]:
        return []
    edit = finding.fix.edits[0]
    before, after = edit.before or b"", edit.after or b""
    # GitHub does not document what it does to other line endings or encodings.
    if (
        b"\r" in before + after
        or not _is_utf8(before + after)
        or before.endswith(b"\n") != after.endswith(b"\n")
    ):
        return []
    old, new = split_lines(before), split_lines(after)
    first, last = edit.span
    suggestions = []
    for start, end in ((first, last), (first - 1, last), (first, last + 1)):
        lines = new[start - 1 : len(new) - (len(old) - end)]
        text = b"".join(lines).decode()
        is_exact = old[: start - 1] + lines + old[end:] == new and printable(text) == text
        # A block that is only blank lines is read as a deletion, so it takes a neighbour along.
        is_clear = not lines or bool(text.strip())
        loses_bom = start == 1 and before.startswith(codecs.BOM_UTF8)
        if start >= 1 and end <= len(old) and is_exact and is_clear and not loses_bom:
            fence = fence_for(text)
            content = text.removesuffix("\n") + "\n" if lines else ""
            suggestions.append((start, end, f"{fence}suggestion\n{content}{fence}"))
    return suggestions


def review_body(review: Review, elsewhere: Sequence[Finding], key: str) -> str:
    """The summary, with the findings that have no inline comment. Only whole parts are ever dropped."""
    parts, said = [summary(review)], [key]
    for finding in elsewhere:
        text = located_finding(finding)
        if sum(map(len, parts)) + len(text) < MAX_BODY:
            parts.append(text)
            said.append(finding.fingerprint)
    if left_out := len(elsewhere) - len(said) + 1:
        parts.append(f"{left_out} more did not fit here; `cupper review --pr` prints them.")
    return with_marker("\n\n".join(parts), said)


def _is_utf8(content: bytes) -> bool:
    try:
        content.decode()
    except UnicodeDecodeError:
        return False
    return True
