"""A fixed set of bugs and of sound code, by the served prompts. No team's model ever trains on it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from review.common.errors import CupperError, PromptRefused
from review.context.calibration import Calibration
from review.context.tuning import Tuning
from review.fix.proposers import rewrite, unit_editor
from review.fix.request import FixRequest
from review.fix.search import FixSearch
from review.llm.client import ModelClient
from review.llm.protocol import Role
from review.policy import Policy
from review.prompts.unit import critic, selector
from review.prompts.unit.replies import Feedback, Sampled
from review.prompts.unit.selector import MIN_CONFIDENCE_TO_GUIDE
from review.prompts.unit.subject import Subject
from review.result.trace import UnitTrace
from training.bugs import CODE_FILE, Bug
from training.context import TrainingContext
from training.data.sources import MUTANTS, DataSource
from training.retraining.checks import GateCheck, holds_up
from training.retraining.escaped import EscapedUnit

_MARGIN_FOR_FIXES, _MARGIN = 0.05, 0.15
_POLICY = Policy().with_tests(reruns=1, examples=False).with_values("sampling", edits=1, retries=1)


@dataclass(frozen=True)
class ServedModel:
    adapters: Mapping[Role, str]
    threshold: float | None  # for posting an opinion; None where none is posted
    calibration: Calibration | None = None  # of the untuned model


@dataclass(frozen=True)
class _Outcome:
    is_fixed: bool
    speaks: bool
    false_alarms: dict[str, bool]  # by the sound function
    well_formed: float


def regression_checks(
    incumbent: ServedModel, candidate: ServedModel, size: int, samples: int, context: TrainingContext
) -> Iterator[GateCheck]:
    bugs = DataSource(MUTANTS, context).bugs(["test"], size)

    def outcomes(title: str, served: ServedModel) -> list[_Outcome]:
        return context.each(title, bugs, lambda bug: _outcome_on(bug, served, samples, context))

    both = outcomes("The incumbent on the regression set", incumbent), outcomes("The candidate", candidate)
    old, new = ([each.is_fixed for each in side] for side in both)
    yield holds_up("fix rate", old, new, _MARGIN_FOR_FIXES)
    old, new = ([each.speaks for each in side] for side in both)
    yield holds_up("bugs commented on", old, new, _MARGIN)
    old, new = (list({k: v for e in side for k, v in e.false_alarms.items()}.values()) for side in both)
    yield holds_up("false alarms", old, new, _MARGIN, more_is_better=False)
    before, after = ([each.well_formed for each in side] for side in both)
    yield holds_up("well-formed replies", before, after, _MARGIN)


def escaped_checks(
    incumbent: ServedModel,
    candidate: ServedModel,
    units: Sequence[EscapedUnit],
    samples: int,
    context: TrainingContext,
) -> Iterator[GateCheck]:
    """No test shows these bugs, so all that counts is the comment that a review would post."""

    def is_reported(unit: EscapedUnit, served: ServedModel) -> bool:
        with suppress(PromptRefused):
            best, _ = _best_comment(context.client(served.adapters), unit.subject, samples)
            if best and _claims_bug(best, served):
                return unit.is_on_fault(best[0]) or not unit.fault
        return False

    for name, are_bugs in (("escaped bugs reported", True), ("false alarms on their controls", False)):
        if own := [each for each in units if bool(each.fault) == are_bugs]:
            old, new = (
                context.each(name.capitalize(), own, partial(is_reported, served=each))
                for each in (incumbent, candidate)
            )
            # A team has few, and the luck of one sample must not decide.
            yield holds_up(name, old, new, max(_MARGIN, 1 / len(own)), more_is_better=are_bugs)


def _outcome_on(bug: Bug, served: ServedModel, samples: int, context: TrainingContext) -> _Outcome:
    client = context.client(served.adapters)
    (found, on_bug), (alarm, on_sound) = (
        _best_comment(client, each, samples) for each in (bug.subject, bug.sound_subject)
    )
    guide = found[0] if found and found[1] >= MIN_CONFIDENCE_TO_GUIDE else None
    is_fixed, edits = _search_for_fix(bug, guide, served, context)
    usable = sum(len(each.usable) for each in (on_bug, on_sound, edits))
    faults = sum(len(each.faults) for each in (on_bug, on_sound, edits))
    is_alarm = alarm is not None and _claims_bug(alarm, served)
    return _Outcome(is_fixed, found is not None, {bug.correct_code: is_alarm}, usable / (usable + faults))


def _best_comment(
    client: ModelClient, subject: Subject, samples: int
) -> tuple[tuple[Feedback, float] | None, Sampled[object]]:
    """With its score; and the critic's replies, with all that could not be read."""
    sampled = critic.criticise(client, subject, samples)
    scored = selector.score(client, subject, list(dict.fromkeys(filter(None, sampled.usable))))
    replies = Sampled[object]([*sampled.usable], [*sampled.faults, *scored.faults])
    return max(scored.usable, key=lambda pair: pair[1], default=None), replies


def _claims_bug(scored: tuple[Feedback, float], served: ServedModel) -> bool:
    is_posted = served.threshold is not None and scored[1] >= served.threshold
    return is_posted and scored[0].preference == "correctness"


def _search_for_fix(
    bug: Bug, comment: Feedback | None, served: ServedModel, context: TrainingContext
) -> tuple[bool, Sampled[object]]:
    """By a review's own search, with the editor alone: one edit that follows the comment, and one without."""
    files = {CODE_FILE: bug.wrong_code, f"test_{CODE_FILE}": bug.as_pytest(Path(CODE_FILE).stem)}
    with context.review_of(files, _POLICY, Tuning(served.adapters, served.calibration)) as review:
        failures = next(iter(review.tests.failures.values()), None)
        if failures is None:
            causes = "; ".join(each.text for each in review.tests.problems)
            raise CupperError(f"the regression set's tests did not run: {causes}")
        unit = bug.subject.unit
        request = FixRequest((unit,), comment, must_pass=frozenset(failures.outputs), failures=failures)
        search = FixSearch(request, review, UnitTrace.of(unit))
        # A tuned editor goes without the rewrite, so it has to make up for that too.
        proposers = [rewrite.rewritten_function, *[unit_editor.edits] * bool(comment), unit_editor.retries]
        return any(search.run(proposers)), search.replies
