"""Cupper on one case, by the served path: a whole review, or its opinion alone."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from review.briefing import Briefing
from review.calibration import Calibration
from review.change.patch import write_patch
from review.change.plan import Plan, plan_review
from review.change.units import Unit
from review.deadline import Deadline
from review.engine import review
from review.finding import Finding
from review.means import Means
from review.models.protocol import Model, Role
from review.policy import Policy
from review.probes.calls import Call, Verbatim
from review.probes.driver import PATIENT_SECONDS, Driver
from review.probes.languages import python
from review.unit_review import UnitReview
from review.verify.evidence import FailingInput
from review.verify.lab import Lab
from review.verify.verifier import Verifier
from training.benchmarks.quality.cases import Case, open_change, passes_hidden_tests
from training.benchmarks.quality.results import Comment, Result

_WIDEST_OPINION = 5  # lines; one that points at a whole function has found nothing


@dataclass(frozen=True)
class Sitting:
    """One case, ready to be reviewed."""

    case: Case
    plan: Plan
    policy: Policy
    means: Means
    result: Result

    @property
    def unit(self) -> Unit:
        first, last = self.case.function
        return next(
            u
            for u in self.plan.units
            if u.path == self.case.path and u.start <= last and first <= u.end and u.is_function
        )

    def is_on_fault(self, path: str, start: int, end: int, has_evidence: bool) -> bool:
        """Evidence need only be about the faulty function. An opinion must name the lines, within one."""
        case = self.case
        if case.fault is None or path != case.path:
            return False
        first, last = case.function if has_evidence else (case.fault[0] - 1, case.fault[1] + 1)
        return (
            start <= last
            and first <= end
            and (has_evidence or end - start < _WIDEST_OPINION + last - first - 2)
        )


@dataclass(frozen=True)
class Setting:
    lab: Lab
    open_model: Callable[[], Model]  # each case counts its own tokens
    adapters: Mapping[Role, str]
    calibration: Calibration | None
    budget: float
    deadline: Deadline

    @contextmanager
    def sitting(self, case: Case) -> Iterator[Sitting]:
        model, policy = self.open_model(), case.policy
        before, deadline = model.usage.since(), Deadline(self.budget, self.deadline)
        result = Result(case=case.id, model=model.name)
        with open_change(case) as change:
            verifier = Verifier.for_change(change, policy.tests, self.lab, self.deadline)
            means = Means(model, verifier, deadline, adapters=self.adapters, calibration=self.calibration)
            yield Sitting(case, plan_review(change, policy), policy, means, result)
        result.tokens = model.usage.since(before).computed_tokens
        result.seconds = result.seconds or round(deadline.elapsed, 1)


def review_whole(sitting: Sitting) -> None:
    done, result = review(sitting.plan, sitting.policy, sitting.means), sitting.result
    attempts = [attempt for unit in done.trace.units for attempt in unit.attempts]
    origins = {attempt.patch: attempt.origin for attempt in attempts}
    for finding in done.findings:
        result.comments.append(comment := _as_comment(finding, sitting))
        comment.origin = origins.get(write_patch(finding.fix), "") if finding.fix else ""
    result.problem = done.problems[0] if done.problems else None
    result.candidates, result.seconds = len(attempts), round(done.seconds, 1)


def give_opinion(sitting: Sitting) -> None:
    """The best that the critic and the selector make of the function, however unsure they are."""
    policy = sitting.policy.with_values("review", min_confidence=0.0)
    work = UnitReview(sitting.unit, Briefing(sitting.plan, policy, sitting.means))
    work.form_opinion()
    sitting.result.comments += [_as_comment(work.finding, sitting)] if work.finding else []
    sitting.result.problem = next(iter(work.shortfalls), None)


def _is_due_to_fault(seen: FailingInput, sitting: Sitting) -> bool:
    """An input on which the right code does the same has not found this fault."""
    case = sitting.case
    suite = sitting.means.verifier.environment_for(case.path)
    assert suite is not None
    call = Call("(lambda call: call())", (Verbatim(f"lambda: {seen.call}"),))
    [right] = Driver(suite, python, case.path).run([call], {case.path: case.right.encode()}, PATIENT_SECONDS)
    return right.kind == "value" and str(right) != seen.on_head


def _as_comment(finding: Finding, sitting: Sitting) -> Comment:
    label, fix = finding.verdict.label, finding.fix
    claims_bug = finding.preference in ("correctness", "instruction-following")
    place = (finding.path, finding.start_line, finding.end_line)
    is_on_fault = claims_bug and sitting.is_on_fault(*place, label in ("proven", "reproduced"))
    seen = finding.verdict.evidence.failing_input
    return Comment(
        label=label,
        is_on_fault=is_on_fault and (seen is None or _is_due_to_fault(seen, sitting)),
        passes_hidden=passes_hidden_tests(sitting.case, fix, sitting.means.verifier) if fix else None,
        confidence=finding.confidence,
        claims_bug=claims_bug,
        text="\n".join(
            [finding.body, finding.verdict.output[-300:], write_patch(fix) if fix else ""]
        ).strip(),
    )
