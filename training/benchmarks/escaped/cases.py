"""A change to review, and what its review found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from review.change.git import open_repository
from review.common.errors import InputError

Kind = Literal["regression", "new-code", "sound"]
_MARGIN = 2  # lines


class EscapedCase(BaseModel):
    id: str
    kind: Kind
    base: str
    head: str
    fix: str | None = None  # the later commit that fixed it
    test: str = ""  # of the fix, which fails on head
    path: str = ""
    lines: tuple[int, int] = (0, 0)
    date: str = ""
    description: str = ""  # without one, the review reads the commits' messages

    def is_near_fault(self, path: str, first: int, last: int) -> bool:
        start, end = self.lines
        return bool(self.fix) and path == self.path and first <= end + _MARGIN and start - _MARGIN <= last


class EscapedComment(BaseModel):
    label: str
    is_inline: bool = True  # and not a nit
    severity: str = ""
    confidence: float = 1.0
    claims_bug: bool = True
    is_on_fault: bool = False  # by its lines alone
    is_hit: bool = False
    changes_with_fix: bool = False  # its output does, whether or not that satisfies its oracle
    has_tested_fix: bool = False
    has_regression_test: bool = False
    text: str = ""


class EscapedResult(BaseModel):
    case: str
    model: str  # empty for none
    is_suspected: bool = False
    comments: list[EscapedComment] = []
    problems: list[str] = []
    is_cut_short: bool = False  # by the budget, or as the model was lost
    notes: list[str] = []
    requests: int = 0
    tokens: int = 0
    seconds: float = 0.0

    @property
    def inline(self) -> list[EscapedComment]:
        return [comment for comment in self.comments if comment.is_inline]

    @property
    def hits(self) -> list[EscapedComment]:
        return [comment for comment in self.comments if comment.is_hit]


def clones_for(cases: Sequence[EscapedCase], clones: Sequence[Path]) -> dict[str, Path]:
    """By case: the first clone that has its commits."""
    found: dict[str, Path] = {}
    for clone in clones:
        with open_repository(clone) as repository:
            for case in (each for each in cases if each.id not in found):
                if all(map(repository.commit, filter(None, (case.head, case.base, case.fix)))):
                    found[case.id] = clone
    if not found:
        raise InputError("none of the cases' commits is in the clones that --project names")
    return found
