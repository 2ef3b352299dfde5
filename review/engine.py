"""One review, from a planned change to findings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pathspec import GitIgnoreSpec

from review.briefing import Briefing
from review.change.diff import ABSENT_MODE, FileDiff, diff_files
from review.change.plan import Plan
from review.change.syntax import is_prose_file
from review.change.units import Unit
from review.critics import open_critics
from review.deadline import Deadline
from review.errors import ModelError, OutOfTime, SandboxError
from review.failures import mend_failures, unmended_failures
from review.finding import Review, strength
from review.inspection import Inspection
from review.ledger import Ledger
from review.means import Means
from review.merging import merged
from review.models.protocol import Usage
from review.policy import Policy
from review.reproducing import probeable, reproduce
from review.survey import Survey, survey_tests
from review.unit_review import UnitReview
from review.verify.verifier import Verifier


def review(plan: Plan, policy: Policy, means: Means) -> Review:
    briefing, ledger = Briefing(plan, policy, means), Ledger.open(plan, means.model.name)
    ledger.trace.adapters.update(means.adapters.items())
    ledger.trace.min_confidence = policy.review.own_bar
    before, inspection = means.model.usage.since(), Inspection(briefing)
    survey, units, done = Survey(), sorted(plan.units, key=Unit.risk, reverse=True), list[UnitReview]()
    with open_critics(briefing) as critics:
        try:
            means.progress("Running the tests")
            inspection.expect(units, survey)
            with critics.ahead_of_tests(units), _blaming_the_tests():
                survey = survey_tests(means.verifier, units, _changes_without_units(plan, policy))
            units = survey.most_suspect_first(units)
            new = _unseen(units, survey, ledger, means)
            inspection.expect(new, survey)
            ledger.unprobed = probeable([unit for unit in new if not survey.is_broken(unit)], briefing)
            others = mend_failures(new, survey, briefing, critics, done)
            critics.start(others)
            inspection.run(survey)
            for event in reproduce(ledger.unprobed, briefing):
                ledger.record(event)
            ledger.unprobed = []
            for unit in others:
                means.progress(f"[{len(done) + 1}/{len(new)}] {unit.title}")
                done.append(critics.result(unit))
            _check_opinions(done, survey, len(inspection.findings) + len(ledger.reproduced), briefing)
        except (OutOfTime, ModelError, SandboxError) as error:
            ledger.stopped_by, ledger.ran_out_of_time = str(error), isinstance(error, OutOfTime)

    for work in done:
        if work.finding and work.finding.verdict.label == "proven":
            survey.take_in(work.finding.verdict.evidence.comparisons)
    ledger.problems += survey.problems
    ledger.notes += [*survey.notes, *inspection.notes, *filter(None, [means.note, briefing.trust.note])]
    ledger.notes += briefing.guides.notes
    for work in dict.fromkeys([*done, *critics.finished()]):
        ledger.enter(work, survey.failures_in(work.unit))
    ledger.trace.units += inspection.traces
    ledger.findings += [
        *unmended_failures(units, survey, done, means.verifier.sandbox_name),
        *ledger.reproduced.values(),
        *(finding for finding in inspection.findings if not ledger.has_reproduced(finding)),
    ]
    ledger.seen -= {unit.digest() for unit in (*inspection.unprobed, *ledger.unprobed, *ledger.due)}
    ledger.findings = merged(filter(means.keep, ledger.findings))
    ledger.hold_back(briefing.filter)
    ledger.cap_opinions(policy.review.max_findings, briefing.filter)
    return ledger.close(means.model.usage.since(before), means.deadline.elapsed)


def review_without_units(plan: Plan, policy: Policy, verifier: Verifier, deadline: Deadline) -> Review:
    """A change with no lines for a model to read, such as a deletion, can still break a test."""
    ledger = Ledger.open(plan)
    try:
        if others := _changes_without_units(plan, policy):
            with _blaming_the_tests():
                survey = survey_tests(verifier, [], others)
            ledger.problems, ledger.notes = survey.problems, survey.notes
            ledger.findings += unmended_failures([], survey, [], verifier.sandbox_name)
    except (OutOfTime, SandboxError) as error:
        ledger.stopped_by, ledger.ran_out_of_time = str(error), isinstance(error, OutOfTime)
    return ledger.close(Usage(), deadline.elapsed)


def _changes_without_units(plan: Plan, policy: Policy) -> list[FileDiff]:
    """With renames and changes of mode, which no unit shows. What is excluded or vendored runs no tests."""
    change, excluded = plan.change, GitIgnoreSpec.from_lines(policy.review.exclude)
    shown = {file.path for file in plan.files if file.units}
    vendored = {file.path for file in plan.files if (file.reason or "").startswith("vendored")}
    return [
        file
        for file in diff_files(change.repository, change.base, change.head.tree)
        if not (is_prose_file(file.path) or excluded.match_file(file.path) or file.path in vendored)
        and (
            file.path not in shown
            or file.path != file.old_path
            or file.old_mode not in (file.new_mode, ABSENT_MODE)
        )
    ]


@contextmanager
def _blaming_the_tests() -> Iterator[None]:
    try:
        yield
    except OutOfTime as error:
        raise OutOfTime(f"{error} before the tests had finished") from error


def _unseen(units: Sequence[Unit], survey: Survey, ledger: Ledger, means: Means) -> list[Unit]:
    for unit in units:
        if unit.digest(survey.failures_in(unit)) in means.seen:
            ledger.repeat(unit, survey.failures_in(unit))
            survey.settle_on(unit)
    return [unit for unit in units if unit not in ledger.repeats]


def _check_opinions(done: Sequence[UnitReview], survey: Survey, shown: int, briefing: Briefing) -> None:
    """Only as many as will be shown, since each costs edits and test runs."""
    taste = briefing.filter
    opinions = [(work.opinion, work) for work in done if work.opinion and not taste.holds(work.opinion)]
    found = sorted(opinions, key=lambda pair: (taste.against(pair[0]), strength(pair[0])))
    shown += sum(bool(work.finding and not work.opinion) for work in done)
    for _, work in found:
        if shown >= briefing.policy.review.max_findings:
            return
        work.check_opinion(work.unit in survey.testable)
        shown += work.finding is not None
