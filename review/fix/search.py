"""The one search for a fix: each proposer in turn, until the tests back an edit that does it all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from review.change.fix import FileEdit, Fix
from review.change.patch import show_patch
from review.change.source import Source
from review.common.errors import PromptRefused
from review.context.review_context import ReviewContext
from review.fix.objections import objection_to
from review.fix.recording import as_attempt, trace_attempt
from review.fix.request import FixRequest
from review.prompts.unit.editor import FailedAttempt
from review.prompts.unit.replies import Feedback, LineEdit, Sampled
from review.result.fix_result import Candidate
from review.result.trace import UnitTrace
from review.verify.evidence import Evidence, Verdict, judge
from review.verify.failures.failure import fixes_whole_tests

Reply = TypeVar("Reply")


@dataclass(frozen=True)
class Proposal:
    fix: Fix
    origin: str  # names the proposer in the trace
    comment: Feedback | None = None  # the one that it follows
    regression_test: Source | None = None  # kept only if it fails on head and passes with the fix
    # New files of tests that are a part of what was asked. It is called once the fix alone is backed.
    write_tests: Callable[[Fix], Sequence[Fix]] | None = None


# It yields nothing for a request that it does not serve. Each proposal is tested before it is resumed.
Proposer = Callable[["FixSearch"], Iterable[Proposal]]


class FixSearch:
    def __init__(self, request: FixRequest, context: ReviewContext, trace: UnitTrace) -> None:
        self.request, self.context, self.trace = request, context, trace
        self.client = context.client(trace.exchanges)
        self.subject = context.subject(request.unit, request.failures)
        if request.is_for_small_model and (seen := request.reproduction):
            self.subject = replace(self.subject, failure=f"{seen.script}{seen.on_head}")
        self.attempts: list[Candidate] = []
        self.latest: Candidate | None = None  # what came of the last proposal
        self.notes: list[str] = []
        self.model_problems: list[str] = []  # why the model's silence cannot be read as "there is no fix"
        self.replies = Sampled[object]([], [])  # the editor's
        self._origins: dict[Fix, str] = {}

    def run(self, proposers: Sequence[Proposer]) -> Iterator[Candidate]:
        """Yields each edit that the tests back and that is better than the last."""
        best, rivals_left = None, self.context.policy.sampling.rivals
        for candidate in self._candidates(proposers):
            rivals_left -= best is not None
            is_backed = candidate.verdict.backs_fix and fixes_whole_tests(candidate.verdict)
            if is_backed and (best is None or _merit(candidate) > _merit(best)):
                self.context.progress(f"  tests: edit {len(self.attempts)} is {candidate.verdict.label}")
                yield (best := candidate)
            if best and (rivals_left <= 0 or self._does_everything(best.verdict)):
                return
        if best is None:
            self.model_problems += filter(None, [self.replies.shortfall("editor")])
            if self.model_problems:
                self.client.forget()

    @property
    def why_none(self) -> str:
        """For a search that found no fix."""
        if not self.attempts:
            return next(iter(self.model_problems), "the editor wrote no edit")
        if len(self.attempts) == 1:
            return "the tests do not back the one edit that was written"
        return f"the tests back none of {len(self.attempts)} edits"

    def usable(self, sampled: Sampled[Reply]) -> list[Reply]:
        """It keeps count of the editor's replies that are not."""
        self.replies.usable.extend(sampled.usable)
        self.replies.faults.extend(sampled.faults)
        return sampled.usable

    def as_fixes(self, edits: Iterable[LineEdit]) -> list[Fix]:
        """Of the request's first unit."""
        fixes = []
        for edit in edits:
            with suppress(UnicodeEncodeError):  # the file's encoding has no such character
                fixes.append(edit.as_fix(self.context.verifier.tree, self.request.unit.source))
        return fixes

    def last_failure(self, *origins: str) -> FailedAttempt | None:
        """Of these proposers if there is one, as the editor learns most from an attempt of its own."""
        ran = [each for each in self.attempts if each.verdict.output and not each.verdict.backs_fix]
        last = next(reversed([each for each in ran if self._origins.get(each.fix) in origins] or ran), None)
        return FailedAttempt(show_patch(last.fix), last.verdict.output) if last else None

    def _candidates(self, proposers: Sequence[Proposer]) -> Iterator[Candidate]:
        verifier, tested = self.context.verifier, dict[Fix, Candidate | None]()
        for propose in proposers:
            try:
                for proposal in propose(self):
                    fix = proposal.fix
                    if fix not in tested and fix.edits:
                        fix = verifier.formatted(fix)
                    if fix in tested and fix.edits:
                        self.latest = tested[fix]
                        continue
                    for candidate in self._test(fix, proposal):
                        self._record(candidate, proposal)
                        yield candidate
                    tested[fix] = tested[proposal.fix] = self.latest
            except PromptRefused as refusal:
                self.model_problems.append(str(refusal))

    def _test(self, fix: Fix, proposal: Proposal) -> Iterator[Candidate]:
        """The fix may have no edits, where only tests were asked for."""
        verifier, request, verdict = self.context.verifier, self.request, None
        if fix.edits or not proposal.write_tests:
            verdict = verifier.verify(fix, request.must_pass, list(filter(None, [request.reproduction])))
            if verdict.backs_fix and (objection := objection_to(fix, request, self.context)):
                verdict = judge(Evidence(refusal=objection))
        may_add_tests = verdict is None or verdict.backs_fix
        added = proposal.write_tests(fix) if proposal.write_tests and may_add_tests else ()
        for tests in added:
            yield Candidate(*verifier.verify_with_tests(fix, verdict, tests))
        if verdict and not added:
            yield Candidate(
                fix, verdict, self._confirmed(proposal.regression_test, fix) if may_add_tests else None
            )

    def _confirmed(self, test: Source | None, fix: Fix) -> Source | None:
        if test is None:
            return None
        new_file = Fix(fix.tree, (FileEdit(test.path, None, test.content),))
        shown = self.context.verifier.regression_test(fix, new_file)
        return Source(test.path, shown.edits[0].after or b"") if shown else None

    def _record(self, candidate: Candidate, proposal: Proposal) -> None:
        fix, verdict, request = candidate.fix, candidate.verdict, self.request
        self.attempts.append(candidate)
        self.latest = candidate
        self._origins[fix] = proposal.origin
        if not (request.instruction or request.reproduction):
            trace_attempt(self.trace, self.subject, proposal.comment, proposal.origin, fix, verdict)
            return
        # With no `reply`, as the editor's prompt about one unit shows neither an instruction nor a probe.
        goal = request.instruction or (request.comment.text if request.comment else None)
        self.trace.attempts.append(as_attempt(proposal.origin, goal, fix, verdict))

    def _does_everything(self, verdict: Verdict) -> bool:
        wanted = self.request.failures.outputs.keys() if self.request.failures else set[str]()
        return verdict.checks is None or wanted.isdisjoint(verdict.checks.failing)


def _merit(candidate: Candidate) -> tuple[int, int]:
    """The one that fixes the most tests, and then the smallest."""
    checks = candidate.verdict.checks
    return len(checks.fixed) if checks else 0, -candidate.fix.size
