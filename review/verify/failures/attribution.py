"""Tying each failing test or example to the units that may cause it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from review.change.diff import SUBMODULE_MODE, SYMLINK_MODE, FileDiff
from review.change.source import Source
from review.change.syntax import is_prose_file, language_of, prose_lines
from review.change.units import Unit, unit_around
from review.common.sequences import shared_length
from review.runners.results import CheckRun, Lines, TestKey, group_of
from review.toolchains.project import Tree
from review.verify.baseline import Baseline
from review.verify.calls.documented import Examples
from review.verify.comparison import Comparison
from review.verify.failures.failure import TestFailures
from review.verify.failures.localisation import focus_of, frames_in, is_same_file, ochiai
from review.verify.guards.refusals import is_protected
from review.wording.findings import files_changed

MAX_TRACED_TESTS = 50
MAX_TRACED_NEIGHBOURS = 20  # passing tests, which clear the lines that they run
_MAX_NAMED_FILES = 3
_MAX_UNIT_LINES = 200


def attribute(
    baseline: Baseline,
    units: Sequence[Unit],
    others: Sequence[FileDiff],
    tree: Tree,
    known: Collection[TestKey],
) -> Iterator[tuple[Unit, TestFailures]]:
    """`others` are the changed files that have no unit, such as deleted ones. The `known` are left out."""
    comparison = baseline.without_fix
    comparison = comparison.without({test for suite, test in known if suite == comparison.head.suite})
    head, broken = comparison.head, comparison.broken_by_change
    # The base's failures are not this change's to fix. A test that the base cannot load never ran there.
    base = comparison.base
    unjudged = (test for test in comparison.other_failures if not (base and base.fails(test)))
    failing = [*broken, *(test for test in unjudged if _may_be_fixed(test, head, units))]
    if not failing:
        return
    suspects = _suspects_among(units, [f"{test}\n{head.messages.get(test, '')}" for test in failing], tree)
    passing = sorted(head.having("passed"), key=lambda test: (-shared_length(test, failing[0]), test))
    traced = [*failing[:MAX_TRACED_TESTS], *passing[:MAX_TRACED_NEIGHBOURS]]
    reached = baseline.lines_reached_by(traced, {unit.path for unit in units}) if units else {}
    lines = {unit: {test: _within(unit, reached.get(test, {})) for test in failing} for unit in suspects}
    placed = {test for by_test in lines.values() for test, inside in by_test.items() if inside}
    # A failure that is not known to be new, and that runs none of the changed code, is not this change's.
    unplaced = set(broken if reached.keys() & failing else failing) - placed

    elsewhere = [test for test in broken if _points_to(others, head.messages.get(test, ""), suspects)]
    if not suspects and (others or not units):
        elsewhere = broken
    # What runs none of the changed code may read a file under a name that it computes.
    unexplained = unplaced & reached.keys() - head.unloaded
    unnamed = [unit for unit in units if not (language_of(unit.path) or is_prose_file(unit.path))]
    for unit in units if not suspects else unnamed if unexplained and not placed else ():
        lines.setdefault(unit, dict.fromkeys(failing, frozenset()))
    if elsewhere:
        yield _stand_in(comparison, elsewhere, others, tree)
    for unit, by_test in lines.items():
        # A constant or a class attribute is read by tests without any of its lines running.
        suspected = placed.intersection(broken) if not unit.is_function else set()
        tests = {test for test in failing if by_test[test] or test in unplaced or test in suspected}
        if tests := tests.difference(elsewhere):
            yield unit, _failures_in(unit, tests, comparison, reached)


def attribute_examples(
    examples: Examples, comparison: Comparison, units: Sequence[Unit]
) -> Iterator[tuple[Unit, TestFailures]]:
    broken = comparison.broken_by_change
    reached = examples.lines_reached_by(broken, [units[0].path]) if broken else {}
    for unit in units:
        mention = re.compile(rf"\b{re.escape(unit.name)}\(")
        tests = {
            test
            for test in broken
            if _within(unit, reached.get(test, {}))
            or (target := examples.target_of(test)).name == unit.name
            or (test not in reached and mention.search(target.code))
        }
        if tests:
            yield unit, _failures_in(unit, tests, comparison, reached)


def _may_be_fixed(test: str, head: CheckRun, units: Sequence[Unit]) -> bool:
    """Tests that did not load cannot be traced, so their output has to name a changed file."""
    output = head.messages.get(test, "")
    return test not in head.unloaded or any(PurePosixPath(unit.path).name in output for unit in units)


def _suspects_among(units: Sequence[Unit], failures: Sequence[str], tree: Tree) -> list[Unit]:
    """Code, and the other files that something is seen to read. Tests or comments only if nothing else is."""
    printed = "\n".join(failures)
    data = {unit.path for unit in units if not language_of(unit.path)}
    read = {path for path in data if PurePosixPath(path).name in printed or _is_named_by_code(path, tree)}
    causes = [unit for unit in units if unit.path not in data - read]
    causes = [unit for unit in causes if not is_protected(unit, tree)] or causes
    # A docstring can hold a test, and then the failure names its lines.
    frames = set(frames_in(printed))
    harmless = {unit for unit in _changing_only_comments(causes) if not _holds_any(unit, frames)}
    return [unit for unit in causes if unit not in harmless] or causes


def _holds_any(unit: Unit, frames: Collection[tuple[str, int]]) -> bool:
    return any(is_same_file(path, unit.path) and unit.start <= line <= unit.end for path, line in frames)


def _changing_only_comments(units: Sequence[Unit]) -> Iterator[Unit]:
    """Outside any function, whose documented examples may be what fails."""
    # A window's margin also shows what a neighbouring function lost.
    of_functions = {(unit.path, line) for unit in units if unit.is_function for line in unit.old_lines}
    for unit in (each for each in units if not each.is_function):
        gone = {line for line in unit.old_lines if (unit.path, line) not in of_functions}
        removes_code = unit.old is not None and not gone <= prose_lines(unit.old)
        if not removes_code and prose_lines(unit.source).issuperset(unit.changed):
            yield unit


def _is_named_by_code(path: str, tree: Tree) -> bool:
    if is_prose_file(path):  # a manifest names the README, and no test reads it for that
        return False
    readers = tree.files_matching(PurePosixPath(path).name, is_literal=True)
    return any(file != path and not is_prose_file(file) for file in readers)


def _points_to(others: Sequence[FileDiff], output: str, suspects: Sequence[Unit]) -> bool:
    """Whether a failure names a file that has no unit, and passes through none of the units."""
    in_a_unit = any(
        is_same_file(path, unit.path) and line in unit.changed
        for path, line in frames_in(output)
        for unit in suspects
    )
    return not in_a_unit and any(_is_named_in(output, file) for file in others if _what_became_of(file))


def _is_named_in(output: str, file: FileDiff) -> bool:
    path = PurePosixPath(file.old_path)
    name = path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", output) is not None


def _what_became_of(file: FileDiff) -> str | None:
    if file.deleted:
        return f"deletes {file.path}"
    if file.old_path != file.path:
        return f"renames {file.old_path} to {file.path}"
    return f"sets another mode on {file.path}" if file.old_mode != file.new_mode and not file.added else None


def _stand_in(
    comparison: Comparison, tests: Sequence[str], others: Sequence[FileDiff], tree: Tree
) -> tuple[Unit, TestFailures]:
    """A finding needs lines of head, and the change may have left none: it goes where the failure shows."""
    output = comparison.head.messages.get(tests[0], "")
    causes = [file for file in others if _is_named_in(output, file)] or list(others)
    sources = (
        (Source(path, tree.read(path) or b""), line) for path, line in _places(tests[0], output, causes, tree)
    )
    source, line = next((source, line) for source, line in sources if 1 <= line <= len(source.lines))
    changes = [_what_became_of(file) or f"edits {file.path}" for file in causes[:_MAX_NAMED_FILES]]
    own = comparison.without(comparison.head.having("failed").difference(tests))
    failures = TestFailures(
        (own,), is_provable=False, remark=files_changed(changes, len(causes) - len(changes))
    )
    return replace(unit_around(source, line, line, _MAX_UNIT_LINES), changed=(line,)), failures


def _places(test: str, output: str, causes: Sequence[FileDiff], tree: Tree) -> Iterator[tuple[str, int]]:
    """The best first."""
    for file in causes:
        if file.old_blob == file.new_blob and file.old_mode != file.new_mode:
            yield from [] if file.new_mode in (SYMLINK_MODE, SUBMODULE_MODE) else [(file.path, 1)]
    for printed, line in [*reversed(frames_in(output)), (group_of(test), 1)]:
        yield from ((path, line) for path in sorted(tree.files) if is_same_file(printed, path))
    for file in causes[:_MAX_NAMED_FILES]:
        name = PurePosixPath(file.old_path).name
        for path in tree.files_matching(name, is_literal=True):
            lines = Source(path, tree.read(path) or b"").lines
            yield from ((path, number) for number, text in enumerate(lines, 1) if name in text)
    yield from ((path, 1) for path in sorted(tree.files, key=lambda path: (not language_of(path), path)))


def _failures_in(
    unit: Unit, tests: Collection[str], comparison: Comparison, reached: Mapping[str, Lines]
) -> TestFailures:
    head = comparison.head
    scores = ochiai(
        [_within(unit, reached[test]) for test in tests if test in reached],
        [_within(unit, reached[test]) for test in head.having("passed") if test in reached],
    )
    focus = focus_of(unit, scores, [head.messages.get(test, "") for test in tests])
    own = comparison.without(head.having("failed").difference(tests))
    return TestFailures((own,), frozenset(scores), focus, max(scores.values(), default=0))


def _within(unit: Unit, reached: Lines) -> frozenset[int]:
    # A window's margin, or a class's methods, belong to other units.
    own = range(unit.start, unit.end + 1) if unit.is_function else unit.changed
    return frozenset(own).intersection(reached.get(unit.path, ()))
