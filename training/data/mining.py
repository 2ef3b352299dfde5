"""Training data from a repository itself: its bug fixes and its mutants. Its tests vouch for both."""

from collections import Counter, deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, islice
from random import Random

from review.change.diff import diff_files
from review.change.git import Repository
from review.change.mutants import slips
from review.change.patch import fix_from_diff
from review.change.plan import plan_review
from review.change.revisions import Change, Head
from review.change.source import Source
from review.change.syntax import breaks_syntax, language_of, outline, prose_lines
from review.change.units import Unit, unit_around
from review.common.deadline import Deadline
from review.common.errors import OutOfTime
from review.common.progress import Progress
from review.context.guides import Guides
from review.detect.inputs.proposals import task_for
from review.policy import Policy
from review.runners.calls import EVERYONE, CallMap
from review.toolchains.project import SetupError
from review.verify.baseline import Baseline, Selection
from review.verify.guards.protected import protected_as
from review.verify.inputs.function import FunctionUnderTest, open_function
from review.verify.sandbox_config import SandboxConfig
from review.verify.selection.affected import AffectedTests
from review.verify.verifier import Verifier
from training.context import LeftOut
from training.data.history import bug_fixes, source_half, without
from training.data.mined_replies import MinedBug, MinedCall, replies_for
from training.data.preferences import Row, function_name, rows_of

_TRIES = 3  # mutations of one function
_TESTS = 12  # that each mutation meets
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
            with closing(self.mutants(self.functions())) as planted:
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
        misled = self._misled(faulty, baseline, test, baseline.select([test]))
        calls = _calls(open_function(faulty, verifier, _INPUTS), {after.path: after.content}, {})
        output = baseline.head.messages[test]
        return MinedBug(faulty, sound, test, output, misled, f"commit {commit[:10]}", calls)

    def mutants(self, functions: Sequence[Unit]) -> Generator[MinedBug, None, None]:
        """One of each function, before a second of any."""
        verifier, untestable = self._verifier(self.head.tree), set[str]()
        pending = deque(self._mutants_of(each, verifier) for each in functions)
        with verifier.warm.allowed():
            while pending:
                self.deadline.check()
                try:
                    yield next(own := pending.popleft())
                    pending.append(own)
                except StopIteration:
                    pass
                except LeftOut as reason:
                    self.left_out[str(reason)] += 1
                except SetupError as error:
                    untestable.add(str(error))
        for reason in untestable:
            self.progress(f"Some tests could not run: {reason}")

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

    def _mutants_of(self, sound: Unit, verifier: Verifier) -> Iterator[MinedBug]:
        if not (mutations := self._mutations(sound)):
            raise LeftOut("a function with nothing to mutate")
        baseline = next(iter(verifier.baselines_for(sound.path)), None)
        if baseline is None or baseline.head.problem or not baseline.head.having("passed"):
            raise LeftOut("a function with no passing test")
        only = _tests_for(sound, baseline, verifier)
        # A test that needs its neighbours fails without them, whatever the code.
        passing = (baseline.suite.run(only=only) if only else baseline.head).having("passed")
        open_sound, is_noticed = cache(partial(open_function, sound, verifier, _INPUTS)), False
        for source in mutations:
            files = {sound.path: source.content}
            run = baseline.suite.run(files, only, timeout=baseline.patience)
            broken = run.having("failed") & passing & {*run.messages}
            if not broken or run.problem or run.unloaded:
                continue
            test = min(broken)
            again = only or baseline.select([test])
            if _fails(baseline, source, test, again):
                self.progress(f"A mutant of {sound.title}")
                faulty, is_noticed = replace(sound, source=source), True
                misled, calls = self._misled(faulty, baseline, test, again), _calls(open_sound(), {}, files)
                yield MinedBug(faulty, sound, test, run.messages[test], misled, "mutant", calls)
        if not is_noticed:
            raise LeftOut("a function whose mutations no test noticed")

    def _misled(self, faulty: Unit, baseline: Baseline, test: str, only: Selection) -> Source | None:
        return next((each for each in self._mutations(faulty) if _fails(baseline, each, test, only)), None)

    def _mutations(self, unit: Unit) -> list[Source]:
        found = slips(unit.source, set(unit.changed) - prose_lines(unit.source))
        drawn = Random(f"{self.seed} {unit.digest()}").sample(found, min(len(found), _TRIES))
        sources = (Source(unit.path, each.applied_to(unit.source)) for each in drawn)
        return [each for each in sources if not breaks_syntax(unit.source, each)]

    def _unit(self, source: Source, start: int, end: int) -> Unit:
        """As if all of it were new, or the prompt would point at the fault."""
        unit = unit_around(source, start, end, self.policy.limits.unit_lines)
        return replace(unit, changed=tuple(range(unit.start, unit.end + 1)))

    def _verifier(self, tree: str) -> Verifier:
        return Verifier(self.repository, tree, None, self.policy.tests, self.sandbox_config, self.deadline)


def _tests_for(unit: Unit, baseline: Baseline, verifier: Verifier) -> Selection:
    """A few of those that call it. One failure makes a bug, so a slow suite need not run whole."""
    if not baseline.suite.runner.can_select:
        return None
    name = unit.name.rpartition(".")[2]
    if calls := _call_map(baseline):
        callers = calls.callers_of(f"{unit.path}::{name}") or calls.opaque_owners
        if not callers:
            raise LeftOut("a function that no test calls")
        if tests := sorted(callers - {EVERYONE}, key=lambda each: (name not in each, each)):
            return frozenset(tests[:_TESTS])
    nearest = AffectedTests(baseline.suite, verifier.files, None).nearest_to([unit.path], [name])
    return frozenset(nearest) or None


@lru_cache(maxsize=8)  # a repository's suites
def _call_map(baseline: Baseline) -> CallMap | None:
    if not baseline.suite.is_python:
        return None
    return baseline.head.calls or replace(baseline.suite, calls="always").run().calls


def _fails(baseline: Baseline, source: Source, test: str, only: Selection) -> bool:
    run = baseline.suite.run({source.path: source.content}, only, timeout=baseline.patience)
    return not run.problem and test in run.having("failed")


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
