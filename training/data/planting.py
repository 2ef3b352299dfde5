"""One-token bugs in a project's own functions, which its tests notice."""

from collections import Counter, deque
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from review.change.mutants import slips
from review.change.source import Source
from review.change.syntax import breaks_syntax, prose_lines
from review.change.units import Unit
from review.common.progress import Progress
from review.runners.calls import EVERYONE, CallMap
from review.toolchains.project import SetupError
from review.verify.baseline import Baseline, Selection
from review.verify.selection.affected import AffectedTests
from review.verify.verifier import Verifier
from training.context import LeftOut

_TRIES = 3  # mutations of one function
_TESTS = 12  # that each mutation meets


@dataclass(frozen=True)
class FailingTest:
    name: str
    output: str
    baseline: Baseline
    run_with: Selection

    def fails_on(self, source: Source) -> bool:
        files = {source.path: source.content}
        run = self.baseline.suite.run(files, self.run_with, timeout=self.baseline.patience)
        return not run.problem and self.name in run.having("failed")


@dataclass(frozen=True)
class PlantedBug:
    faulty: Unit
    sound: Unit
    test: FailingTest


@dataclass
class Planter:
    verifier: Verifier
    progress: Progress
    seed: int = 0
    left_out: Counter[str] = field(default_factory=Counter[str])
    _call_maps: dict[Baseline, CallMap | None] = field(default_factory=dict, init=False)

    def bugs_in(self, functions: Sequence[Unit]) -> Generator[PlantedBug, None, None]:
        """One of each function, before a second of any."""
        pending, untestable = deque(map(self._bugs_of, functions)), set[str]()
        with self.verifier.warm.allowed():
            while pending:
                self.verifier.deadline.check()
                try:
                    if bug := next(own := pending.popleft(), None):
                        pending.append(own)
                        yield bug
                except LeftOut as reason:
                    self.left_out[str(reason)] += 1
                except SetupError as error:
                    untestable.add(str(error))
        for cause in untestable:
            self.progress(f"Some tests could not run: {cause}")

    def _bugs_of(self, sound: Unit) -> Iterator[PlantedBug]:
        if not (mutations := mutations_of(sound, self.seed)):
            raise LeftOut("a function with nothing to mutate")
        baseline = next(iter(self.verifier.baselines_for(sound.path)), None)
        if baseline is None or baseline.head.problem or not baseline.head.having("passed"):
            raise LeftOut("a function with no passing test")
        only, is_noticed = self._tests_for(sound, baseline), False
        # A test that needs its neighbours fails without them, whatever the code.
        passing = (baseline.suite.run(only=only) if only else baseline.head).having("passed")
        for source in mutations:
            run = baseline.suite.run({sound.path: source.content}, only, timeout=baseline.patience)
            broken = run.having("failed") & passing & {*run.messages}
            if not broken or run.problem or run.unloaded:
                continue
            name = min(broken)
            test = FailingTest(name, run.messages[name], baseline, only or baseline.select([name]))
            if test.fails_on(source):
                self.progress(f"A mutant of {sound.title}")
                is_noticed = True
                yield PlantedBug(replace(sound, source=source), sound, test)
        if not is_noticed:
            raise LeftOut("a function whose mutations no test noticed")

    def _tests_for(self, unit: Unit, baseline: Baseline) -> Selection:
        """A few of those that call it. One failure makes a bug, so a slow suite need not run whole."""
        if not baseline.suite.runner.can_select:
            return None
        name = unit.own_name
        if calls := self._call_map(baseline):
            # A test that starts a process may call anything, so it serves for a file that no other loads.
            is_loaded = any(each.startswith(f"{unit.path}::") for each in calls.calls)
            callers = calls.callers_of(f"{unit.path}::{name}") if is_loaded else calls.opaque_owners
            if not callers:
                raise LeftOut("a function that no test calls")
            if tests := sorted(callers - {EVERYONE}, key=lambda each: (name not in each, each)):
                return frozenset(tests[:_TESTS])
        nearest = AffectedTests(baseline.suite, self.verifier.files, None).nearest_to([unit.path], [name])
        return frozenset(nearest) or None

    def _call_map(self, baseline: Baseline) -> CallMap | None:
        if baseline.suite.is_python and baseline not in self._call_maps:
            self._call_maps[baseline] = (
                baseline.head.calls or replace(baseline.suite, calls="always").run().calls
            )
        return self._call_maps.get(baseline)


def mutations_of(unit: Unit, seed: int) -> list[Source]:
    found = slips(unit.source, set(unit.changed) - prose_lines(unit.source))
    drawn = Random(f"{seed} {unit.digest()}").sample(found, min(len(found), _TRIES))
    sources = (Source(unit.path, each.applied_to(unit.source)) for each in drawn)
    return [each for each in sources if not breaks_syntax(unit.source, each)]
