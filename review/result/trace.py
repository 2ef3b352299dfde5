"""Everything that a review asked, sampled and ran, as plain data to store and learn from."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from review.change.units import Unit
from review.common.files import write_text
from review.common.redaction import redact_data
from review.llm.client import Exchange
from review.llm.protocol import Message
from review.prompts.unit.best_comment import CommentChoice
from review.verify.evidence import Checks

TRACE_VERSION = 1


@dataclass(frozen=True)
class Scored:
    feedback: str
    score: float
    chosen: bool


@dataclass(frozen=True)
class Attempt:
    origin: str
    feedback: str | None
    patch: str
    label: str
    reason: str
    checks: Checks | None
    reply: str = ""  # the edit as the editor would write it; empty where it goes beyond the unit
    output: str = ""


@dataclass
class UnitTrace:
    path: str
    start_line: int
    end_line: int
    exchanges: list[Exchange] = field(default_factory=list)
    feedback: list[Scored] = field(default_factory=list)
    attempts: list[Attempt] = field(default_factory=list)
    found_after: float | None = None  # seconds from the review's start to this unit's finding
    # By feedback, or "" for none: the prompt that an attempt's `reply` answers, whatever its origin.
    editor_prompts: dict[str, tuple[Message, ...]] = field(default_factory=dict)

    @classmethod
    def of(cls, unit: Unit) -> "UnitTrace":
        return cls(unit.path, unit.start, unit.end)

    def add_scores(self, choice: CommentChoice) -> None:
        self.feedback += [
            Scored(each.text, score, each is choice.best) for each, score in choice.scores.items()
        ]


@dataclass
class Trace:
    tree: str
    prompt_version: str
    model: str | None = None
    adapters: dict[str, str] = field(default_factory=dict)
    units: list[UnitTrace] = field(default_factory=list)
    version: int = TRACE_VERSION
    min_confidence: float | None = None  # where the repository sets its own
    probing: list[UnitTrace] = field(default_factory=list)  # the selector's control, each bundle, each claim

    def save(self, path: Path) -> None:
        write_text(path, json.dumps(redact_data(asdict(self)), indent=2), private=True)
