"""One review, from a planned change to findings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from review.change.plan import Plan
from review.change.units import Unit
from review.deadline import Deadline
from review.errors import ModelError, OutOfTime, PromptRefused, SandboxError
from review.finding import Finding, Review, best_first
from review.ledger import Ledger
from review.models.protocol import Model, Role, Usage
from review.policy import Policy
from review.progress import Progress, silent
from review.stack.caller import Cache, Caller
from review.stack.prompts import Subject
from review.suspects import Survey, Suspicion, survey_tests
from review.trace import UnitTrace
from review.unit_review import UnitReview
from review.verify.verifier import Verifier


@dataclass(frozen=True)
class Means:
    """All that a review uses. It reaches for nothing else."""

    model: Model
    verifier: Verifier
    deadline: Deadline
    cache: Cache = field(default_factory=dict)
    adapters: Mapping[Role, str] = field(default_factory=dict)
    keep: Callable[[Finding], bool] = lambda finding: True
    progress: Progress = silent
    seen: Collection[str] = ()  # an earlier review's `Review.seen`; those units are not reviewed again

    def caller(self, trace: UnitTrace) -> Caller:
        return Caller(self.model, self.adapters, self.cache, self.deadline, trace)


def review(plan: Plan, policy: Policy, means: Means) -> Review:
    ledger = Ledger.open(plan, means.model.name)
    ledger.trace.adapters.update(means.adapters.items())
    before = Usage(**vars(means.model.usage))
    survey, units = Survey(), plan.units
    try:
        means.progress("Running the tests")
        survey = survey_tests(means.verifier, units)
        ledger.notes += survey.notes
        ledger.problems += survey.problems
        units = survey.most_suspect_first(units)
        for number, unit in enumerate(units, 1):
            digest = unit.digest(survey.failures_in(unit))
            if digest in means.seen:
                ledger.repeats.add(unit)
                survey.settle_on(unit)
            else:
                means.progress(f"[{number}/{len(units)}] {unit.title}")
                _review_unit(unit, survey, ledger, policy, means)
            if unit not in ledger.unfinished:
                ledger.seen |= {digest, unit.digest()}
    except (OutOfTime, ModelError, SandboxError) as error:
        ledger.stopped_by, ledger.ran_out_of_time = str(error), isinstance(error, OutOfTime)

    _report_unmended_failures(units, survey, ledger, means.verifier.sandbox_name)
    ledger.findings = [finding for finding in ledger.findings if means.keep(finding)]
    _cap_opinions(ledger, policy.review.max_findings)
    after = means.model.usage
    used = Usage(
        after.prompt_tokens - before.prompt_tokens, after.completion_tokens - before.completion_tokens
    )
    return ledger.close(used, means.deadline.elapsed)


def _review_unit(unit: Unit, survey: Survey, ledger: Ledger, policy: Policy, means: Means) -> None:
    suspicion = _open_suspicion(unit, survey, _accounted_for(ledger.findings))
    trace = UnitTrace(unit.path, unit.start, unit.end)
    ledger.trace.units.append(trace)
    subject = Subject(unit, ledger.plan.change.description, suspicion.first_failure if suspicion else "")
    work = UnitReview(means.caller(trace), subject, means.verifier, policy, means.progress)
    try:
        work.run(suspicion, unit in survey.testable)
    except PromptRefused as refusal:
        work.shortfalls.append(str(refusal))
    finally:
        if work.finding:
            ledger.add(work.finding)
    if work.shortfalls:
        ledger.unfinished[unit] = "; ".join(work.shortfalls)
    else:
        ledger.finished.add(unit)


def _report_unmended_failures(
    units: Sequence[Unit], survey: Survey, ledger: Ledger, sandbox: str | None
) -> None:
    """A test that the change broke is a finding, whatever the model made of it."""
    for unit in units:
        if suspicion := _open_suspicion(unit, survey, _accounted_for(ledger.findings)):
            verdict = suspicion.as_verdict(sandbox)
            if verdict.label == "reproduced":
                lines = sorted(suspicion.lines.intersection(unit.changed) or unit.changed)
                finding = Finding(
                    unit.source, unit.name, lines[0], lines[-1], "correctness", "high", 1.0, verdict
                )
                ledger.add(finding)


def _open_suspicion(unit: Unit, survey: Survey, accounted_for: set[str]) -> Suspicion | None:
    suspicion = survey.suspicions.get(unit)
    return suspicion and suspicion.without(accounted_for)


def _accounted_for(findings: Sequence[Finding]) -> set[str]:
    """Failures on head that a finding mends or already reports."""
    tests: set[str] = set()
    for finding in findings:
        for comparison in finding.verdict.evidence.comparisons:
            still_failing = comparison.with_fix.having("failed") if comparison.with_fix else set()
            tests |= comparison.head.having("failed") - still_failing
    return tests


def _cap_opinions(ledger: Ledger, limit: int) -> None:
    """What a failing test shows is never dropped."""
    ranked = best_first(ledger.findings)
    shown = max(limit, sum(finding.verdict.label in ("proven", "reproduced") for finding in ranked))
    ledger.findings = ranked[:shown]
    if len(ranked) > shown:
        ledger.notes.append(
            f"{len(ranked) - shown} lesser findings are left out, as review.max_findings is {limit}"
        )
