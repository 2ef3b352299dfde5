"""The failures that bear on one unit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from review.runners.results import EXAMPLES, TestKey, function_of
from review.verify.comparison import Comparison
from review.verify.evidence import Evidence, Verdict, judge


@dataclass(frozen=True)
class TestFailures:
    __test__ = False  # pytest would take it for a class of tests

    comparisons: tuple[Comparison, ...]  # one for each suite, cut down to the failures that bear on the unit
    lines: frozenset[int] = frozenset()  # the unit's lines that those tests reach; empty if that is unknown
    focus: frozenset[int] = frozenset()  # the lines that they point to
    score: float = 0.0  # of the most suspect line
    is_provable: bool = True  # not where an example fails and the tests cannot vouch for the rest
    remark: str = ""  # what the change did, where the unit is only the place at which that shows

    @property
    def keys(self) -> set[TestKey]:
        return {(each.head.suite, test) for each in self.comparisons for test in each.head.having("failed")}

    @property
    def outputs(self) -> Mapping[str, str]:
        """Each failing test, with what it printed. Those that the change broke come first in each suite."""
        outputs: dict[str, str] = {}
        for each in self.comparisons:
            for test in (*each.broken_by_change, *sorted(each.head.having("failed"))):
                outputs.setdefault(test, each.head.messages.get(test, ""))
        return outputs

    @property
    def first(self) -> str:
        return next(f"{test}\n{output}" for test, output in self.outputs.items())

    @property
    def broken_by_change(self) -> frozenset[str]:
        return frozenset(test for each in self.comparisons for test in each.broken_by_change)

    def without(self, settled: Collection[TestKey]) -> "TestFailures | None":
        left = (
            each.without({test for suite, test in settled if suite == each.head.suite})
            for each in self.comparisons
        )
        failing = tuple(each for each in left if each.head.having("failed"))
        return replace(self, comparisons=failing) if failing else None

    def as_verdict(self, sandbox: str | None) -> Verdict:
        """What these failures show by themselves, with no fix."""
        ordered = sorted(self.comparisons, key=lambda each: not each.broken_by_change)
        return judge(Evidence(tuple(ordered), sandbox=sandbox))

    def joined(self, other: "TestFailures") -> "TestFailures":
        """For a unit that fails in a second suite, or in its examples too."""
        return replace(
            self,
            comparisons=(*self.comparisons, *other.comparisons),
            lines=self.lines | other.lines,
            focus=self.focus or other.focus,
        )


def fixes_whole_tests(verdict: Verdict) -> bool:
    """An edit that fixes some of one test's cases, or of the examples, has only fitted itself to them."""
    for comparison in verdict.evidence.comparisons:
        failing = comparison.with_fix.having("failed") if comparison.with_fix else set()
        if comparison.head.command == EXAMPLES:
            if failing and [each for each in verdict.evidence.comparisons if each.fixed] == [comparison]:
                return False
        elif set(map(function_of, failing)) & set(map(function_of, comparison.fixed)):
            return False
    return True
