"""Tests that a fix brings along, on request. They must pass, and they prove nothing by themselves."""

import re
from collections.abc import Collection

from review.change.fix import Fix
from review.change.source import Source
from review.change.syntax import language_of
from review.verify.baseline import Baseline
from review.verify.comparison import Comparison
from review.verify.evidence import Evidence
from review.verify.guards.protected import is_test_case_file
from review.verify.guards.refusals import malformed
from review.verify.matching import matched_to_head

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


def compare_added_tests(baseline: Baseline, whole: Fix, earned: Evidence) -> Comparison:
    """The suite with the code's edits alone, which `earned` holds, against the same with the new tests."""
    runs = (each.with_fix for each in earned.comparisons if each.head.suite == baseline.suite.name)
    before = next(runs, None) or baseline.head
    return Comparison(before, with_fix=matched_to_head(baseline.suite.run(whole.files), before))


def shows_the_fix(baseline: Baseline, fix: Fix, test: Fix) -> bool:
    """Whether one of a new file's tests fails on head, and all of them pass with the fix."""
    [path] = test.files
    only = baseline.select([baseline.suite.group_for(path)])
    without = baseline.suite.run(test.files, only, timeout=baseline.patience)
    added = without.outcomes.keys() - baseline.head.outcomes.keys()
    if without.problem or without.unloaded & added or not added & without.having("failed"):
        return False
    with_fix = baseline.suite.run({**fix.files, **test.files}, only, timeout=baseline.patience)
    return not with_fix.problem and added <= with_fix.having("passed")
