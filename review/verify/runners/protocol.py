from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from review.verify.results import Lines, Outcome
from review.verify.sandbox.protocol import JobResult, Places

MAX_MESSAGE = 4000
_SEVERITY = {"passed": 0, "skipped": 1, "failed": 2}


@dataclass(frozen=True)
class Order:
    command: str
    places: Places
    only: Collection[str] | None = None
    trace: Collection[str] = ()  # files in which to record the lines that each test reaches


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
    is_complete: bool = True

    def add(self, test: str, outcome: Outcome, message: str = "", unloaded: bool = False) -> None:
        """A name that is reported twice keeps its worst outcome."""
        self.outcomes[test] = max(outcome, self.outcomes.get(test, outcome), key=_SEVERITY.__getitem__)
        if outcome == "failed":
            self.messages.setdefault(test, message.strip()[-MAX_MESSAGE:])
        if unloaded:
            self.unloaded.add(test)


class Runner(Protocol):
    @property
    def can_select(self) -> bool:
        """Whether it honours `Order.only`."""

    def invoke(self, order: Order) -> Invocation: ...

    def read(self, order: Order, result: JobResult) -> Report | None:
        """None where this runner never started, which leaves only the exit code."""
