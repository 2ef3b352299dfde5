"""One unit through the stack: critic, selector, editor, tests."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from review.change.patch import show_patch
from review.errors import ModelError, OutOfTime
from review.finding import Finding
from review.policy import Policy
from review.progress import Progress
from review.repair import Candidate, Repair
from review.stack import critic, selector
from review.stack.caller import Caller
from review.stack.prompts import Subject
from review.stack.replies import Feedback
from review.suspects import Suspicion
from review.trace import Scored
from review.verify.evidence import Evidence, judge
from review.verify.protected import protected_as
from review.verify.verifier import Verifier

# Where a test fails, the test judges the edit, so feedback need only be likelier right than wrong.
MIN_CONFIDENCE_TO_GUIDE = 0.5


@dataclass
class UnitReview:
    caller: Caller
    subject: Subject
    verifier: Verifier
    policy: Policy
    progress: Progress
    finding: Finding | None = None  # kept here, so that it outlives a deadline or a model that dies
    shortfalls: list[str] = field(default_factory=list)

    def run(self, suspicion: Suspicion | None, is_testable: bool) -> None:
        bar = self.policy.review.min_confidence
        choice = self._choose_feedback(min(bar, MIN_CONFIDENCE_TO_GUIDE) if suspicion else bar)
        repair = Repair(self.caller, self.subject, self.verifier, self.policy.sampling, self.progress)
        may_edit = not protected_as(self.subject.unit.path)
        if suspicion and may_edit:
            try:
                repair.mend_failure(suspicion, choice and choice[0])
            finally:
                self.finding = self._proven(repair.best) if repair.best else None
            self._note(repair.shortfall)
            self._explain()
        if self.finding is None and choice and choice[1] >= bar:
            self._give_opinion(*choice, repair if may_edit and not suspicion else None, is_testable)

    def _choose_feedback(self, bar: float) -> tuple[Feedback, float] | None:
        """Saying nothing is a candidate too, and its score is the bar."""
        self.progress(f"  critic: sampling {self.policy.sampling.critics} comments")
        sampled = critic.criticise(self.caller, self.subject, self.policy.sampling.critics)
        self._note(sampled.shortfall("critic"))
        scores = selector.score(self.caller, self.subject, list(dict.fromkeys(filter(None, sampled.usable))))
        self._note(scores.shortfall("selector"))
        best = max((pair for pair in scores.usable if pair[1] >= bar), key=lambda pair: pair[1], default=None)
        self.caller.trace.feedback += [Scored(pair[0].text, pair[1], pair is best) for pair in scores.usable]
        return best

    def _proven(self, candidate: Candidate) -> Finding:
        unit = self.subject.unit
        start, end = candidate.fix.edits[0].span
        return Finding(
            unit.source,
            unit.name,
            start,
            end,
            "correctness",
            "high",
            1.0,
            candidate.verdict,
            "",
            candidate.fix,
        )

    def _explain(self) -> None:
        """The fix stands without an explanation, so one that is late, lost or doubted is left out."""
        finding = self.finding
        if finding is None or finding.fix is None:
            return
        patch = show_patch(finding.fix)
        with suppress(ModelError, OutOfTime):
            if text := critic.explain(self.caller, self.subject, patch):
                claim = Feedback(
                    finding.start_line, finding.end_line, finding.severity, finding.preference, text
                )
                for _, confidence in selector.score(self.caller, self.subject, [claim], patch).usable:
                    is_believed = confidence >= self.policy.review.min_confidence
                    self.caller.trace.feedback.append(Scored(text, confidence, is_believed))
                    self.finding = replace(finding, explanation=text if is_believed else "")

    def _give_opinion(
        self, feedback: Feedback, confidence: float, repair: Repair | None, is_testable: bool
    ) -> None:
        unit = self.subject.unit
        unbacked = judge(Evidence(obstacle="this is the model's opinion, and no test backs it"))
        self.finding = Finding(
            unit.source,
            unit.name,
            feedback.start,
            feedback.end,
            feedback.preference,
            feedback.severity,
            confidence,
            unbacked,
            feedback.text,
        )
        # A correctness fix must be proven, which takes a failing test.
        may_earn_label = is_testable and feedback.preference != "correctness"
        if repair is None or not (may_earn_label or self.policy.review.suggest_unverified):
            return
        repair.follow_feedback(feedback)
        self._note(repair.shortfall)
        if may_earn_label and repair.best:
            self._offer(replace(self.finding, verdict=repair.best.verdict), repair.best)
        elif self.policy.review.suggest_unverified:
            unrefuted = (each for each in repair.tried if each.verdict.label != "rejected")
            if candidate := repair.best or next(unrefuted, None):
                self._offer(self.finding, candidate)

    def _offer(self, finding: Finding, candidate: Candidate) -> None:
        start, end = candidate.fix.edits[0].span
        self.finding = replace(finding, start_line=start, end_line=end, fix=candidate.fix)

    def _note(self, shortfall: str | None) -> None:
        if shortfall:
            self.shortfalls.append(shortfall)
