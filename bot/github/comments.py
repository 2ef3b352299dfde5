"""Findings as review comments. No network here."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bot.github.markers import Marker, record_of, with_marker
from review.common.fences import fence_for
from review.report.markdown import describe_finding, located_finding
from review.report.suggestions import suggestions_for
from review.result.finding import Finding

MAX_BODY = 60_000  # GitHub refuses 65,536
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class Inline:
    finding: Finding
    start: int
    end: int
    body: str

    def as_comment(self) -> dict[str, str | int]:
        first: dict[str, str | int] = {"start_line": self.start, "start_side": "RIGHT"}
        last: dict[str, str | int] = {
            "path": self.finding.path,
            "body": self.body,
            "line": self.end,
            "side": "RIGHT",
        }
        return last | first if self.start < self.end else last


def hunks_of(patch: str | None) -> list[range]:
    """The new file's lines on which GitHub accepts a comment."""
    return [range(int(start), int(start) + int(count or 1)) for start, count in _HUNK.findall(patch or "")]


def as_inline(
    finding: Finding, hunks: Sequence[range], takes_commands: bool = False, is_recorded: bool = True
) -> Inline | None:
    """None for a finding that no single hunk holds: it would make GitHub refuse the whole review."""
    if finding.hides_code:
        return None  # GitHub quotes the lines above an inline comment, in its emails too, and keeps them
    marker = Marker(findings=[record_of(finding)] if is_recorded else [])
    options = [
        (start, end, describe_finding(finding, _as_block(new)))
        for start, end, new in suggestions_for(finding)
    ]
    plain = describe_finding(finding) + _offer(finding, takes_commands)
    for start, end, text in [*options, (finding.start_line, finding.end_line, plain)]:
        body = with_marker(text, marker)
        if any(start in hunk and end in hunk for hunk in hunks) and len(body) < MAX_BODY:
            return Inline(finding, start, end, body)
    return None


def _offer(finding: Finding, takes_commands: bool) -> str:
    return "\n\nComment `/fix` to have this pushed." if takes_commands and finding.backing.backs_fix else ""


def _as_block(text: str) -> str:
    return f"{fence_for(text)}suggestion\n{text}{fence_for(text)}"


def review_body(
    lead: str, elsewhere: Sequence[Finding], key: str, takes_commands: bool = False, is_recorded: bool = True
) -> str:
    """The lead, with the findings that have no inline comment. Only whole parts are ever dropped."""
    parts = [lead if len(lead) < MAX_BODY // 2 else lead.partition("\n")[0]]
    marker, left_out = Marker(key=key), 0
    for finding in elsewhere:
        text = located_finding(finding) + _offer(finding, takes_commands)
        more = Marker(key=key, findings=[*marker.findings, record_of(finding)] if is_recorded else [])
        if len(with_marker("\n\n".join([*parts, text]), more)) < MAX_BODY:
            parts.append(text)
            marker = more
        else:
            left_out += 1
    if left_out:
        parts.append(f"{left_out} more did not fit here; `cupper review --pr` prints them.")
    return with_marker("\n\n".join(parts), marker)
