"""The search for a fix to one unit: each source of edits in turn, until the tests back one."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from review.change.fix import Fix, combine
from review.change.patch import show_patch
from review.change.units import Unit
from review.policy import SamplingPolicy
from review.probes.comparing import alike_on_written_calls, most_agreed
from review.probes.mutants import guesses
from review.probes.probe import ProbedFunction
from review.progress import Progress
from review.stack.caller import Caller
from review.stack.editor import FailedAttempt, trace_attempt, write_edits, write_edits_across
from review.stack.prompts import Subject
from review.stack.replies import Feedback, LineEdit, Sampled
from review.stack.resampler import Place, likeliest_first, resample, swaps, unlikely_places
from review.suspects import Suspicion, mends_whole_tests
from review.verify.evidence import Evidence, Verdict, judge
from review.verify.verifier import Verifier

# A run of the failing tests must be this quick for guesses to cost less than the model's prose.
SECONDS_FOR_SWAPS = 10
SECONDS_FOR_GUESSES = 3
_MAX_RIVALS_VERIFIED = 3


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
        objection: Callable[[Fix], str | None] = lambda fix: None,  # to a fix that the tests back
        probe: Callable[[], ProbedFunction | None] = lambda: None,
    ) -> None:
        self._caller, self._subject, self._verifier = caller, subject, verifier
        self._sampling, self._progress = sampling, progress
        self._objection, self._probe = objection, probe
        self._tried: dict[Fix, Candidate] = {}
        self._written = Sampled[LineEdit]([], [])
        self._unlikely: list[Place] | None = None
        self._preferred: Fix | None = None
        self._last_written: list[Fix] = []

    @property
    def tried(self) -> list[Candidate]:
        return list(self._tried.values())

    @property
    def best(self) -> Candidate | None:
        """Of those that the tests back: the one that mends the most, is most agreed with, and is smallest."""

        def merit(each: Candidate) -> tuple[int, bool, int]:
            mended = len(each.verdict.checks.fixed) if each.verdict.checks else 0
            return mended, each.fix == self._preferred, -each.fix.size

        backed = [each for each in self.tried if each.verdict.backs_fix and mends_whole_tests(each.verdict)]
        return max(backed, key=merit, default=None)

    @property
    def shortfall(self) -> str | None:
        return None if self.best else self._written.shortfall("editor")

    def try_swaps(self, suspicion: Suspicion) -> bool:
        """Edits that take one forward pass and no sampling."""
        if not self._sampling.swaps_first or suspicion.seconds > SECONDS_FOR_SWAPS:
            return False
        self._progress("  editor: swapping the least likely tokens")
        edits = swaps(self._places(suspicion))
        return self._try(edits[: self._sampling.swaps_first], "resampling", suspicion, spare=edits)

    def try_guesses(self, suspicion: Suspicion) -> bool:
        """Before any feedback only where tests are quick and the model's probabilities can lead."""
        is_cheap = self._sampling.swaps_first and suspicion.seconds <= SECONDS_FOR_GUESSES
        return bool(is_cheap and self._places(suspicion)) and self._guess(suspicion)

    def mend_failure(self, suspicion: Suspicion, feedback: Feedback | None) -> None:
        if self._try(self._write(feedback), "editor", suspicion, feedback) or self._guess(suspicion):
            return
        for _ in range(self._sampling.retries):
            # The feedback has had its chance, and may be what misleads the editor.
            if self._try(self._write(None, self._last_failure()), "retry", suspicion):
                return

    def mend_across(self, suspicion: Suspicion, others: Sequence[Unit]) -> None:
        self._progress(f"  editor: writing {self._sampling.edits} edits across {len(others) + 1} places")
        fixes = []
        for edits in write_edits_across(self._caller, self._subject, others, self._sampling.edits).usable:
            with suppress(UnicodeEncodeError):
                parts = [edit.as_fix(self._verifier.tree, unit.source) for unit, edit in edits]
                changes = [part for part in parts if part.edits[0].replacements]
                fixes.append(combine(changes) if changes else None)
        self._test(sorted(filter(None, fixes), key=lambda fix: fix.size), "across", None, suspicion.failures)

    def follow_feedback(self, feedback: Feedback) -> None:
        self._test(self._fixes(self._write(feedback)), "editor", feedback, ())

    def insist_on(self, feedback: Feedback, hoped_for: Iterable[str]) -> None:
        """For a person's feedback, which a retry keeps. An edit that also mends `hoped_for` is preferred."""
        for _ in range(1 + self._sampling.retries):
            self._test(
                self._fixes(self._write(feedback, self._last_failure())), "editor", feedback, (), hoped_for
            )
            if self.best:
                return

    def try_edit(self, edit: LineEdit, aim: Iterable[str]) -> bool:
        return self._test(self._fixes([edit]), "offered", None, aim)

    def try_resampling(self, suspicion: Suspicion) -> bool:
        self._progress("  editor: resampling the least likely lines")
        return self._try(resample(self._caller, self._places(suspicion)), "resampling", suspicion)

    def try_mutations(self, suspicion: Suspicion) -> bool:
        self._places(suspicion)  # the model's doubts put them in order
        return self._try(self._mutations(suspicion), "mutation", suspicion)

    def _guess(self, suspicion: Suspicion) -> bool:
        return self.try_resampling(suspicion) or self.try_mutations(suspicion)

    def _write(self, feedback: Feedback | None, failed: FailedAttempt | None = None) -> list[LineEdit]:
        self._progress(f"  editor: writing {self._sampling.edits} edits")
        sampled = write_edits(self._caller, self._subject, feedback, self._sampling.edits, failed)
        self._written.usable.extend(sampled.usable)
        self._written.faults.extend(sampled.faults)
        edits = sorted(sampled.usable, key=lambda edit: sum(fix.size for fix in self._fixes([edit])))
        self._last_written = [self._verifier.formatted(fix) for fix in self._fixes(edits)]
        return edits

    def _suspect_lines(self, suspicion: Suspicion) -> set[int]:
        changed = set(self._subject.unit.changed)
        return changed & suspicion.lines or set(suspicion.lines) or changed

    def _places(self, suspicion: Suspicion) -> list[Place]:
        if self._unlikely is None and self._sampling.unlikely_places:
            self._unlikely = unlikely_places(self._caller, self._subject, self._suspect_lines(suspicion))
        return (self._unlikely or [])[: self._sampling.unlikely_places]

    def _mutations(self, suspicion: Suspicion) -> list[LineEdit]:
        unit, affordable = (
            self._subject.unit,
            int(self._sampling.mutations * min(1, SECONDS_FOR_SWAPS / max(suspicion.seconds, 1))),
        )
        mutants = (
            guesses(unit.source, self._suspect_lines(suspicion), unit.start, unit.end) if affordable else []
        )
        return likeliest_first(mutants, self._unlikely or [], self._subject.focus)[:affordable]

    def _try(
        self,
        edits: Sequence[LineEdit],
        origin: str,
        suspicion: Suspicion,
        feedback: Feedback | None = None,
        spare: Sequence[LineEdit] = (),
    ) -> bool:
        """As `_test`. The first fix that passes may only fit the tests, so its rivals get a hearing."""
        if not self._test(self._fixes(edits), origin, feedback, suspicion.failures):
            return False
        first, probe = self.best, self._probe() if self._sampling.rivals else None
        if first is None or probe is None:
            return True
        origins = dict.fromkeys(self._fixes([*edits, *spare]), origin)
        origins |= {fix: "mutation" for fix in self._fixes(self._mutations(suspicion)) if fix not in origins}
        untried = [fix for fix in origins if fix not in self._tried and fix.size][: self._sampling.rivals]
        for rival in alike_on_written_calls(probe, first.fix, untried)[:_MAX_RIVALS_VERIFIED]:
            self._test(
                [rival], origins[rival], feedback if origins[rival] == origin else None, suspicion.failures
            )
        passing = [each.fix for each in self.tried if _achieves(each.verdict, suspicion.failures)]
        self._preferred = most_agreed(probe, passing) if len(passing) > 1 else None
        return True

    def _test(
        self,
        fixes: Iterable[Fix],
        origin: str,
        feedback: Feedback | None,
        aim: Iterable[str],
        hoped_for: Iterable[str] = (),
    ) -> bool:
        """Whether an edit does all that was aimed at. The rest then go untested."""
        aim = set(aim)
        for fix in fixes:
            if fix in self._tried or (fix := self._verifier.formatted(fix)) in self._tried:
                continue
            verdict = self._verifier.verify(fix, aim)
            if verdict.backs_fix and (objection := self._objection(fix)):
                verdict = judge(Evidence(refusal=objection))
            self._tried[fix] = Candidate(fix, verdict)
            trace_attempt(self._caller.trace, self._subject, feedback, origin, fix, verdict)
            if _achieves(verdict, aim.union(hoped_for)):
                self._progress(f"  tests: edit {len(self._tried)} is {verdict.label}")
                return True
        return False

    def _fixes(self, edits: Iterable[LineEdit]) -> list[Fix]:
        fixes = []
        for edit in edits:
            with suppress(UnicodeEncodeError):  # the file's encoding has no such character
                fixes.append(edit.as_fix(self._verifier.tree, self._subject.unit.source))
        return fixes

    def _last_failure(self) -> FailedAttempt | None:
        """The editor learns most from an attempt of its own."""
        ran = [each for each in self.tried if each.verdict.output and not each.verdict.backs_fix]
        last = next(reversed([each for each in ran if each.fix in self._last_written] or ran), None)
        return FailedAttempt(show_patch(last.fix), last.verdict.output) if last else None


def _achieves(verdict: Verdict, aim: Iterable[str]) -> bool:
    return verdict.backs_fix and verdict.checks is not None and set(aim).isdisjoint(verdict.checks.failing)
