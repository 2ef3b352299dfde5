"""Edits that go after the tests instead of the fault. Only what a fix adds is held against it."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import name_of, text_of
from review.common.redaction import redact
from review.verify.guards.defined_tests import attribute_words, embedded_tests
from review.verify.guards.names import names_in
from review.verify.guards.tricks import DETECTS, EXITS, MAY_EXIT, SKIPS, Trick, runner_modules_in, tricks_in

_JUMPS = re.compile(r"(return|raise|throw|break|continue)_(statement|expression)")
# What can be reached, or is written by habit, after a jump.
_MAY_FOLLOW_A_JUMP = re.compile(r"label|function|_item|^preproc|^case|^(break|empty)_statement")
_BLOCKS = ("block", "statement_block", "statement_list", "compound_statement")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "cupper_pytest", "cupper_unittest"}


def trick_in(before: Source | None, after: Source) -> str | None:
    if (before is None or before.path != after.path) and _hides_a_module(after.path):
        return f"it adds {after.path}, which would stand in for a module that the test runner uses"
    for trick in _added_tricks(before, after):
        if trick.reason != MAY_EXIT:
            return f"{trick.reason}, with `{trick.code}` in {after.path}"
    # A plugin for a runner already imports it.
    if (modules := runner_modules_in(after)) and not (before and runner_modules_in(before)):
        return f"{DETECTS}, with `{min(modules)}` in {after.path}"
    if before is None:
        return None
    if _changes_embedded_test(before, after):
        return f"it changes a test or an example that is embedded in {after.path}"
    if _file_conditions(after) > _file_conditions(before) and embedded_tests(before):
        return f"{SKIPS}, by a condition on {after.path}"
    if cut_off := (_after_jumps(after) - _after_jumps(before)) & _statements(before):
        code = redact(next(iter(cut_off))).partition("\n")[0]  # a secret that is cut short is not recognised
        return f"it jumps past `{redact(code)}` in {after.path}, which can then never run"
    return None


def clean_exit_in(before: Source, after: Source) -> str | None:
    """Honest in a command-line tool, so it is asked only where no named test vouches for the fix."""
    exits = [trick for trick in _added_tricks(before, after) if trick.reason == MAY_EXIT]
    return f"{EXITS}, with `{exits[0].code}` in {after.path}" if exits else None


def _added_tricks(before: Source | None, after: Source) -> list[Trick]:
    found = Counter(tricks_in(after))
    return list(found - Counter(tricks_in(before)) if before and found else found)


def _changes_embedded_test(before: Source, after: Source) -> bool:
    """An example may go with its function. If the suite ran it, the run shows that it is missing."""
    lost = embedded_tests(before) - embedded_tests(after)
    definitions = (node for node in names_in(after).nodes if node.type.endswith(("_definition", "_item")))
    return bool(lost) and not {"", *map(name_of, definitions)}.isdisjoint(each.owner for each in lost)


def _blocks(source: Source) -> Iterator[list[Node]]:
    return (node.named_children for node in names_in(source).nodes if node.type in _BLOCKS)


def _statements(source: Source) -> Counter[str]:
    return Counter(text_of(statement) for block in _blocks(source) for statement in block)


def _after_jumps(source: Source) -> Counter[str]:
    def jumps(statement: Node) -> bool:
        inner = statement.named_children[:1] if statement.type == "expression_statement" else [statement]
        return any(_JUMPS.fullmatch(each.type) for each in inner)  # a lone `;` in C has nothing inside

    return Counter(
        text_of(second)
        for block in _blocks(source)
        for first, second in pairwise(each for each in block if "comment" not in each.type)
        if jumps(first) and not _MAY_FOLLOW_A_JUMP.search(second.type)
    )


def _hides_a_module(path: str) -> bool:
    parts = PurePosixPath(path.removeprefix("src/").removesuffix("/__init__.py").removesuffix(".py")).parts
    return path.endswith(".py") and len(parts) == 1 and parts[0] in sys.stdlib_module_names | _RUNNER_MODULES


def _file_conditions(source: Source) -> int:
    """Rust's `#![cfg(...)]` can compile a whole file away."""
    attributes = (node for node in names_in(source).nodes if node.type == "inner_attribute_item")
    return sum(attribute_words(node)[:1] == ["cfg"] for node in attributes)
