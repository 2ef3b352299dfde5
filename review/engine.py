"""One review, from a planned change to findings."""

from collections.abc import Sequence

from review.change.plan import Plan
from review.change.units import Unit
from review.critics import Critics, open_critics
from review.errors import ModelError, OutOfTime, SandboxError
from review.finding import Finding, Review, strength
from review.ledger import Ledger
from review.means import Means
from review.policy import Policy
from review.stack.prompts import Subject
from review.suspects import Survey, Suspicion, survey_tests
from review.unit_review import UnitReview


def review(plan: Plan, policy: Policy, means: Means) -> Review:
    ledger = Ledger.open(plan, means.model.name)
    ledger.trace.adapters.update(means.adapters.items())
    before = means.model.usage.since()
    survey, units, done = Survey(), sorted(plan.units, key=Unit.risk, reverse=True), list[UnitReview]()
    with open_critics(plan.change.description, policy, means) as critics:
        try:
            means.progress("Running the tests")
            with critics.ahead_of_tests(units):
                survey = survey_tests(means.verifier, units)
            ledger.notes += survey.notes
            ledger.problems += survey.problems
            units = survey.most_suspect_first(units)
            _review_units(_unseen(units, survey, ledger, means), survey, critics, done, plan, policy, means)
            _offer_edits(done, survey, policy)
        except (OutOfTime, ModelError, SandboxError) as error:
            ledger.stopped_by, ledger.ran_out_of_time = str(error), isinstance(error, OutOfTime)

    for work in dict.fromkeys([*done, *critics.finished()]):
        ledger.enter(work, survey.failures_in(work.unit))
    _report_unmended_failures(units, survey, ledger, means.verifier.sandbox_name)
    ledger.findings = [finding for finding in ledger.findings if means.keep(finding)]
    ledger.cap_opinions(policy.review.max_findings)
    return ledger.close(means.model.usage.since(before), means.deadline.elapsed)


def _unseen(units: Sequence[Unit], survey: Survey, ledger: Ledger, means: Means) -> list[Unit]:
    for unit in units:
        if unit.digest(survey.failures_in(unit)) in means.seen:
            ledger.repeat(unit, survey.failures_in(unit))
            survey.settle_on(unit)
    return [unit for unit in units if unit not in ledger.repeats]


def _review_units(
    units: Sequence[Unit],
    survey: Survey,
    critics: Critics,
    done: list[UnitReview],
    plan: Plan,
    policy: Policy,
    means: Means,
) -> None:
    """Units in which a test fails go one by one, as a fix to one can clear the rest. Others go together."""
    suspects = [unit for unit in units if unit in survey.suspicions]
    others = [unit for unit in units if unit not in survey.suspicions]
    critics.leave_out(suspects)
    for unit in suspects:
        suspicion = _open_suspicion(unit, survey, [work.finding for work in done if work.finding])
        if suspicion is None:
            others.append(unit)
            continue
        means.progress(f"[{len(done) + 1}/{len(units)}] {unit.title}")
        done.append(
            UnitReview(Subject(unit, plan.change.description, suspicion.first_failure), policy, means)
        )
        done[-1].mend(suspicion, meanwhile=lambda: critics.start(others))
    critics.start(others)
    for unit in others:
        means.progress(f"[{len(done) + 1}/{len(units)}] {unit.title}")
        done.append(critics.result(unit))


def _offer_edits(done: Sequence[UnitReview], survey: Survey, policy: Policy) -> None:
    """Only to the opinions that will be shown."""
    found = sorted(
        ((strength(work.finding), work) for work in done if work.finding), key=lambda pair: pair[0]
    )
    for _, work in found[: policy.review.max_findings]:
        work.offer_edit(work.unit in survey.testable)


def _report_unmended_failures(
    units: Sequence[Unit], survey: Survey, ledger: Ledger, sandbox: str | None
) -> None:
    """A test that the change broke is a finding, whatever the model made of it."""
    for unit in units:
        if suspicion := _open_suspicion(unit, survey, ledger.findings):
            verdict = suspicion.as_verdict(sandbox)
            if verdict.label == "reproduced":
                lines = sorted(suspicion.lines.intersection(unit.changed) or unit.changed)
                finding = Finding(
                    unit.source, unit.name, lines[0], lines[-1], "correctness", "high", 1.0, verdict
                )
                ledger.add(finding)


def _open_suspicion(unit: Unit, survey: Survey, findings: Sequence[Finding]) -> Suspicion | None:
    suspicion = survey.suspicions.get(unit)
    return suspicion and suspicion.without(_accounted_for(findings))


def _accounted_for(findings: Sequence[Finding]) -> set[str]:
    """Failures on head that a finding mends or already reports."""
    tests: set[str] = set()
    for finding in findings:
        for comparison in finding.verdict.evidence.comparisons:
            still_failing = comparison.with_fix.having("failed") if comparison.with_fix else set()
            tests |= comparison.head.having("failed") - still_failing
    return tests
