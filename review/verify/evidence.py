"""What ran, and the one function that turns it into a label."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from review.verify.results import EXAMPLES, WHOLE_SUITE, CheckRun, is_in_group

Label = Literal["proven", "tested", "reproduced", "rejected", "unverified"]


@dataclass(frozen=True)
class Comparison:
    """One suite's results on base, on head, and on head with the fix."""

    head: CheckRun
    base: CheckRun | None = None
    with_fix: CheckRun | None = None
    flaky: frozenset[str] = frozenset()
    unreached: str | None = "coverage was not measured"  # None once passing tests ran every changed line
    is_whole_suite: bool = True

    def without(self, tests: Collection[str]) -> "Comparison":
        def kept(run: CheckRun) -> CheckRun:
            return replace(
                run, outcomes={test: each for test, each in run.outcomes.items() if test not in tests}
            )

        return replace(self, head=kept(self.head), with_fix=self.with_fix and kept(self.with_fix))

    @cached_property
    def broken_by_change(self) -> list[str]:
        """Steady failures on head that the base does not have."""
        if self.base is None or self.base.problem or self.head.problem:
            return []
        failing = self.head.having("failed") - self.flaky - self.base.having("failed")
        return sorted(failing)

    @property
    def other_failures(self) -> list[str]:
        """Steady failures on head that the change is not shown to cause."""
        return sorted(self.head.having("failed") - self.flaky - set(self.broken_by_change))

    @cached_property
    def regressions(self) -> Mapping[str, str]:
        """Each test that the fix makes worse, and how."""
        head, fixed = self.head, self.with_fix
        if fixed is None:
            return {}
        # Where head cannot load a group, the base says which of its tests ought to pass.
        expected = head.having("passed") | {
            test
            for test in (self.base.having("passed") if self.base else ())
            if head.unloaded_group_of(test) and test in fixed.outcomes and test not in head.outcomes
        }
        worse = {}
        for test in expected | (head.having("failed") - head.unloaded):
            outcome = fixed.outcomes.get(test)
            if outcome == "skipped":
                worse[test] = "is now skipped"
            elif outcome is None:
                worse[test] = "no longer loads" if fixed.unloaded_group_of(test) else "no longer runs"
            elif outcome == "failed" and test in expected:
                worse[test] = "now fails"
        for test in fixed.having("failed") - head.having("failed") - expected:
            if not head.unloaded_group_of(test) and not (self.base and test in self.base.having("failed")):
                worse[test] = "now fails"
        return {test: worse[test] for test in sorted(worse) if test not in self.flaky}

    @cached_property
    def fixed(self) -> list[str]:
        """What steadily fails on head and passes with the fix."""
        if self.with_fix is None:
            return []
        passing = self.with_fix.having("passed") - self.flaky
        newly_failing = self.with_fix.having("failed") - (self.base.having("failed") if self.base else set())
        fixed = passing & self.head.having("failed")
        for group in self.head.unloaded - self.flaky - self.with_fix.unloaded:
            # Making a module import is no proof while its tests go on to fail.
            if not any(is_in_group(test, group) for test in newly_failing):
                fixed |= {test for test in passing - self.head.outcomes.keys() if is_in_group(test, group)}
        return sorted(fixed)


@dataclass(frozen=True)
class Reproduction:
    """What one call did in the sandbox."""

    call: str
    on_head: str
    on_base: str | None  # None where the base has no such function


@dataclass(frozen=True)
class Evidence:
    comparisons: tuple[Comparison, ...] = ()
    refusal: str | None = None  # why the fix was not let near the tests, or failed a check other than them
    obstacle: str | None = None  # why the tests could not be run
    sandbox: str | None = None
    caveats: tuple[str, ...] = ()
    only_adds_tests: bool = False  # so there is no changed line to execute, and nothing can be proven
    reproduction: Reproduction | None = None


@dataclass(frozen=True)
class Checks:
    command: str
    fixed: tuple[str, ...]
    passed: int
    failing: tuple[str, ...]
    flaky: tuple[str, ...]
    exit_code_only: bool
    sandbox: str | None


@dataclass(frozen=True)
class Verdict:
    label: Label
    reason: str
    checks: Checks | None = None
    output: str = ""  # what the deciding failure printed
    evidence: Evidence = field(default=Evidence(), repr=False)

    @property
    def backs_fix(self) -> bool:
        return self.label in ("proven", "tested")


def judge(evidence: Evidence) -> Verdict:
    label, reason, output = _decide(evidence)
    unsandboxed = ["run without a sandbox"] if evidence.sandbox == "none" and evidence.comparisons else []
    if caveats := [*unsandboxed, *evidence.caveats]:
        reason += f" ({'; '.join(dict.fromkeys(caveats))})"
    return Verdict(label, reason, _summarise(evidence), output, evidence)


def _decide(evidence: Evidence) -> tuple[Label, str, str]:
    comparisons = evidence.comparisons
    if evidence.refusal:
        return "rejected", evidence.refusal, ""
    if seen := evidence.reproduction:
        before = f"; on the base it {seen.on_base}" if seen.on_base else "; the function is new"
        return "reproduced", f"`{seen.call}` {seen.on_head}{before}", ""
    if evidence.obstacle or not comparisons:
        return "unverified", evidence.obstacle or "no test was run", ""
    for comparison in comparisons:
        if objection := _objection(comparison):
            return objection
    if all(comparison.with_fix is None for comparison in comparisons):
        return _without_fix(comparisons[0])
    if not all(comparison.is_whole_suite and comparison.with_fix for comparison in comparisons):
        return (
            "unverified",
            "it mends none of the tests that it was aimed at",
            _still_failing_output(comparisons[0]),
        )
    if evidence.only_adds_tests:
        return "tested", "existing tests still pass, and no code changed", ""
    for comparison in comparisons:
        if comparison.fixed:
            output = _message_on_head(comparison, comparison.fixed[0])
            if comparison.with_fix and comparison.with_fix.exit_code_only:
                return (
                    "proven",
                    "the command fails without the fix and exits 0 with it; only its exit code was seen",
                    output,
                )
            verb = (
                "fails without the fix and passes"
                if len(comparison.fixed) == 1
                else "fail without the fix and pass"
            )
            return (
                "proven",
                f"{list_tests(comparison.fixed)} {verb} with it, and no other test got worse",
                output,
            )
    for comparison in comparisons:
        if shortfall := _short_of_tested(comparison):
            return "unverified", shortfall, _still_failing_output(comparison)
    return "tested", "existing tests still pass, and they execute the changed lines", ""


def _objection(comparison: Comparison) -> tuple[Label, str, str] | None:
    head, fixed = comparison.head, comparison.with_fix
    if head.problem:
        return "unverified", f"without the fix, the test run {head.problem}", ""
    if not head.outcomes:
        return "unverified", "the test command ran no tests", ""
    if fixed is None:
        return None
    if fixed.problem:
        return "rejected", f"with the fix, the test run {fixed.problem}", ""
    if worse := comparison.regressions:
        test = min(worse, key=lambda test: (worse[test] != "now fails", test))
        others = f", and {len(worse) - 1} more got worse" if len(worse) > 1 else ""
        name = "the test command" if test == WHOLE_SUITE else test
        return "rejected", f"with the fix, {name} {worse[test]}{others}", fixed.messages.get(test, "")
    if fixed.exit_code and not fixed.having("failed"):
        label: Label = "rejected" if head.exit_code == 0 else "unverified"
        return label, f"with the fix, the test command exits {fixed.exit_code} though no test fails", ""
    return None


def _without_fix(comparison: Comparison) -> tuple[Label, str, str]:
    broken = comparison.broken_by_change
    if not broken or comparison.base is None:
        return "unverified", "no test shows it", ""
    passed_before = all(comparison.base.outcomes.get(test) == "passed" for test in broken)
    before = "passed on the base" if passed_before else "did not fail on the base"
    verb = "fails" if len(broken) == 1 else "fail"
    if comparison.head.command == EXAMPLES and not passed_before:
        return (
            "reproduced",
            f"{list_tests(broken)} {verb} with this change",
            _message_on_head(comparison, broken[0]),
        )
    reason = f"{list_tests(broken)} {verb} with this change and {before}"
    return "reproduced", reason, _message_on_head(comparison, broken[0])


def _short_of_tested(comparison: Comparison) -> str | None:
    assert comparison.with_fix is not None
    if comparison.flaky & comparison.head.having("failed"):
        return f"a flaky test proves nothing: {list_tests(comparison.flaky)}"
    if not comparison.head.having("passed") - comparison.flaky:
        failing = comparison.with_fix.having("failed")
        cause = f" ({cause})" if (cause := comparison.with_fix.load_error) else ""
        return (
            f"{list_tests(failing)} failed with the fix too{cause}" if failing else "no test ran and passed"
        )
    if comparison.head.exit_code_only:
        return "the command exits 0 with and without the fix, and an exit code cannot show what it ran"
    return comparison.unreached


def _message_on_head(comparison: Comparison, test: str) -> str:
    head = comparison.head
    return head.messages.get(test) or head.messages.get(head.unloaded_group_of(test) or "", "")


def _still_failing_output(comparison: Comparison) -> str:
    messages = comparison.with_fix.messages if comparison.with_fix else {}
    return next(iter(messages.values()), "")


def list_tests(tests: Collection[str]) -> str:
    first, *rest = ("the test command" if test == WHOLE_SUITE else test for test in sorted(tests))
    return f"{first} and {len(rest)} more" if len(rest) > 1 else " and ".join([first, *rest])


def _summarise(evidence: Evidence) -> Checks | None:
    if not evidence.comparisons:
        return None
    runs = [comparison.with_fix or comparison.head for comparison in evidence.comparisons]
    commands = [run for run in runs if run.command != EXAMPLES] or runs[:1]
    return Checks(
        command=" && ".join(run.command for run in commands),
        fixed=tuple(test for comparison in evidence.comparisons for test in comparison.fixed),
        passed=sum(len(run.having("passed")) for run in commands),
        failing=tuple(sorted(test for run in runs for test in run.having("failed"))),
        flaky=tuple(sorted(test for comparison in evidence.comparisons for test in comparison.flaky)),
        exit_code_only=any(run.exit_code_only for run in runs),
        sandbox=evidence.sandbox,
    )
