"""One unit through the stack: critic, selector, editor, tests."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from review.briefing import Briefing
from review.change.fix import Fix
from review.change.patch import show_patch
from review.change.units import Unit
from review.deadline import Deadline
from review.errors import ModelError, OutOfTime, PromptRefused
from review.finding import Finding
from review.opinions import EditCheck, claims_speed, is_left_to_linter
from review.repair import Candidate, Repair
from review.stack import critic, selector
from review.stack.replies import Feedback, with_file_lines
from review.suspects import Suspicion
from review.trace import Scored, UnitTrace
from review.undoing import UNDOES, undoes_purpose
from review.verify.evidence import Evidence, judge
from review.verify.guards.refusals import is_protected

# Where a test fails, the test judges the edit, so feedback need only be likelier right than wrong.
MIN_CONFIDENCE_TO_GUIDE = 0.5


class UnitReview:
    """Its results are attributes, so that they outlive a deadline or a model that dies."""

    def __init__(
        self,
        unit: Unit,
        briefing: Briefing,
        suspicion: Suspicion | None = None,
        deadline: Deadline | None = None,
    ) -> None:
        self.unit, self.suspicion = unit, suspicion
        self.caller = briefing.means.caller(UnitTrace(unit.path, unit.start, unit.end), deadline)
        self.finding: Finding | None = None
        self.opinion: Finding | None = None  # one that claims speed is a finding only once it is timed
        self.shortfalls: list[str] = []
        self.is_finished = False
        self._briefing, self._subject = briefing, briefing.subject(unit, suspicion)
        self._policy, self._bar, self._progress = (
            briefing.policy,
            briefing.trust.threshold,
            briefing.means.progress,
        )
        self._repair = self._new_repair(lambda fix: UNDOES if undoes_purpose(fix, briefing) else None)
        self._editable_opinion: Feedback | None = None

    @property
    def passes_if_undone(self) -> bool:
        return any(each.verdict.reason == UNDOES for each in self._repair.tried)

    @property
    def _is_protected(self) -> bool:
        return is_protected(self.unit, self._briefing.means.verifier.files)

    def form_opinion(self) -> None:
        """Where no test fails. It runs no test either, so any thread may call it."""
        with self._as_a_step():
            if self._bar is not None and (choice := self._choose_feedback(self._bar)):
                self._give_opinion(*choice)
                self._editable_opinion = None if self._is_protected else choice[0]

    def mend(self, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called once this unit no longer needs the model to itself."""
        suspicion, repair, bar, choice = self.suspicion, self._repair, self._bar, None
        assert suspicion is not None
        may_edit = suspicion.is_provable and not self._is_protected
        with self._as_a_step():
            with self._keeping_the_best():
                is_mended = may_edit and repair.try_swaps(suspicion)
                meanwhile()
                is_mended = is_mended or (may_edit and repair.try_guesses(suspicion))
                if not is_mended and (may_edit or bar is not None):
                    self._progress(f"  critic: sampling {self._policy.sampling.critics} comments")
                    choice = self._choose_feedback(min(1 if bar is None else bar, MIN_CONFIDENCE_TO_GUIDE))
                    if may_edit:
                        repair.mend_failure(suspicion, choice and choice[0])
            self._note(repair.shortfall)
            self._explain()
            if self.finding is None and choice and bar is not None and choice[1] >= bar:
                self._give_opinion(*choice)

    def mend_across(self, others: Sequence[Unit]) -> None:
        """For a failure that no edit to one unit has mended."""
        assert self.suspicion is not None
        with self._as_a_step():
            with self._keeping_the_best():
                self._repair.mend_across(self.suspicion, others)
            if self._repair.best:
                self.shortfalls.clear()
                self._explain()

    def check_opinion(self, is_testable: bool) -> None:
        """It gains an edit if the tests back one. It is dropped if it is a linter's, or an untimed claim."""
        finding, verifier = self.opinion, self._briefing.means.verifier
        if finding is None or self.finding not in (finding, None):
            return
        needs_timing = self.finding is None
        if is_testable and is_left_to_linter(finding, verifier):
            self.finding = None
        elif feedback := self._editable_opinion:
            # A correctness fix must be proven, which takes a failing test.
            may_earn_label = is_testable and feedback.preference != "correctness"
            if may_earn_label or (self._policy.review.suggest_unverified and not needs_timing):
                with self._as_a_step():
                    self._edit_for(finding, feedback, may_earn_label, needs_timing)

    def _edit_for(
        self, finding: Finding, feedback: Feedback, may_earn_label: bool, needs_timing: bool
    ) -> None:
        self._progress(f"An edit for {self.unit.title}")
        check = EditCheck(feedback, self._briefing.probe(self.unit), needs_timing)
        repair = self._new_repair(check.objection)
        repair.follow_feedback(feedback)
        self._note(repair.shortfall)
        if may_earn_label and (best := repair.best):
            finding = replace(finding, verdict=best.verdict).offering(best.fix)
            self.finding = finding.with_remark(str(check.timings[best.fix])) if needs_timing else finding
        elif self._policy.review.suggest_unverified and not needs_timing:
            unrefuted = (
                e for e in repair.tried if e.verdict.label != "rejected" and not check.objection(e.fix)
            )
            if candidate := repair.best or next(unrefuted, None):
                self.finding = finding.offering(candidate.fix)

    def _new_repair(self, objection: Callable[[Fix], str | None]) -> Repair:
        means, sampling = self._briefing.means, self._policy.sampling
        return Repair(
            self.caller,
            self._subject,
            means.verifier,
            sampling,
            means.progress,
            objection,
            lambda: self._briefing.probe(self.unit),
        )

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
            self.caller.trace.found_after = self._briefing.means.deadline.elapsed
        self.is_finished = True

    @contextmanager
    def _keeping_the_best(self) -> Iterator[None]:
        try:
            yield
        finally:
            if best := self._repair.best:
                self.finding = self._proven(best)

    def _choose_feedback(self, bar: float) -> tuple[Feedback, float] | None:
        """Saying nothing is a candidate too, and its score is the bar."""
        guide = self._subject.guide
        if not guide.kinds:
            return None
        sampled = critic.criticise(self.caller, self._subject, self._policy.sampling.critics)
        self._note(sampled.shortfall("critic"))
        wanted = dict.fromkeys(each for each in sampled.usable if each and each.preference in guide.kinds)
        scores = selector.score(self.caller, self._subject, list(wanted))
        self._note(scores.shortfall("selector"))
        weighed = [(each, guide.weighed(each.preference, score)) for each, score in scores.usable]
        best = max((pair for pair in weighed if pair[1] >= bar), key=self._merit, default=None)
        self.caller.trace.feedback += [
            Scored(each.text, score, bool(best and each is best[0])) for each, score in scores.usable
        ]
        return best

    def _merit(self, weighed: tuple[Feedback, float]) -> float:
        """Where a test fails, the feedback is for the editor, and the team's taste has no say."""
        feedback, score = weighed
        if self.suspicion:
            return score
        return score * (1 - self._briefing.filter.rejection(feedback.text, feedback.preference))

    def _proven(self, candidate: Candidate) -> Finding:
        unit, line = self.unit, self.unit.changed[0]
        finding = Finding(unit.source, unit.name, line, line, "correctness", "high", 1.0, candidate.verdict)
        return finding.offering(candidate.fix)

    def _explain(self) -> None:
        """The fix stands without an explanation, so one that is late, lost or doubted is left out."""
        finding, bar = self.finding, self._bar
        if finding is None or finding.fix is None or bar is None:
            return
        patch = show_patch(finding.fix)
        with suppress(ModelError, OutOfTime):
            if text := critic.explain(self.caller, self._subject, patch):
                lines = (
                    min(max(line, self.unit.start), self.unit.end)
                    for line in (finding.start_line, finding.end_line)
                )
                claim = Feedback(next(lines), next(lines), finding.severity, finding.preference, text)
                for _, confidence in selector.score(self.caller, self._subject, [claim], patch).usable:
                    self.caller.trace.feedback.append(Scored(text, confidence, confidence >= bar))
                    explanation = with_file_lines(text, self.unit) if confidence >= bar else ""
                    self.finding = replace(finding, explanation=explanation)

    def _give_opinion(self, feedback: Feedback, confidence: float) -> None:
        self.opinion = Finding(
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
        self.finding = None if claims_speed(self.opinion, self._subject.guide.language) else self.opinion

    def _note(self, shortfall: str | None) -> None:
        if shortfall:
            self.shortfalls.append(shortfall)
