"""One suite's behaviour without any fix, and the comparison of a fix with it."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from review.change.fix import Fix
from review.verify.coverage import find_unreached
from review.verify.evidence import Comparison
from review.verify.results import WHOLE_SUITE, CheckRun, Lines
from review.verify.runners.pytest import PytestRunner
from review.verify.suite import Files, Suite
from review.verify.tidiness import Tidiness

Selection = frozenset[str] | None
_MAX_SUSPECTED_FLAKES = 10  # more regressions than this are the fix's doing


class Baseline:
    def __init__(self, suite: Suite, base_files: Callable[[], Files | None], reruns: int) -> None:
        self.suite, self.tidiness = suite, Tidiness(suite)
        self._base_files, self._reruns = base_files, reruns
        self._head_runs: dict[Selection, list[CheckRun]] = {}

    @property
    def head(self) -> CheckRun:
        return self._on_head(None)

    @property
    def caveats(self) -> list[str]:
        return [
            *self.suite.recipe.caveats,
            *(f"{name} could not be run" for name in sorted(self.tidiness.unavailable)),
        ]

    @cached_property
    def base(self) -> CheckRun | None:
        files = self._base_files()
        return None if files is None else self.suite.run(files)

    @cached_property
    def without_fix(self) -> Comparison:
        failing = self.head.having("failed")
        if not failing or self.head.problem:
            return Comparison(self.head)
        return Comparison(self.head, self.base, flaky=self._unsteady_failures(failing))

    def lines_reached_by(self, tests: Collection[str], paths: Collection[str]) -> dict[str, Lines]:
        """Empty where the runner cannot trace."""
        selection = self.select(tests)
        can_trace = selection and isinstance(self.suite.runner, PytestRunner)
        return dict(self.suite.run(only=selection, trace=paths).reached) if can_trace else {}

    def compare(self, fix: Fix, aimed_at: Collection[str], needs_coverage: bool = True) -> Comparison:
        """The relevant tests first; the whole suite only for a fix that they do not rule out."""
        if self.head.problem or not self.head.outcomes:
            return Comparison(self.head)
        relevant = self.select(aimed_at or self._named_after(fix))
        patience = self._patience_with(relevant) if aimed_at else None
        if relevant and (aimed_at or 2 * len(relevant) < len(self.head.outcomes)):
            first = self._compare(fix, relevant, patience)
            if first.with_fix and (
                first.with_fix.problem or first.regressions or (aimed_at and not first.fixed)
            ):
                return first
        comparison = self._compare(fix, None, None if relevant else patience)
        with_fix = comparison.with_fix
        if with_fix is None or with_fix.problem or comparison.regressions:
            return comparison
        if comparison.fixed:
            comparison = replace(
                comparison, flaky=comparison.flaky | self._unsteady_fixes(fix, comparison.fixed)
            )
        if comparison.fixed or aimed_at or with_fix.exit_code_only or not with_fix.having("passed"):
            return comparison
        if not needs_coverage:
            return replace(comparison, unreached=None)
        return replace(comparison, unreached=find_unreached(self.suite, fix, with_fix, comparison.flaky))

    @property
    def patience(self) -> float:
        """For a run of the whole suite on code that may well loop for ever."""
        return 10 + 5 * self.head.seconds

    def seconds_for(self, tests: Collection[str]) -> float:
        """What it costs to try an edit on these tests."""
        return self._on_head(self.select(tests)).seconds

    def _patience_with(self, only: Selection) -> float:
        """Many a wrong guess at a fix loops for ever, and is not worth the whole timeout."""
        slowest = max(self.head.seconds, self.base.seconds if self.base else 0)
        # Where nothing is compiled, a run with an edit takes as long as one without.
        return (2 + 3 * slowest) if only and isinstance(self.suite.runner, PytestRunner) else 10 + 5 * slowest

    def compare_once(self, fix: Fix) -> Comparison:
        """One run of the whole suite, with nothing rerun or traced."""
        return Comparison(self.head, with_fix=self.suite.run(fix.files))

    def _compare(self, fix: Fix, only: Selection, timeout: float | None) -> Comparison:
        head = self._on_head(only)
        with_fix = self.suite.run(fix.files, only, timeout=timeout)
        comparison = Comparison(
            head, self.base if head.unloaded else None, with_fix, is_whole_suite=only is None
        )
        if not head.having("passed") or with_fix.problem or with_fix.unloaded - head.unloaded:
            return comparison
        return replace(comparison, flaky=self._flaky_regressions(comparison))

    def _flaky_regressions(self, comparison: Comparison) -> frozenset[str]:
        """Those that waver on head as well. One that is steady there settles the matter."""
        worse = comparison.regressions
        if worse and comparison.with_fix and not comparison.with_fix.having("failed") & worse.keys():
            return (
                self._renamed(worse.keys(), comparison.with_fix) if comparison.is_whole_suite else frozenset()
            )
        if not worse or len(worse) > _MAX_SUSPECTED_FLAKES or comparison.head.exit_code_only:
            return frozenset()
        # Only like runs are compared: a test that needs its neighbours fails steadily alone.
        runs = [self._on_head(self.select(worse), number) for number in range(self._reruns + 1)]
        return frozenset(
            test for test in worse if {"passed", "failed"} <= {r.outcomes.get(test) for r in runs}
        )

    def _renamed(self, missing: Collection[str], with_fix: CheckRun) -> frozenset[str]:
        """Some ids hold a time or a random value, and never come back. As many tests must still pass."""
        passed = len(self.head.having("passed"))
        if (
            len(with_fix.having("passed") - self.head.having("failed")) < passed
            or len((again := self._on_head(None, 1)).having("passed")) != passed
        ):
            return frozenset()
        return frozenset(self.head.having("passed").intersection(missing) - again.outcomes.keys())

    def _unsteady_failures(self, failing: Collection[str]) -> frozenset[str]:
        selection = self.select(failing)
        first = 1 if selection is None else 0  # run 0 of the whole suite is the one being checked
        reruns = [self._on_head(selection, first + number) for number in range(self._reruns)]
        return frozenset(
            test for test in failing if any(run.outcomes.get(test) != "failed" for run in reruns)
        )

    def _unsteady_fixes(self, fix: Fix, fixed: Collection[str]) -> frozenset[str]:
        failed_as = {test: self.head.unloaded_group_of(test) or test for test in fixed}
        on_head = self._unsteady_failures(self.head.having("failed"))
        unsteady = {test for test in fixed if {test, failed_as[test]} & on_head}
        for _ in range(self._reruns):
            if unsteady.issuperset(fixed):
                break
            run = self.suite.run(fix.files, self.select(fixed))
            unsteady |= {test for test in fixed if run.problem or run.outcomes.get(test) != "passed"}
        return frozenset(unsteady)

    def _named_after(self, fix: Fix) -> set[str]:
        stems = {PurePosixPath(edit.path).stem.strip("_") for edit in fix.edits}
        return {test for test in self.head.outcomes if any(stem in test.partition("::")[0] for stem in stems)}

    def select(self, tests: Collection[str]) -> Selection:
        can_select = self.suite.runner.can_select and not self.head.exit_code_only
        return frozenset(tests) if can_select and tests and WHOLE_SUITE not in tests else None

    def _on_head(self, only: Selection, number: int = 0) -> CheckRun:
        runs = self._head_runs.setdefault(only, [])
        while len(runs) <= number:
            runs.append(self.suite.run(only=only))
        return runs[number]
