from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from review.calibration import Calibration
from review.deadline import Deadline
from review.finding import Finding
from review.models.protocol import Model, Role
from review.progress import Progress, silent
from review.stack.caller import Cache, Caller
from review.taste import Taste
from review.trace import UnitTrace
from review.tuning import Tuning
from review.verify.verifier import Verifier


@dataclass(frozen=True)
class Means:
    """All that a review uses. It reaches for nothing else."""

    model: Model
    verifier: Verifier
    deadline: Deadline
    cache: Cache = field(default_factory=dict[str, Any])
    adapters: Mapping[Role, str] = field(default_factory=dict)
    keep: Callable[[Finding], bool] = lambda finding: True
    progress: Progress = silent
    seen: Collection[str] = ()  # an earlier review's `Review.seen`; those units are not reviewed again
    calibration: Calibration | None = None
    note: str | None = None  # about the model, for the review's reader
    taste: Callable[[], Taste | None] = lambda: None  # asked once, and only if there is an opinion to judge

    def tuned(self, tuning: Tuning) -> "Means":
        return replace(self, adapters=tuning.adapters, calibration=tuning.calibration, note=tuning.note)

    def caller(self, trace: UnitTrace, deadline: Deadline | None = None) -> Caller:
        return Caller(self.model, self.adapters, self.cache, deadline or self.deadline, trace)
