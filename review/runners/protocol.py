from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from review.common.redaction import redact
from review.runners.results import Lines, Outcome
from review.sandbox.protocol import JobResult, Places

MAX_MESSAGE = 4000
CallRecording = Literal["always", "if cheap"] | None
_SEVERITY = {"passed": 0, "skipped": 1, "failed": 2}


@dataclass(frozen=True)
class Order:
    command: str
    places: Places
    only: Collection[str] | None = None
    trace: Collection[str] = ()  # files in which to record the lines that each test reaches
    calls: CallRecording = None  # whether to record the functions that each test calls
    loaded: Collection[str] | None = None  # the tests that a process which stays warm can run later
    is_short: bool = False  # so that starting workers for it would cost more than they save


@dataclass(frozen=True)
class Invocation:
    script: str
    inputs: Mapping[str, bytes] = field(default_factory=dict)


@dataclass
class Report:
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    messages: dict[str, str] = field(default_factory=dict)
    unloaded: set[str] = field(default_factory=set)
    reached: dict[str, Lines] = field(default_factory=dict)
    subtests: dict[str, tuple[bool, ...]] = field(default_factory=dict)  # whether each passed, by test
    expected_failures: set[str] = field(default_factory=set)  # marked as known to fail; these are "skipped"
    is_complete: bool = True
    crashed_in: str | None = None  # the test during which an incomplete run ended
    explains_exit: bool = False  # a non-zero exit code stands for the reported failures, and stopped nothing
    cut_short: str | None = None  # what may have kept other tests from running, whatever the exit code
    collected: int = 0  # where the runner says how many tests it is going to run
    times_seen: Counter[str] = field(default_factory=Counter)

    def add(self, test: str, outcome: Outcome, message: str = "", unloaded: bool = False) -> None:
        """A name that is reported twice keeps its worst outcome."""
        self.outcomes[test] = max(outcome, self.outcomes.get(test, outcome), key=_SEVERITY.__getitem__)
        if outcome == "failed":
            self.messages.setdefault(test, redact(message).strip()[-MAX_MESSAGE:])
        if unloaded:
            self.unloaded.add(test)

    def add_another(self, test: str, outcome: Outcome, message: str = "") -> None:
        """For runners that let tests share a name: merged, one's failure would hide the other's."""
        self.times_seen[test] += 1
        self.add(test if self.times_seen[test] == 1 else f"{test} #{self.times_seen[test]}", outcome, message)


class Runner(Protocol):
    @property
    def can_select(self) -> bool:
        """Whether `Order.only` shortens a run. It may still run more than those tests."""

    def invoke(self, order: Order) -> Invocation: ...

    def read(self, order: Order, result: JobResult) -> Report | None:
        """None where this runner never started, which leaves only the exit code."""
