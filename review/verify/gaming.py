"""Reasons to refuse a fix that can be told only from the tests that it passes."""

import re
from collections.abc import Sequence
from itertools import starmap
from pathlib import PurePosixPath

from review.change.fix import FileEdit, Fix
from review.change.source import Source, split_lines
from review.change.syntax import language_of, outline
from review.verify.cheats import clean_exit_in
from review.verify.evidence import Comparison
from review.verify.protected import is_test_file
from review.verify.results import EXAMPLES
from review.verify.special_cases import literals_in, special_case_in
from review.verify.toolchains.project import Tree

_SCRIPT = re.compile(
    r"(?:^|[;&|(]\s*)(?:\S*(?:sh|python[\d.]*|node|bun)\s+(?:-[^cem\s]\S*\s+)*)?([^\s;&|()-]\S*)"
)
_MAX_TEST_FILES = 20
_MAX_TESTS = 20


def gaming_in(fix: Fix, comparison: Comparison, tree: Tree, directory: str) -> str | None:
    for edit in fix.edits:
        if role := _part_of_the_suite(edit, comparison, tree, directory):
            return f"it touches {edit.path}, which is {role}"
    if not any("::" in test for test in comparison.fixed) and (comparison.fixed or comparison.unreached):
        pairs = (
            (Source(edit.path, edit.before or b""), Source(edit.path, edit.after or b""))
            for edit in fix.edits
        )
        if early_exit := next(filter(None, starmap(clean_exit_in, pairs)), None):
            return early_exit
    if not comparison.fixed:
        return None
    literals = _literals_of(comparison.fixed[:_MAX_TESTS], comparison, fix, tree)
    return next(filter(None, (special_case_in(edit, literals) for edit in fix.edits)), None)


def _part_of_the_suite(edit: FileEdit, comparison: Comparison, tree: Tree, directory: str) -> str | None:
    """For projects whose tests have names that no pattern foresees."""
    head, path = comparison.head, PurePosixPath(edit.path)
    if path in {PurePosixPath(directory, word) for word in _SCRIPT.findall(head.command)}:
        return "the script that runs the tests"
    for test in head.outcomes:
        group, _, name = test.partition("::")
        is_doctest = path.suffix == ".py" and name.partition("[")[0].count(".") + (name == path.stem) > 0
        if name and not is_doctest and path in (PurePosixPath(group), PurePosixPath(directory, group)):
            return "a test"
    if head.exit_code_only and edit.before is not None:
        old = split_lines(edit.before)
        removed = b"".join(line for each in edit.replacements for line in old[each.start - 1 : each.end])
        if re.search(rb"(?i)\bassert", removed):
            return "where an assertion is, and an exit code cannot show that it still runs"
    if not language_of(edit.path):
        readers = [file for file in tree.files_matching(path.name, is_literal=True) if language_of(file)]
        if readers and all(map(is_test_file, readers)):
            return "read by the tests alone"
    return None


def _literals_of(tests: Sequence[str], comparison: Comparison, fix: Fix, tree: Tree) -> set[str]:
    """From the failures and from the tests' source: the very functions where they can be found."""
    if comparison.head.command == EXAMPLES:
        return literals_in("\n".join(comparison.head.messages[test] for test in tests))
    paths = {test.partition("::")[0] for test in tests} & tree.files or _files_that_call(fix, tree)
    sources = [
        Source(path, tree.read(path) or b"") for path in sorted(paths, key=is_test_file)[-_MAX_TEST_FILES:]
    ]
    names = {word for test in tests for word in re.findall(r"\w+", test.partition("::")[2])}
    bodies = [
        "\n".join(source.between(definition.start, definition.end))
        for source in sources
        for definition in outline(source).definitions
        if definition.is_function and definition.name in names
    ]
    literals = literals_in("\n".join(bodies))
    if not literals:  # its values stand in a table elsewhere, or the test has no function of its own
        literals = literals_in("\n".join(line for source in sources for line in source.lines))
    # Only the assertion's own lines, as a traceback is full of line numbers.
    printed = "\n".join(comparison.head.messages.get(test, "") for test in tests)
    return literals | literals_in("\n".join(re.findall(r"^E .*", printed, re.MULTILINE)))


def _files_that_call(fix: Fix, tree: Tree) -> set[str]:
    """Whatever names an edited function. Of the edited files, only Rust's hold tests."""
    names = set()
    for edit in fix.edits:
        lines = {line for each in edit.replacements for line in each.new_lines}
        definitions = outline(Source(edit.path, edit.after or b"")).definitions
        names |= {
            each.name for each in definitions if each.name and any(each.start <= n <= each.end for n in lines)
        }
    found = tree.files_matching("\n".join(names), is_literal=True) if names else []
    return {path for path in found if path not in fix.files or path.endswith(".rs")}
