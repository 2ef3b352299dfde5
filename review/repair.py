"""The search for a fix to one unit: each source of edits in turn, until the tests back one."""

from collections.abc import Iterable
from dataclasses import dataclass

from review.change.fix import FileEdit, Fix
from review.change.patch import show_patch, write_patch
from review.policy import SamplingPolicy
from review.progress import Progress
from review.stack.caller import Caller
from review.stack.editor import FailedAttempt, write_edits
from review.stack.prompts import Subject
from review.stack.replies import Feedback, LineEdit, Sampled
from review.stack.resampler import Place, resample, swaps, unlikely_places
from review.suspects import Suspicion
from review.trace import Attempt
from review.verify.evidence import Verdict
from review.verify.verifier import Verifier

QUICK_SUITE_SECONDS = 10


@dataclass(frozen=True)
class Candidate:
    fix: Fix
    verdict: Verdict


class Repair:
    def __init__(
        self,
        caller: Caller,
        subject: Subject,
        verifier: Verifier,
        sampling: SamplingPolicy,
        progress: Progress,
    ) -> None:
        self._caller, self._subject, self._verifier = caller, subject, verifier
        self._sampling, self._progress = sampling, progress
        self._tried: dict[Fix, Candidate] = {}
        self._written = Sampled[LineEdit]([], [])

    @property
    def tried(self) -> list[Candidate]:
        return list(self._tried.values())

    @property
    def best(self) -> Candidate | None:
        """Of those that the tests back, the first that mends the most."""
        backed = [each for each in self.tried if each.verdict.backs_fix]
        return max(
            backed,
            key=lambda each: len(each.verdict.checks.fixed if each.verdict.checks else ()),
            default=None,
        )

    @property
    def shortfall(self) -> str | None:
        return None if self.best else self._written.shortfall("editor")

    def try_swaps(self, suspicion: Suspicion) -> bool:
        """Worth doing before any feedback only where a test run costs less than the model's prose."""
        if not self._sampling.swaps_first or suspicion.comparison.head.seconds > QUICK_SUITE_SECONDS:
            return False
        self._progress("  editor: swapping the least likely tokens")
        edits = swaps(self._places(suspicion))[: self._sampling.swaps_first]
        return self._test(edits, "resampling", None, suspicion.failures)

    def mend_failure(self, suspicion: Suspicion, feedback: Feedback | None) -> None:
        aim = suspicion.failures.keys()
        if self._test(self._write(feedback), "editor", feedback, aim):
            return
        self._progress("  editor: resampling the least likely lines")
        if self._test(resample(self._caller, self._places(suspicion)), "resampling", None, aim):
            return
        for _ in range(self._sampling.retries):
            # The feedback has had its chance, and may be what misleads the editor.
            if self._test(self._write(None, self._last_failure()), "retry", None, aim):
                return

    def follow_feedback(self, feedback: Feedback) -> None:
        self._test(self._write(feedback), "editor", feedback, ())

    def insist_on(self, feedback: Feedback, hoped_for: Iterable[str]) -> None:
        """For a person's feedback, which a retry keeps. An edit that also mends `hoped_for` is preferred."""
        for _ in range(1 + self._sampling.retries):
            self._test(self._write(feedback, self._last_failure()), "editor", feedback, (), hoped_for)
            if self.best:
                return

    def try_edit(self, edit: LineEdit, aim: Iterable[str]) -> bool:
        return self._test([edit], "offered", None, aim)

    def _write(self, feedback: Feedback | None, failed: FailedAttempt | None = None) -> list[LineEdit]:
        self._progress(f"  editor: writing {self._sampling.edits} edits")
        sampled = write_edits(self._caller, self._subject, feedback, self._sampling.edits, failed)
        self._written.usable.extend(sampled.usable)
        self._written.faults.extend(sampled.faults)
        return sorted(sampled.usable, key=lambda edit: len(edit.lines))

    def _places(self, suspicion: Suspicion) -> list[Place]:
        changed = set(self._subject.unit.changed)
        lines = changed & suspicion.lines or suspicion.lines or changed
        return unlikely_places(self._caller, self._subject, lines, self._sampling.unlikely_places)

    def _test(
        self,
        edits: Iterable[LineEdit],
        origin: str,
        feedback: Feedback | None,
        aim: Iterable[str],
        hoped_for: Iterable[str] = (),
    ) -> bool:
        """Whether an edit does all that was aimed at. The rest then go untested."""
        aim = set(aim)
        for fix in filter(None, map(self._as_fix, edits)):
            if (fix := self._verifier.formatted(fix)) in self._tried:
                continue
            verdict = self._verifier.verify(fix, aim)
            self._tried[fix] = Candidate(fix, verdict)
            self._caller.trace.attempts.append(
                Attempt(
                    origin,
                    feedback.text if feedback else None,
                    write_patch(fix),
                    verdict.label,
                    verdict.reason,
                    verdict.checks,
                )
            )
            if (
                verdict.backs_fix
                and verdict.checks
                and aim.union(hoped_for).isdisjoint(verdict.checks.failing)
            ):
                self._progress(f"  tests: edit {len(self._tried)} is {verdict.label}")
                return True
        return False

    def _as_fix(self, edit: LineEdit) -> Fix | None:
        source = self._subject.unit.source
        try:
            after = source.replaced(edit.start, edit.end, edit.lines)
        except UnicodeEncodeError:
            return None  # the file's encoding has no such character
        return Fix(self._verifier.tree, (FileEdit(source.path, source.content, after),))

    def _last_failure(self) -> FailedAttempt | None:
        ran = [each for each in self.tried if each.verdict.output and not each.verdict.backs_fix]
        return FailedAttempt(show_patch(ran[-1].fix), ran[-1].verdict.output) if ran else None
