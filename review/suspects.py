"""Running the tests before any fix, and tying each failure to the units that may cause it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from review.change.syntax import is_prose_file
from review.change.units import Unit
from review.errors import SandboxError
from review.localisation import focus_of, ochiai
from review.probes.documented import Examples
from review.sequences import shared_length
from review.verify.baseline import Baseline
from review.verify.evidence import Comparison, Evidence, Verdict, judge, list_tests
from review.verify.guards import is_protected
from review.verify.results import EXAMPLES, CheckRun, Lines
from review.verify.toolchains.project import SetupError
from review.verify.verifier import NO_TESTS, Verifier

MAX_TRACED_TESTS = 50
MAX_TRACED_NEIGHBOURS = 20  # passing tests, which clear the lines that they run
MAX_FILES_WITH_EXAMPLES = 100


@dataclass(frozen=True)
class Suspicion:
    failures: Mapping[str, str]  # each failing test, with what it printed
    lines: frozenset[int]  # the unit's lines that those tests reach; empty where that is unknown
    comparison: Comparison
    seconds: float = 0.0  # to try one edit on them
    focus: frozenset[int] = frozenset()  # the lines that they point to
    score: float = 0.0  # of the most suspect line
    examples: Comparison | None = None  # where documented examples fail beside the tests
    is_provable: bool = True  # not where an example fails and the tests cannot vouch for the rest

    @property
    def first_failure(self) -> str:
        return next(f"{test}\n{output}" for test, output in self.failures.items())

    def without(self, mended: Collection[str]) -> "Suspicion | None":
        left = {test: output for test, output in self.failures.items() if test not in mended}
        return replace(self, failures=left) if left else None

    def as_verdict(self, sandbox: str | None) -> Verdict:
        """What these failures show by themselves, with no fix."""
        both = filter(None, (self.comparison, self.examples))
        own = [each.without(each.head.having("failed") - self.failures.keys()) for each in both]
        return judge(
            Evidence(tuple(sorted(own, key=lambda each: not each.broken_by_change)), sandbox=sandbox)
        )

    @property
    def broken_by_change(self) -> frozenset[str]:
        both = filter(None, (self.comparison, self.examples))
        return frozenset(test for each in both for test in each.broken_by_change if test in self.failures)

    def joined(self, examples: "Suspicion") -> "Suspicion":
        return replace(
            self,
            failures={**self.failures, **examples.failures},
            lines=self.lines | examples.lines,
            focus=self.focus or examples.focus,
            examples=examples.comparison,
        )


def mends_whole_tests(verdict: Verdict) -> bool:
    """An edit that mends some of one test's cases, or of the examples, has only fitted itself to them."""
    for comparison in verdict.evidence.comparisons:
        failing = comparison.with_fix.having("failed") if comparison.with_fix else set()
        if comparison.head.command == EXAMPLES:
            if failing and [each for each in verdict.evidence.comparisons if each.fixed] == [comparison]:
                return False
        elif {test.partition("[")[0] for test in failing} & {t.partition("[")[0] for t in comparison.fixed}:
            return False
    return True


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
        def rank(unit: Unit) -> tuple[bool, bool, float, int]:
            suspicion = self.suspicions.get(unit)
            score, count = (suspicion.score, len(suspicion.failures)) if suspicion else (0, 0)
            return is_protected(unit), suspicion is None, -score, -count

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
        survey.notes += [f"In setting up the tests: {caveat}" for caveat in baseline.caveats]
        if head.outcomes and not head.problem:
            survey.testable.update(covered)
            survey.suspicions |= _attribute(baseline, covered)
            survey.notes += _not_the_changes(baseline.without_fix)
    if not by_baseline and not survey.problems:
        survey.notes.append(NO_TESTS)
    _survey_examples(verifier, units, survey)
    return survey


def _not_the_changes(comparison: Comparison) -> Iterator[str]:
    """A failure that draws no comment is still named."""
    if comparison.flaky:
        yield f"flaky, so proving nothing: {list_tests(comparison.flaky)}"
    if old := comparison.other_failures:
        base = comparison.base
        why = "on the base too" if base and not base.problem else "with no run of the base to compare"
        yield f"Failing {why}: {list_tests(old)}"


def _survey_examples(verifier: Verifier, units: Sequence[Unit], survey: Survey) -> None:
    by_path: dict[str, list[Unit]] = defaultdict(list)
    for unit in units:
        by_path[unit.path] += [unit] if unit.is_function else []
    passed = failed = 0
    for path, held in list(by_path.items())[:MAX_FILES_WITH_EXAMPLES]:
        examples = verifier.examples_for(path, {line for unit in held for line in unit.changed})
        if examples is None or examples.head.problem:
            continue
        everything = examples.without_fix
        stale = everything.head.having("failed") - set(everything.broken_by_change)
        comparison = everything.without(stale | examples.about_the_past)
        passed += len(comparison.head.having("passed"))
        failed += len(comparison.broken_by_change)
        for unit, suspicion in _attribute_examples(examples, comparison, held).items():
            earlier = survey.suspicions.get(unit)
            is_provable = unit in survey.testable or not verifier.baselines_for(path)
            survey.suspicions[unit] = (
                earlier.joined(suspicion) if earlier else replace(suspicion, is_provable=is_provable)
            )
    if passed or failed:
        survey.notes.append(f"Documented examples with no fix applied: {passed} passed, {failed} failed")


def _attribute_examples(
    examples: Examples, comparison: Comparison, units: Sequence[Unit]
) -> dict[Unit, Suspicion]:
    broken = comparison.broken_by_change
    reached = examples.lines_reached_by(broken, [units[0].path]) if broken else {}
    suspicions = {}
    for unit in units:
        mention = re.compile(rf"\b{re.escape(unit.name)}\(")
        tests = [
            test
            for test in broken
            if _within(unit, reached.get(test, {}))
            or (target := examples.target_of(test)).name == unit.name
            or (test not in reached and mention.search(target.code))
        ]
        if tests:
            suspicions[unit] = _suspicion(unit, tests, comparison, reached, comparison.head.seconds)
    return suspicions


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
    failing = [*broken, *comparison.other_failures]
    if not failing:
        return {}
    # Prose breaks only the tests that are written in it.
    causes = [
        u for u in units if not is_prose_file(u.path) or any(u.path in test for test in failing)
    ] or units
    sources = [unit for unit in causes if not is_protected(unit)] or list(causes)
    passing = sorted(head.having("passed"), key=lambda test: (-shared_length(test, failing[0]), test))
    traced = [*failing[:MAX_TRACED_TESTS], *passing[:MAX_TRACED_NEIGHBOURS]]
    reached = baseline.lines_reached_by(traced, {unit.path for unit in sources})
    lines = {unit: {test: _within(unit, reached.get(test, {})) for test in failing} for unit in sources}
    placed = {test for by_test in lines.values() for test, inside in by_test.items() if inside}
    # A failure that the base has too, and that runs none of the changed code, is not this change's.
    unplaced = set(broken if reached.keys() & failing else failing) - placed
    suspicions = {}
    for unit, by_test in lines.items():
        # A constant or a class attribute is read by tests without any of its lines running.
        suspected = placed.intersection(broken) if not unit.is_function else set()
        tests = [test for test in failing if by_test[test] or test in unplaced or test in suspected]
        if tests:
            seconds = baseline.seconds_for(head.having("failed"))
            suspicions[unit] = _suspicion(unit, tests, comparison, reached, seconds)
    return suspicions


def _suspicion(
    unit: Unit, tests: Sequence[str], comparison: Comparison, reached: Mapping[str, Lines], seconds: float
) -> Suspicion:
    head = comparison.head
    failures = {test: head.messages.get(test, "") for test in tests}
    scores = ochiai(
        [_within(unit, reached[test]) for test in tests if test in reached],
        [_within(unit, reached[test]) for test in head.having("passed") if test in reached],
    )
    focus = focus_of(unit, scores, failures.values())
    return Suspicion(failures, frozenset(scores), comparison, seconds, focus, max(scores.values(), default=0))


def _within(unit: Unit, reached: Lines) -> frozenset[int]:
    # A window's margin, or a class's methods, belong to other units.
    own = range(unit.start, unit.end + 1) if unit.is_function else unit.changed
    return frozenset(own).intersection(reached.get(unit.path, ()))
