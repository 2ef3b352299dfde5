"""A fixed set of bugs and of sound code, by the served prompts. No team's model ever trains on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from review.models.protocol import Role
from review.stack import critic, selector
from review.stack.editor import write_edits
from review.stack.prompts import Subject
from review.stack.replies import Feedback
from review.unit_review import MIN_CONFIDENCE_TO_GUIDE
from training.data.bugs import Bug
from training.data.sources import MUTANTS, DataSource
from training.retraining.checks import Check, holds_up
from training.rewards.coffee_eval import share_with
from training.workshop import Workshop

_MARGIN_FOR_FIXES, _MARGIN = 0.05, 0.15


@dataclass(frozen=True)
class Contender:
    adapters: Mapping[Role, str]
    bar: float | None  # for posting an opinion; None where none is posted


@dataclass(frozen=True)
class _Showing:
    is_fixed: bool
    speaks: bool
    false_alarms: dict[str, bool]  # by the sound function
    well_formed: float


def regression_checks(
    incumbent: Contender, candidate: Contender, size: int, samples: int, workshop: Workshop
) -> Iterator[Check]:
    bugs = DataSource(MUTANTS, workshop).bugs(["test"], size)

    def showings(title: str, contender: Contender) -> list[_Showing]:
        return workshop.each(title, bugs, lambda bug: _show(bug, contender, samples, workshop))

    both = showings("The incumbent on the regression set", incumbent), showings("The candidate", candidate)
    old, new = ([each.is_fixed for each in side] for side in both)
    yield holds_up("fix rate", old, new, _MARGIN_FOR_FIXES)
    old, new = ([each.speaks for each in side] for side in both)
    yield holds_up("bugs commented on", old, new, _MARGIN)
    old, new = (list({k: v for e in side for k, v in e.false_alarms.items()}.values()) for side in both)
    yield holds_up("false alarms", old, new, _MARGIN, more_is_better=False)
    before, after = ([each.well_formed for each in side] for side in both)
    yield holds_up("well-formed replies", before, after, _MARGIN)


def _show(bug: Bug, contender: Contender, samples: int, workshop: Workshop) -> _Showing:
    caller, usable, faults = workshop.caller(contender.adapters), list[object](), list[str]()

    def best(subject: Subject) -> tuple[Feedback, float] | None:
        sampled = critic.criticise(caller, subject, samples)
        comments: Sequence[Feedback] = list(dict.fromkeys(filter(None, sampled.usable)))
        scored = selector.score(caller, subject, comments)
        usable.extend(sampled.usable)
        faults.extend([*sampled.faults, *scored.faults])
        return max(scored.usable, key=lambda pair: pair[1], default=None)

    found, alarm = best(bug.subject), best(bug.sound_subject)
    guide = found[0] if found and found[1] >= MIN_CONFIDENCE_TO_GUIDE else None
    is_fixed = False
    for feedback in dict.fromkeys([guide, None]):  # a review, too, goes on without feedback
        edits = write_edits(caller, bug.subject, feedback, 1, temperature=0)
        usable += edits.usable
        faults += edits.faults
        is_fixed = is_fixed or any(share_with(each, bug, bug.subject, workshop) == 1 for each in edits.usable)
    is_posted = alarm is not None and contender.bar is not None and alarm[1] >= contender.bar
    claims_bug = is_posted and alarm is not None and alarm[0].preference == "correctness"
    return _Showing(
        is_fixed, found is not None, {bug.correct_code: claims_bug}, len(usable) / (len(usable) + len(faults))
    )
