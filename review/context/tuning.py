"""What a review applies of all that was learnt."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from review.context.calibration import Calibration
from review.llm.protocol import Role


@dataclass(frozen=True)
class Tuning:
    adapters: Mapping[Role, str] = field(default_factory=dict)
    calibration: Calibration | None = None
    note: str | None = None  # for the review's reader, where a promoted model could not be used
    # Of a promoted selector. It sets the threshold alone: votes say nothing of whether the model is strong.
    on_votes: Calibration | None = None
