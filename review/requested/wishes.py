"""Mending named places, each by its own feedback, and the tests that the change broke."""

from collections.abc import Sequence
from dataclasses import dataclass

from review.change.plan import Plan
from review.change.units import Unit
from review.errors import ModelError, OutOfTime, PromptRefused, SandboxError
from review.means import Means
from review.policy import Policy
from review.repair import Candidate, Repair
from review.requested.mending import Mending, why_none
from review.stack.prompts import Subject
from review.stack.replies import Feedback, LineEdit
from review.suspects import Survey, Suspicion, survey_tests
from review.trace import UnitTrace
from review.verify.bundle import Bundle
from review.verify.protected import protected_as


@dataclass(frozen=True)
class Wish:
    unit: Unit
    feedback: Feedback | None = None
    offered: LineEdit | None = None  # an edit that people have seen already, which is tried first
    tests: frozenset[str] = frozenset()  # where there are any, only mending them meets the wish
    key: str = ""


def grant(plan: Plan, policy: Policy, means: Means, wishes: Sequence[Wish], broken_too: bool) -> Mending:
    mending, bundle = Mending(), Bundle(means.verifier, means.progress)
    units = [*(wish.unit for wish in wishes), *(plan.units if broken_too else ())]
    try:
        means.progress("Running the tests")
        survey = survey_tests(means.verifier, list(dict.fromkeys(units)))
        mending.notes += [*survey.problems, *survey.notes]
        for wish in [*wishes, *(_broken_tests(plan, survey, wishes) if broken_too else ())]:
            means.progress(f"Mending {wish.unit.title}")
            subject = Subject(wish.unit, plan.change.description)
            if reason := _grant_one(wish, subject, survey, policy, means, bundle, mending):
                mending.undone.append((wish.unit.title, reason))
            elif wish.key:
                mending.done.append(wish.key)
    except (OutOfTime, ModelError, SandboxError) as error:
        mending.undone.append(("", str(error)))
    if bundle.fix and bundle.verdict:
        mending.whole = Candidate(bundle.fix, bundle.verdict)
    return mending


def _broken_tests(plan: Plan, survey: Survey, wishes: Sequence[Wish]) -> list[Wish]:
    found = []
    for unit in survey.most_suspect_first(plan.units):
        if suspicion := survey.suspicions.get(unit):
            broken = frozenset(suspicion.comparison.broken_by_change).intersection(suspicion.failures)
            if broken.difference(*(wish.tests for wish in wishes if wish.unit == unit)):
                found.append(Wish(unit, tests=broken))
    return found


def _grant_one(
    wish: Wish,
    subject: Subject,
    survey: Survey,
    policy: Policy,
    means: Means,
    bundle: Bundle,
    mending: Mending,
) -> str | None:
    """Why the wish was not met, or None."""
    if kind := protected_as(wish.unit.path):
        return f"it is {kind}, which no fix may touch"
    if wish.unit not in survey.testable:
        return "no tests could be run on it"
    if wish.tests and wish.tests <= bundle.mended:
        return None
    suspicion = _unmended(wish, survey, bundle)
    if wish.tests and suspicion is None:
        return "the tests that showed it no longer fail here"
    if suspicion:
        subject = Subject(wish.unit, subject.description, suspicion.first_failure)
    caller = means.caller(UnitTrace(wish.unit.path, wish.unit.start, wish.unit.end))
    repair = Repair(caller, subject, means.verifier, policy.sampling, means.progress)
    try:
        _search(wish, suspicion, repair)
    except PromptRefused as refusal:
        return str(refusal)
    finally:
        mending.tried += repair.tried
    if repair.best is None:
        return why_none(repair.tried, repair.shortfall)
    obstacle = bundle.add(repair.best.fix, repair.best.verdict)
    if obstacle is None:
        mending.parts.append(repair.best)
    return obstacle


def _unmended(wish: Wish, survey: Survey, bundle: Bundle) -> Suspicion | None:
    suspicion = survey.suspicions.get(wish.unit)
    if suspicion is None:
        return None
    return suspicion.without(
        bundle.mended | (suspicion.failures.keys() - wish.tests if wish.tests else set())
    )


def _search(wish: Wish, suspicion: Suspicion | None, repair: Repair) -> None:
    failing = suspicion.failures.keys() if suspicion else set[str]()
    if wish.offered and repair.try_edit(wish.offered, failing if wish.tests else ()):
        return
    if wish.tests and suspicion:
        if wish.feedback or not repair.try_swaps(suspicion):
            repair.mend_failure(suspicion, wish.feedback)
    elif wish.feedback:
        repair.insist_on(wish.feedback, hoped_for=failing)
