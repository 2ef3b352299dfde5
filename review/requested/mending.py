from dataclasses import dataclass, field

from review.change.source import Source
from review.repair import Candidate
from review.trace import UnitTrace


@dataclass
class Mending:
    """What came of a request."""

    whole: Candidate | None = None  # all the edits as one fix, which the tests back
    parts: list[Candidate] = field(default_factory=list)  # the same edits, each backed alone
    done: list[str] = field(default_factory=list)  # the keys of the wishes that it meets
    undone: list[tuple[str, str]] = field(default_factory=list)  # what was not done, and why
    tried: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    regression_tests: list[Source] = field(default_factory=list)  # new files that go with the parts
    traces: list[UnitTrace] = field(default_factory=list)


def why_none(tried: list[Candidate], shortfall: str | None) -> str:
    if not tried:
        return shortfall or "the editor wrote no edit"
    return (
        "the tests do not back the one edit that was written"
        if len(tried) == 1
        else f"the tests back none of {len(tried)} edits"
    )
