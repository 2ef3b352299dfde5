"""Training data from a repository itself: its bug fixes and its mutants. Its tests vouch for both."""

from collections import Counter
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from random import Random

from review.change.diff import diff_files
from review.change.git import Repository
from review.change.patch import fix_from_diff
from review.change.plan import plan_review
from review.change.revisions import Change, Head
from review.change.source import Source
from review.change.syntax import language_of, outline
from review.change.units import Unit, unit_around
from review.common.deadline import Deadline
from review.common.errors import OutOfTime
from review.common.progress import Progress
from review.context.guides import Guides
from review.detect.inputs.proposals import task_for
from review.policy import Policy
from review.toolchains.project import SetupError
from review.verify.guards.protected import protected_as
from review.verify.inputs.function import FunctionUnderTest, open_function
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from training.context import LeftOut
from training.data.history import bug_fixes, source_half, without
from training.data.mined_replies import MinedBug, MinedCall, replies_for
from training.data.planting import FailingTest, Planter, mutations_of
from training.data.preferences import Row, function_name, rows_of

_INPUTS = 24  # variations on the calls that its tests make


@dataclass
class Miner:
    repository: Repository
    head: Head
    policy: Policy
    sandbox_config: SandboxConfig
    deadline: Deadline
    progress: Progress
    seed: int = 0
    left_out: Counter[str] = field(default_factory=Counter[str])

    def rows(self, commits: int, mutants: int) -> Iterator[Row]:
        """In the formats of the feedback log's exports. It ends early, with what it has, at the deadline."""
        try:
            with closing(self._mutants()) as planted:
                for bug in chain(self._from_history(commits), islice(planted, mutants)):
                    function = function_name(bug.faulty.path, bug.faulty.name)
                    # One function's bugs stay on one side of the gate.
                    about = {"change": function, "function": function, "origin": bug.origin}
                    replies = list(replies_for(bug, self._guides.for_path(bug.faulty.path)))
                    for name in ("kto", "selector"):
                        yield from (row | about | {"format": name} for row in rows_of(name, replies))
        except OutOfTime:
            self.progress("The budget is spent")

    @cached_property
    def _guides(self) -> Guides:
        return Guides(Change(self.repository, self.head.tree, self.head), self.policy)

    def _from_history(self, count: int) -> Iterator[MinedBug]:
        for commit in islice(bug_fixes(self.repository), count if self.repository.commit("HEAD") else 0):
            self.deadline.check()
            try:
                yield self._fault_before(commit)
            except LeftOut as reason:
                self.left_out[str(reason)] += 1
            except SetupError:
                self.left_out["an old commit whose tests cannot be set up"] += 1

    def _fault_before(self, commit: str) -> MinedBug:
        repository, files = self.repository, source_half(self.repository, commit)
        fixed = repository.text("rev-parse", f"{commit}^{{tree}}")
        undone = without(repository, fixed, files)
        fix = fix_from_diff(repository, undone, diff_files(repository, undone, fixed, renames=False))
        if len(fix.edits) != 1 or not (
            fix.edits[0].before and fix.edits[0].after and fix.edits[0].replacements
        ):
            raise LeftOut("a fix that is not within one function")
        [edit] = fix.edits
        faulty = self._unit(Source(edit.path, edit.before or b""), *edit.span)
        after = Source(edit.path, edit.after or b"")
        if any(map(self._guides.exclusions.reason_for, (faulty.source, after))):
            raise LeftOut("a fix to an excluded file")
        if not faulty.is_function or faulty.over_limit(self.policy.limits):
            raise LeftOut("a fix that is not within one function")
        self.progress(f"Commit {commit[:10]}: {faulty.title}")
        verifier = self._verifier(undone)
        verdict = verifier.verify(fix)
        proven = set(verdict.checks.fixed if verdict.checks and verdict.label == "proven" else ())
        baseline = next((e for e in verifier.baselines_for(edit.path) if proven & {*e.head.messages}), None)
        if baseline is None:
            raise LeftOut("a fix that no test proves")
        test, end = (
            min(proven & {*baseline.head.messages}),
            faulty.end + len(after.lines) - len(faulty.source.lines),
        )
        sound = replace(faulty, source=after, end=end, changed=tuple(range(faulty.start, end + 1)))
        failing = FailingTest(test, baseline.head.messages[test], baseline, baseline.select([test]))
        calls = _calls(open_function(faulty, verifier, _INPUTS), {after.path: after.content}, {})
        return self._as_bug(faulty, sound, failing, f"commit {commit[:10]}", calls)

    def _mutants(self) -> Generator[MinedBug, None, None]:
        planter = Planter(self._verifier(self.head.tree), self.progress, self.seed, self.left_out)
        with closing(planter.bugs_in(self.functions())) as planted:
            for bug in planted:
                function = open_function(bug.sound, planter.verifier, _INPUTS)
                calls = _calls(function, {}, {bug.faulty.path: bug.faulty.source.content})
                yield self._as_bug(bug.faulty, bug.sound, bug.test, "mutant", calls)

    def _as_bug(
        self, faulty: Unit, sound: Unit, test: FailingTest, origin: str, calls: tuple[MinedCall, ...]
    ) -> MinedBug:
        misled = next(filter(test.fails_on, mutations_of(faulty, self.seed)), None)
        return MinedBug(faulty, sound, test.name, test.output, misled, origin, calls)

    def functions(self) -> list[Unit]:
        """Of the files that a review would read."""
        nothing = self.repository.text("hash-object", "-w", "-t", "tree", "--stdin")
        plan = plan_review(Change(self.repository, nothing, self.head), self.policy)
        sources = {u.source for u in plan.units if language_of(u.path) and not protected_as(u.path)}
        units = [
            self._unit(source, each.start, each.end)
            for source in sorted(sources, key=lambda each: each.path)
            for each in outline(source).definitions
            if each.is_function
        ]
        units = [e for e in dict.fromkeys(units) if e.is_function and not e.over_limit(self.policy.limits)]
        return Random(self.seed).sample(units, len(units))

    def _unit(self, source: Source, start: int, end: int) -> Unit:
        """As if all of it were new, or the prompt would point at the fault."""
        unit = unit_around(source, start, end, self.policy.limits.unit_lines)
        return replace(unit, changed=tuple(range(unit.start, unit.end + 1)))

    def _verifier(self, tree: str) -> Verifier:
        return Verifier(self.repository, tree, None, self.policy.tests, self.sandbox_config, self.deadline)


def _calls(
    function: FunctionUnderTest | None, sound: Mapping[str, bytes], faulty: Mapping[str, bytes]
) -> tuple[MinedCall, ...]:
    """Those to which the sound function gives a steady answer."""
    if function is None:
        return ()
    calls = function.inputs
    runs = (function.driver.run(calls, each) for each in (sound, sound, faulty))
    return tuple(
        MinedCall(function.show(call), task_for(call, function), first, with_bug)
        for call, first, again, with_bug in zip(calls, *runs, strict=True)
        if first.kind == again.kind == "value" and first.key == again.key and with_bug.kind != "unusable"
    )
