"""The review of one case, by the served path."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from review.change.git import Repository, open_repository
from review.change.plan import Plan
from review.change.revisions import Change, find_head
from review.common.deadline import Deadline
from review.common.errors import InputError
from review.context.calibration import Calibration
from review.context.review_context import ReviewContext
from review.context.tuning import Tuning
from review.detect import DETECTORS, Detector
from review.llm.absent import NoModel
from review.pipeline import review
from review.policy import Policy, ReviewPolicy
from review.result.events import ReviewEvent
from review.result.finding import Finding
from review.result.review import Review
from review.result.suspicion import Suspicion
from review.toolchains.project import SetupError
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from training.benchmarks.escaped.cases import EscapedCase, EscapedComment, EscapedResult
from training.benchmarks.escaped.scoring import scored, unscored
from training.open_context import OpenContext

_NO_OPINIONS = Calibration(threshold=None, precision=0, bar=1, opinions=0, cases=0, prompt_version="")


@dataclass(frozen=True)
class EscapedBench:
    open_context: OpenContext
    sandbox_config: SandboxConfig
    budget: float
    deadline: Deadline
    has_model: bool = True

    def run(self, case: EscapedCase, clone: Path, policy: Policy) -> EscapedResult:
        """The tested copy and every look-up end at `head`, so nothing later can be seen."""
        deadline = Deadline(self.budget, self.deadline)
        with open_repository(clone) as repository:
            change = _change(repository, case.base, case.head, case.description)
            if self.has_model:
                context = self.open_context(change, policy, deadline)
                done = review(context)
            else:
                context = _asking_nothing(self.open_context(change, policy, deadline, NoModel()))
                done = review(context, [partial(_without_fixes, each) for each in DETECTORS])
            comments = self._score(case, done.findings, repository, policy)
        exchanges = (each for trace in (*done.trace.units, *done.trace.probing) for each in trace.exchanges)
        return EscapedResult(
            case=case.id,
            model=context.model.name,
            is_suspected=any(each.is_hit for each in comments) or _is_suspected(case, done, context.plan),
            comments=comments,
            problems=list(done.problems),
            notes=list(done.notes),
            requests=sum(not each.cached for each in exchanges),
            tokens=done.usage.prompt_tokens + done.usage.completion_tokens,
            seconds=round(done.seconds, 1),
        )

    def _score(
        self, case: EscapedCase, findings: Sequence[Finding], repository: Repository, policy: Policy
    ) -> list[EscapedComment]:
        if not case.fix:
            return list(map(unscored, findings))
        fix = _change(repository, f"{case.fix}^", case.fix)
        verifier = Verifier.for_change(fix, policy.tests, self.sandbox_config, self.deadline)
        try:
            return [scored(finding, verifier, fix.base, case.path) for finding in findings]
        except SetupError as error:
            raise InputError(f"{case.id} cannot be scored at its fix: {error}") from error


def _change(repository: Repository, base: str, head: str, description: str = "") -> Change:
    return Change(
        repository, find_head(repository, base).commit or "", find_head(repository, head), description
    )


def _asking_nothing(context: ReviewContext) -> ReviewContext:
    """As for a model that is trusted with no opinion, and is not asked for inputs either."""
    # A threshold that the policy states would win over the calibration.
    settings = ReviewPolicy(**context.policy.review.model_dump(exclude={"min_confidence"}))
    policy = context.policy.with_values("probes", model_inputs=0).model_copy(update={"review": settings})
    return replace(context, policy=policy, tuning=Tuning(calibration=_NO_OPINIONS))


def _without_fixes(
    detect: Detector, context: ReviewContext, found: Sequence[Finding]
) -> Iterator[Suspicion | ReviewEvent]:
    for each in detect(context, found):
        yield replace(each, wants_fix=False) if isinstance(each, Suspicion) else each


def _is_suspected(case: EscapedCase, done: Review, plan: Plan) -> bool:
    """Whether a claim of a bug, shown or not, lies in a unit that holds the faulty lines."""
    first, last = case.lines
    units = [
        unit for unit in plan.units if unit.path == case.path and unit.start <= last and first <= unit.end
    ]
    claims = [(each.path, each.start_line) for each in done.trace.probing if each.feedback]
    claims += [(each.path, each.start_line) for each in done.findings if each.preference == "correctness"]
    return any(
        unit.path == path and unit.start <= line <= unit.end for unit in units for path, line in claims
    )
