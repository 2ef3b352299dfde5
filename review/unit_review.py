"""One unit through the stack: critic, selector, editor, tests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from review.change.patch import show_patch
from review.deadline import Deadline
from review.errors import ModelError, OutOfTime, PromptRefused
from review.finding import Finding
from review.means import Means
from review.policy import Policy
from review.repair import Candidate, Repair
from review.stack import critic, selector
from review.stack.prompts import Subject
from review.stack.replies import Feedback, with_file_lines
from review.suspects import Suspicion
from review.trace import Scored, UnitTrace
from review.verify.evidence import Evidence, judge
from review.verify.protected import protected_as

# Where a test fails, the test judges the edit, so feedback need only be likelier right than wrong.
MIN_CONFIDENCE_TO_GUIDE = 0.5


class UnitReview:
    """Its results are attributes, so that they outlive a deadline or a model that dies."""

    def __init__(
        self, subject: Subject, policy: Policy, means: Means, deadline: Deadline | None = None
    ) -> None:
        self.unit = unit = subject.unit
        self.caller = means.caller(UnitTrace(unit.path, unit.start, unit.end), deadline)
        self.finding: Finding | None = None
        self.shortfalls: list[str] = []
        self.is_finished = False
        self._subject, self._policy = subject, policy
        self._repair = Repair(self.caller, subject, means.verifier, policy.sampling, means.progress)
        self._progress, self._clock = means.progress, means.deadline
        self._editable_opinion: Feedback | None = None

    def form_opinion(self) -> None:
        """Where no test fails. It runs no test either, so any thread may call it."""
        with self._as_a_step():
            if choice := self._choose_feedback(self._policy.review.min_confidence):
                self._give_opinion(*choice)
                self._editable_opinion = None if protected_as(self.unit.path) else choice[0]

    def mend(self, suspicion: Suspicion, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called once this unit no longer needs the model to itself."""
        bar, repair, choice = self._policy.review.min_confidence, self._repair, None
        may_edit = not protected_as(self.unit.path)
        with self._as_a_step():
            try:
                is_mended = may_edit and repair.try_swaps(suspicion)
                meanwhile()
                if not is_mended:
                    self._progress(f"  critic: sampling {self._policy.sampling.critics} comments")
                    choice = self._choose_feedback(min(bar, MIN_CONFIDENCE_TO_GUIDE))
                    if may_edit:
                        repair.mend_failure(suspicion, choice and choice[0])
            finally:
                self.finding = self._proven(repair.best) if repair.best else None
            self._note(repair.shortfall)
            self._explain()
            if self.finding is None and choice and choice[1] >= bar:
                self._give_opinion(*choice)

    def offer_edit(self, is_testable: bool) -> None:
        feedback, finding, repair = self._editable_opinion, self.finding, self._repair
        if feedback is None or finding is None:
            return
        # A correctness fix must be proven, which takes a failing test.
        may_earn_label = is_testable and feedback.preference != "correctness"
        if not (may_earn_label or self._policy.review.suggest_unverified):
            return
        with self._as_a_step():
            self._progress(f"An edit for {self.unit.title}")
            repair.follow_feedback(feedback)
            self._note(repair.shortfall)
            if may_earn_label and repair.best:
                self._offer(replace(finding, verdict=repair.best.verdict), repair.best)
            elif self._policy.review.suggest_unverified:
                unrefuted = (each for each in repair.tried if each.verdict.label != "rejected")
                if candidate := repair.best or next(unrefuted, None):
                    self._offer(finding, candidate)

    @contextmanager
    def _as_a_step(self) -> Iterator[None]:
        self.is_finished = False
        try:
            yield
        except PromptRefused as refusal:
            self.shortfalls.append(str(refusal))
        if self.shortfalls:
            self.caller.forget()
        if self.finding and self.caller.trace.found_after is None:
            self.caller.trace.found_after = self._clock.elapsed
        self.is_finished = True

    def _choose_feedback(self, bar: float) -> tuple[Feedback, float] | None:
        """Saying nothing is a candidate too, and its score is the bar."""
        sampled = critic.criticise(self.caller, self._subject, self._policy.sampling.critics)
        self._note(sampled.shortfall("critic"))
        scores = selector.score(self.caller, self._subject, list(dict.fromkeys(filter(None, sampled.usable))))
        self._note(scores.shortfall("selector"))
        best = max((pair for pair in scores.usable if pair[1] >= bar), key=lambda pair: pair[1], default=None)
        self.caller.trace.feedback += [Scored(pair[0].text, pair[1], pair is best) for pair in scores.usable]
        return best

    def _proven(self, candidate: Candidate) -> Finding:
        unit, (start, end) = self.unit, candidate.fix.edits[0].span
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
            if text := critic.explain(self.caller, self._subject, patch):
                claim = Feedback(
                    finding.start_line, finding.end_line, finding.severity, finding.preference, text
                )
                for _, confidence in selector.score(self.caller, self._subject, [claim], patch).usable:
                    is_believed = confidence >= self._policy.review.min_confidence
                    self.caller.trace.feedback.append(Scored(text, confidence, is_believed))
                    explanation = with_file_lines(text, self.unit) if is_believed else ""
                    self.finding = replace(finding, explanation=explanation)

    def _give_opinion(self, feedback: Feedback, confidence: float) -> None:
        self.finding = Finding(
            self.unit.source,
            self.unit.name,
            feedback.start,
            feedback.end,
            feedback.preference,
            feedback.severity,
            confidence,
            judge(Evidence(obstacle="this is the model's opinion, and no test backs it")),
            with_file_lines(feedback.text, self.unit),
        )

    def _offer(self, finding: Finding, candidate: Candidate) -> None:
        start, end = candidate.fix.edits[0].span
        self.finding = replace(finding, start_line=start, end_line=end, fix=candidate.fix)

    def _note(self, shortfall: str | None) -> None:
        if shortfall:
            self.shortfalls.append(shortfall)
