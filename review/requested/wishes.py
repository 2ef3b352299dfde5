"""Mending named places, each by its own feedback, and the tests that the change broke."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from review.briefing import Briefing
from review.change.fix import FileEdit, Fix
from review.change.plan import Plan
from review.change.source import Source
from review.change.units import Unit
from review.errors import ModelError, OutOfTime, PromptRefused, SandboxError
from review.means import Means
from review.policy import Policy
from review.repair import Candidate, Repair
from review.reproducing import fix_reproduced
from review.requested.mending import Mending, why_none
from review.stack.replies import Feedback, LineEdit
from review.survey import Survey, survey_tests
from review.suspects import Suspicion
from review.trace import UnitTrace
from review.undoing import UNDOES, undoes_purpose
from review.verify.bundle import Bundle
from review.verify.guards.protected import protected_as
from review.verify.reproduction import Reproduction
from review.verify.toolchains.project import SetupError


@dataclass(frozen=True)
class Wish:
    unit: Unit
    feedback: Feedback | None = None
    offered: LineEdit | None = None  # an edit that people have seen already, which is tried first
    tests: frozenset[str] = frozenset()  # where there are any, only mending them meets the wish
    key: str = ""
    reproduction: Reproduction | None = None  # where there is one, only making it go away meets the wish
    regression_test: Source | None = None


def grant(plan: Plan, policy: Policy, means: Means, wishes: Sequence[Wish], broken_too: bool) -> Mending:
    mending, bundle = Mending(), Bundle(means.verifier, means.progress)
    briefing = Briefing(plan, policy, means)
    units = [*(wish.unit for wish in wishes), *(plan.units if broken_too else ())]
    try:
        means.progress("Running the tests")
        survey = survey_tests(means.verifier, list(dict.fromkeys(units)))
        mending.notes += [*survey.problems, *survey.notes]
        for wish in [*wishes, *(_broken_tests(plan, survey, wishes) if broken_too else ())]:
            means.progress(f"Mending {wish.unit.title}")
            if reason := _grant_one(wish, survey, briefing, bundle, mending):
                mending.undone.append((wish.unit.title, reason))
            elif wish.key:
                mending.done.append(wish.key)
    except (OutOfTime, ModelError, SandboxError) as error:
        mending.undone.append(("", str(error)))
    mending.notes += briefing.guides.notes
    if bundle.fix and bundle.verdict:
        mending.whole = Candidate(bundle.fix, bundle.verdict)
        with suppress(OutOfTime):
            mending.whole = _with_regression_tests(mending.whole, mending.regression_tests, means)
    return mending


def _with_regression_tests(alone: Candidate, tests: Sequence[Source], means: Means) -> Candidate:
    """The fix stands without them."""
    if not tests:
        return alone
    files = {test.path: FileEdit(test.path, None, test.content) for test in tests}
    added = Fix(alone.fix.tree, tuple(files.values()))
    both = Candidate(*means.verifier.verify_with_tests(alone.fix, alone.verdict, added))
    return both if both.verdict.backs_fix else alone


def _grant_reproduced(
    wish: Wish, seen: Reproduction, briefing: Briefing, bundle: Bundle, mending: Mending
) -> str | None:
    unit, verifier, test = wish.unit, briefing.means.verifier, wish.regression_test
    seen = replace(seen, subject=unit.path, hidden=briefing.exclusions.paths)
    try:
        [on_head] = verifier.probe_runner(unit.path, seen.hidden).run([seen.script], {})
    except SetupError as error:
        return str(error)
    if seen.is_gone_in(on_head):
        return "the script that showed it no longer does"
    found = None
    if wish.offered:
        with suppress(UnicodeEncodeError):
            fix = wish.offered.as_fix(verifier.tree, unit.source)
            mending.tried.append(found := Candidate(fix, verifier.verify(fix, reproductions=[seen])))
    if found is None or not found.verdict.backs_fix:
        trace = UnitTrace(unit.path, unit.start, unit.end)  # not logged, as nothing trains on its prompts
        line, claim = (wish.feedback.start, wish.feedback.text) if wish.feedback else (unit.start, "")
        if (tested := fix_reproduced(seen, unit, line, claim, briefing, trace)) is None:
            return "no edit made its script pass and kept the tests passing"
        found, test = Candidate(tested.fix, tested.verdict), tested.regression_test
    if obstacle := bundle.add(found.fix, found.verdict):
        return obstacle
    mending.parts.append(found)
    mending.regression_tests += [test] if test else []
    return None


def _broken_tests(plan: Plan, survey: Survey, wishes: Sequence[Wish]) -> list[Wish]:
    found = []
    for unit in survey.most_suspect_first(plan.units):
        if suspicion := survey.suspicions.get(unit):
            broken = suspicion.broken_by_change
            if broken.difference(*(wish.tests for wish in wishes if wish.unit == unit)):
                found.append(Wish(unit, tests=broken))
    return found


def _grant_one(
    wish: Wish, survey: Survey, briefing: Briefing, bundle: Bundle, mending: Mending
) -> str | None:
    """Why the wish was not met, or None."""
    if kind := protected_as(wish.unit.path, briefing.means.verifier.files):
        return f"it is {kind}, which no fix may touch"
    if wish.reproduction:
        return _grant_reproduced(wish, wish.reproduction, briefing, bundle, mending)
    if wish.unit not in survey.testable and wish.unit not in survey.suspicions:
        return "no tests could be run on it"
    suspicion = _unmended(wish, survey, bundle)
    if wish.tests and suspicion is None:
        is_mended = wish.tests <= {test for _, test in bundle.mended}
        return None if is_mended else "the tests that showed it no longer fail here"
    subject, means = briefing.subject(wish.unit, suspicion), briefing.means

    def objection(fix: Fix) -> str | None:
        """A person who names a place may well want its change taken back; a bare request does not say so."""
        return UNDOES if wish.feedback is None and undoes_purpose(fix, briefing) else None

    caller = means.caller(UnitTrace(wish.unit.path, wish.unit.start, wish.unit.end))
    mending.traces.append(caller.trace)
    repair = Repair(
        caller,
        subject,
        means.verifier,
        briefing.policy.sampling,
        means.progress,
        objection,
        lambda: briefing.probe(wish.unit),
    )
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
    unwanted = {key for key in suspicion.keys if wish.tests and key[1] not in wish.tests}
    return suspicion.without(bundle.mended | unwanted)


def _search(wish: Wish, suspicion: Suspicion | None, repair: Repair) -> None:
    failing = suspicion.failures.keys() if suspicion else set[str]()
    if wish.offered and repair.try_edit(wish.offered, failing if wish.tests else ()):
        return
    if wish.tests and suspicion:
        if wish.feedback or not repair.try_swaps(suspicion):
            repair.mend_failure(suspicion, wish.feedback)
    elif wish.feedback:
        repair.insist_on(wish.feedback, hoped_for=failing)
