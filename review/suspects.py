"""Running the tests before any fix, and tying each failure to the units that may cause it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from review.change.units import Unit
from review.errors import SandboxError
from review.verify.baseline import Baseline
from review.verify.evidence import Comparison, Evidence, Verdict, judge, list_tests
from review.verify.protected import protected_as
from review.verify.results import CheckRun, Lines
from review.verify.toolchains.project import SetupError
from review.verify.verifier import NO_TESTS, Verifier

MAX_TRACED_TESTS = 50


@dataclass(frozen=True)
class Suspicion:
    failures: Mapping[str, str]  # each failing test, with what it printed
    lines: frozenset[int]  # the unit's lines that those tests reach; empty where that is unknown
    comparison: Comparison

    @property
    def first_failure(self) -> str:
        return next(f"{test}\n{output}" for test, output in self.failures.items())

    def without(self, mended: Collection[str]) -> "Suspicion | None":
        left = {test: output for test, output in self.failures.items() if test not in mended}
        return replace(self, failures=left) if left else None

    def as_verdict(self, sandbox: str | None) -> Verdict:
        """What these failures show by themselves, with no fix."""
        head = self.comparison.head
        outcomes = {
            t: outcome for t, outcome in head.outcomes.items() if outcome != "failed" or t in self.failures
        }
        return judge(
            Evidence((replace(self.comparison, head=replace(head, outcomes=outcomes)),), sandbox=sandbox)
        )


@dataclass
class Survey:
    suspicions: dict[Unit, Suspicion] = field(default_factory=dict)
    testable: set[Unit] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def failures_in(self, unit: Unit) -> Collection[str]:
        return self.suspicions[unit].failures.keys() if unit in self.suspicions else ()

    def settle_on(self, examined: Unit) -> None:
        """Failures that an earlier review examined there cast no suspicion on units that they never reach."""
        for unit, suspicion in list(self.suspicions.items()):
            if unit != examined and not suspicion.lines:
                del self.suspicions[unit]
                if left := suspicion.without(self.failures_in(examined)):
                    self.suspicions[unit] = left

    def most_suspect_first(self, units: Sequence[Unit]) -> list[Unit]:
        def rank(unit: Unit) -> tuple[bool, bool, bool, int]:
            suspicion = self.suspicions.get(unit)
            is_reached, count = (bool(suspicion.lines), len(suspicion.failures)) if suspicion else (False, 0)
            return protected_as(unit.path) is not None, suspicion is None, not is_reached, -count

        return sorted(units, key=rank)


def survey_tests(verifier: Verifier, units: Sequence[Unit]) -> Survey:
    survey = Survey()
    by_baseline: dict[Baseline, list[Unit]] = defaultdict(list)
    for unit in units:
        try:
            for baseline in verifier.baselines_for(unit.path):
                by_baseline[baseline].append(unit)
        except (SetupError, SandboxError) as error:
            survey.problems.append(f"no test was run: {error}")
    for baseline, covered in by_baseline.items():
        head = baseline.head
        (survey.problems if head.problem else survey.notes).append(describe_run(head))
        if head.outcomes and not head.problem:
            survey.testable.update(covered)
            survey.suspicions |= _attribute(baseline, covered)
            if flaky := baseline.without_fix.flaky:
                survey.notes.append(f"flaky, so proving nothing: {list_tests(flaky)}")
    if not by_baseline and not survey.problems:
        survey.notes.append(NO_TESTS)
    return survey


def describe_run(run: CheckRun) -> str:
    if run.problem or not run.outcomes:
        return f"`{run.command}` {run.problem or 'ran no tests'}"
    if run.exit_code_only:
        result = f"exit code {run.exit_code}"
    else:
        result = f"{len(run.having('passed'))} passed, {len(run.having('failed'))} failed"
    cause = f" ({run.load_error})" if run.load_error else ""
    return f"`{run.command}` with no fix applied: {result}{cause}"


def _attribute(baseline: Baseline, units: Sequence[Unit]) -> dict[Unit, Suspicion]:
    comparison = baseline.without_fix
    head, broken = comparison.head, comparison.broken_by_change
    failing = [*broken, *sorted(head.having("failed") - comparison.flaky - set(broken))]
    if not failing:
        return {}
    sources = [unit for unit in units if not protected_as(unit.path)] or list(units)
    reached = baseline.lines_reached_by(failing[:MAX_TRACED_TESTS], {unit.path for unit in sources})
    lines = {unit: {test: _within(unit, reached.get(test, {})) for test in failing} for unit in sources}
    placed = {test for by_test in lines.values() for test, inside in by_test.items() if inside}
    # A failure that the base has too, and that runs none of the changed code, is not this change's.
    unplaced = set(broken if reached else failing) - placed
    suspicions = {}
    for unit, by_test in lines.items():
        # A constant or a class attribute is read by tests without any of its lines running.
        suspected = placed.intersection(broken) if not unit.is_function else set()
        tests = [test for test in failing if by_test[test] or test in unplaced or test in suspected]
        if tests:
            failures = {test: head.messages.get(test, "") for test in tests}
            suspicions[unit] = Suspicion(failures, frozenset().union(*by_test.values()), comparison)
    return suspicions


def _within(unit: Unit, reached: Lines) -> frozenset[int]:
    # A window's margin, or a class's methods, belong to other units.
    own = range(unit.start, unit.end + 1) if unit.is_function else unit.changed
    return frozenset(own).intersection(reached.get(unit.path, ()))
