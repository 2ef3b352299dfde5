from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Outcome = Literal["passed", "failed", "skipped"]
Lines = Mapping[str, frozenset[int]]

# Stands for every test where none is reported singly: an exit code, or a build that failed.
WHOLE_SUITE = "(whole suite)"
EXAMPLES = "the documented examples"  # stands for the command of the run that checks them


@dataclass(frozen=True)
class CheckRun:
    """One run of a test command. Test ids are `group::name`, where a group is a file, class or package."""

    command: str
    exit_code: int = 0
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    messages: Mapping[str, str] = field(default_factory=dict)  # what each failure printed
    unloaded: frozenset[str] = frozenset()  # groups that did not import or compile; these also "failed"
    reached: Mapping[str, Lines] = field(default_factory=dict)  # by test, where the run was traced
    exit_code_only: bool = False
    problem: str | None = None  # why the run shows nothing, such as a timeout
    seconds: float = 0.0

    @property
    def load_error(self) -> str:
        """Where nothing passes and something does not load, the cause is often the environment."""
        messages = (self.messages[group] for group in sorted(self.unloaded) if not self.having("passed"))
        return next(messages, "").rpartition("\n")[2].strip()[:200]

    def having(self, outcome: Outcome) -> set[str]:
        return {test for test, actual in self.outcomes.items() if actual == outcome}

    def unloaded_group_of(self, test: str) -> str | None:
        return next((group for group in self.unloaded if is_in_group(test, group)), None)


def is_in_group(test: str, group: str) -> bool:
    return group in (test, WHOLE_SUITE) or test.startswith((f"{group}::", f"{group}/"))
