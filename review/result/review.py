"""What a review returns."""

from dataclasses import dataclass
from typing import Literal

from review.llm.protocol import Usage
from review.result.finding import Finding
from review.result.trace import Trace

Status = Literal["complete", "partial", "failed"]
NOTHING_NEW = "nothing new to review"  # why a file, or a part of it, was left to an earlier review


@dataclass(frozen=True)
class FileOutcome:
    path: str
    reviewed: bool
    reason: str | None
    changed_lines: tuple[tuple[int, int], ...]
    units: tuple[tuple[str, int, int], ...] = ()  # name, first line, last line


@dataclass(frozen=True)
class Review:
    status: Status
    base: str
    head: str | None
    model: str | None
    files: tuple[FileOutcome, ...]
    findings: tuple[Finding, ...]
    problems: tuple[str, ...]  # why the review is not complete
    notes: tuple[str, ...]  # what was run
    usage: Usage
    seconds: float
    trace: Trace
    seen: frozenset[str] = frozenset()  # digests of the units that need no second review
    held: tuple[Finding, ...] = ()  # opinions that the team's votes keep from being posted

    @property
    def comments(self) -> list[Finding]:
        """The findings that are worth a comment on their lines."""
        return [each for each in self.findings if each.is_inline]

    @property
    def nits(self) -> list[Finding]:
        """The others, which are only listed."""
        return [each for each in self.findings if not each.is_inline]
