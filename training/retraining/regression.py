"""A fixed set of bugs and of sound code, by the served prompts. No team's model ever trains on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from review.llm.protocol import Role
from review.prompts.unit import critic, selector
from review.prompts.unit.editor import write_edits
from review.prompts.unit.replies import Feedback
from review.prompts.unit.selector import MIN_CONFIDENCE_TO_GUIDE
from review.prompts.unit.subject import Subject
from training.context import TrainingContext
from training.data.bugs import Bug
from training.data.sources import MUTANTS, DataSource
from training.retraining.checks import GateCheck, holds_up
from training.rewards.coffee_eval import share_with

_MARGIN_FOR_FIXES, _MARGIN = 0.05, 0.15


@dataclass(frozen=True)
class Contender:
    adapters: Mapping[Role, str]
    threshold: float | None  # for posting an opinion; None where none is posted


@dataclass(frozen=True)
class _Showing:
    is_fixed: bool
    speaks: bool
    false_alarms: dict[str, bool]  # by the sound function
    well_formed: float


def regression_checks(
    incumbent: Contender, candidate: Contender, size: int, samples: int, context: TrainingContext
) -> Iterator[GateCheck]:
    bugs = DataSource(MUTANTS, context).bugs(["test"], size)

    def showings(title: str, contender: Contender) -> list[_Showing]:
        return context.each(title, bugs, lambda bug: _show(bug, contender, samples, context))

    both = showings("The incumbent on the regression set", incumbent), showings("The candidate", candidate)
    old, new = ([each.is_fixed for each in side] for side in both)
    yield holds_up("fix rate", old, new, _MARGIN_FOR_FIXES)
    old, new = ([each.speaks for each in side] for side in both)
    yield holds_up("bugs commented on", old, new, _MARGIN)
    old, new = (list({k: v for e in side for k, v in e.false_alarms.items()}.values()) for side in both)
    yield holds_up("false alarms", old, new, _MARGIN, more_is_better=False)
    before, after = ([each.well_formed for each in side] for side in both)
    yield holds_up("well-formed replies", before, after, _MARGIN)


def _show(bug: Bug, contender: Contender, samples: int, context: TrainingContext) -> _Showing:
    client, usable, faults = context.client(contender.adapters), list[object](), list[str]()

    def best(subject: Subject) -> tuple[Feedback, float] | None:
        sampled = critic.criticise(client, subject, samples)
        comments: Sequence[Feedback] = list(dict.fromkeys(filter(None, sampled.usable)))
        scored = selector.score(client, subject, comments)
        usable.extend(sampled.usable)
        faults.extend([*sampled.faults, *scored.faults])
        return max(scored.usable, key=lambda pair: pair[1], default=None)

    found, alarm = best(bug.subject), best(bug.sound_subject)
    guide = found[0] if found and found[1] >= MIN_CONFIDENCE_TO_GUIDE else None
    is_fixed = False
    for feedback in dict.fromkeys([guide, None]):  # a review, too, goes on without feedback
        edits = write_edits(client, bug.subject, feedback, 1, temperature=0)
        usable += edits.usable
        faults += edits.faults
        is_fixed = is_fixed or any(share_with(each, bug, bug.subject, context) == 1 for each in edits.usable)
    is_posted = alarm is not None and contender.threshold is not None and alarm[1] >= contender.threshold
    claims_bug = is_posted and alarm is not None and alarm[0].preference == "correctness"
    return _Showing(
        is_fixed, found is not None, {bug.correct_code: claims_bug}, len(usable) / (len(usable) + len(faults))
    )
