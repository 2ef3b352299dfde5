"""What a change and a fix each do to one suite's tests."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from review.runners.results import WHOLE_SUITE, CheckRun, TestKey, is_in_group

_NO_PROGRAM_OR_SERVICE = re.compile(
    r"[Cc]onnection refused|\bECONNREFUSED\b|: (command )?not found\b|\bspawn(Sync)? [\w.-]+ ENOENT"
    r"|executable file not found|Cannot run program"
    r"|_execute_child\n.*\n.*No such file or directory: '[\w.-]+'"
)


@dataclass(frozen=True)
class Comparison:
    """One suite's results on base, on head, and on head with the fix, all under head's ids."""

    head: CheckRun
    base: CheckRun | None = None
    with_fix: CheckRun | None = None
    flaky: frozenset[str] = frozenset()  # these waver on head
    unreached: str | None = "coverage was not measured"  # None once passing tests ran every changed line
    is_whole_suite: bool = True
    unsteady: frozenset[str] = frozenset()  # these are steady on head, and waver with the fix

    def without(self, tests: Collection[str]) -> "Comparison":
        def kept(run: CheckRun) -> CheckRun:
            return replace(
                run, outcomes={test: each for test, each in run.outcomes.items() if test not in tests}
            )

        return replace(self, head=kept(self.head), with_fix=self.with_fix and kept(self.with_fix))

    @cached_property
    def broken_by_change(self) -> list[str]:
        """Steady failures on head that the base does not have."""
        return sorted(self._new_failures - self.inconclusive.keys())

    @cached_property
    def inconclusive(self) -> Mapping[str, str]:
        """Failures on head that the sandbox or an incomplete checkout may cause, and how."""
        head, failing = self.head, self.head.having("failed")
        found = {test: cause for test, cause in head.blocked.items() if test in failing}
        # Only a test that passed on the base is known to do without what the environment lacks.
        unproven = self._new_failures - self.passed_on_base
        for test in sorted(unproven - found.keys()):
            if head.missing:
                found[test] = "{} is missing: {}".format(*min(head.missing.items()))
            elif _NO_PROGRAM_OR_SERVICE.search(head.messages.get(test, "")):
                found[test] = "it needs a program or a service that the sandbox may lack"
        return found

    @property
    def other_failures(self) -> list[str]:
        """Steady failures on head that the change is not shown to cause."""
        return sorted(self.head.having("failed") - self.flaky - self._new_failures - self.inconclusive.keys())

    @cached_property
    def _new_failures(self) -> set[str]:
        head, base = self.head, self.base
        if base is None or base.problem or head.problem:
            return set()
        if not (head.having("passed") or base.having("passed")) and head.having("failed") == head.unloaded:
            return set()  # nothing shows that the tests can be loaded here at all

        return head.having("failed") - self.flaky - self.failed_on_base

    @cached_property
    def failed_on_base(self) -> set[str]:
        """Of head's failures. The base may not even have loaded their files."""
        head, base = self.head, self.base

        def failed(test: str, base: CheckRun) -> bool:
            if base.outcomes.get(test) == "failed":
                return not head.loses_subtests_of(base, test)
            return base.unloaded_group_of(test) not in (None, WHOLE_SUITE)

        return {test for test in head.having("failed") if base and not base.problem and failed(test, base)}

    @property
    def still_failing(self) -> set[str]:
        return self.with_fix.having("failed") if self.with_fix else set()

    @property
    def passed_on_base(self) -> set[str]:
        """With the groups of those tests that head cannot load."""
        passed = self.base.having("passed") if self.base else set()
        return passed | {group for test in passed if (group := self.head.unloaded_group_of(test))}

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
            elif fixed.loses_subtests_of(head, test):
                worse[test] = "no longer passes a subtest"
        for test in fixed.having("failed") - head.having("failed") - expected:
            if not head.unloaded_group_of(test) and not (self.base and test in self.base.having("failed")):
                worse[test] = "now fails"
        return {test: worse[test] for test in sorted(worse) if test not in self.flaky}

    @cached_property
    def fixed(self) -> list[str]:
        """What steadily fails on head and passes with the fix."""
        head = self.head
        if self.with_fix is None:
            return []
        passing = self.with_fix.having("passed") - self.flaky
        newly_failing = self.with_fix.having("failed") - (self.base.having("failed") if self.base else set())
        fixed = {test for test in passing if head.fails(test) and test not in head.blocked}
        for group in head.unloaded - self.flaky - self.with_fix.unloaded - head.blocked.keys():
            # Making a module import is no proof while its tests go on to fail.
            if not any(is_in_group(test, group) for test in newly_failing):
                fixed |= {test for test in passing - head.outcomes.keys() if is_in_group(test, group)}
        return sorted(fixed)

    @property
    def settled(self) -> set[TestKey]:
        """Head's failures that a verdict on this comparison fixes or, where there is no fix, reports."""
        return {(self.head.suite, test) for test in self.head.having("failed") - self.still_failing}
