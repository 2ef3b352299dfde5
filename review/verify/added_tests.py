"""Tests that a fix brings along, on request. They must pass, and they prove nothing by themselves."""

import re
from collections.abc import Collection
from dataclasses import replace

from review.change.fix import Fix
from review.change.source import Source
from review.change.syntax import language_of
from review.verify.baseline import Baseline
from review.verify.evidence import Comparison, Evidence, Verdict, judge
from review.verify.guards import malformed
from review.verify.protected import is_test_case_file
from review.verify.results import CheckRun

_PLAIN_PATH = re.compile(r"(\w[\w.-]*/)*\w[\w.-]*", re.ASCII)


def refusal_of_tests(tests: Fix, existing: Collection[str]) -> str | None:
    """Only new files, so that no test which judges the fix is weakened."""
    for edit in tests.edits:
        parts = edit.path.split("/")
        if not (_PLAIN_PATH.fullmatch(edit.path) and language_of(edit.path) and is_test_case_file(edit.path)):
            return f"it adds {edit.path}, which is not named as a file of tests"
        if any("/".join(parts[: depth + 1]) in existing for depth in range(len(parts))):
            return f"it touches {edit.path}, and a fix may only add new files of tests"
        if fault := malformed(None, Source(edit.path, edit.after or b"")):
            return fault
    return None


def judge_with_tests(
    baselines: list[Baseline], whole: Fix, tests: Fix, earned: Verdict | None, sandbox: str | None
) -> Verdict:
    """`earned` is what the code's edits earned without these tests, which cannot raise it."""
    comparisons = tuple(baseline.compare_once(whole) for baseline in baselines)
    without = {each.head.command: each.with_fix for each in earned.evidence.comparisons} if earned else {}
    added = 0
    for baseline, comparison in zip(baselines, comparisons, strict=True):
        before = without.get(comparison.head.command) or comparison.head
        if objection := _objection(comparison, before) or baseline.tidiness.objection(tests):
            output = judge(Evidence((comparison,))).output
            return Verdict("rejected", objection, output=output)
        added += len(_passed(comparison.with_fix) - before.outcomes.keys())
    if not added:
        return Verdict("unverified", "none of the added tests was seen to run")
    caveat = f"{added} added {'test passes' if added == 1 else 'tests pass'}, which proves nothing by itself"
    if earned:
        return judge(replace(earned.evidence, caveats=(*earned.evidence.caveats, caveat)))
    return judge(Evidence(comparisons, sandbox=sandbox, caveats=(caveat,), only_adds_tests=True))


def _objection(comparison: Comparison, before: CheckRun) -> str | None:
    run = comparison.with_fix
    if run is None or run.problem or before.problem:
        return f"with the added tests, the test run {(run and run.problem) or before.problem}"
    worse = Comparison(before, with_fix=run).regressions
    return f"with the added tests, {min(worse)} {worse[min(worse)]}" if worse else None


def _passed(run: CheckRun | None) -> set[str]:
    return run.having("passed") if run else set()
