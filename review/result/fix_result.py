"""What came of a person's request for fixes."""

from dataclasses import dataclass, field

from review.change.fix import Fix
from review.change.source import Source
from review.result.trace import UnitTrace
from review.verify.evidence import Verdict


@dataclass(frozen=True)
class Candidate:
    fix: Fix
    verdict: Verdict
    regression_test: Source | None = None  # a new file, seen to fail on head and to pass with the fix


@dataclass
class FixResult:
    whole: Candidate | None = None  # all the edits as one fix, which the tests back
    parts: list[Candidate] = field(default_factory=list)  # the same edits, each backed alone
    done: list[str] = field(default_factory=list)  # the keys of the requests that it meets
    undone: list[tuple[str, str]] = field(default_factory=list)  # what was not done, and why
    tried: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    traces: list[UnitTrace] = field(default_factory=list)
