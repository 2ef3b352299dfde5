"""Modules that hold what the tests expect, though they lie among the product's files."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import name_of, text_of, walk
from review.toolchains.project import Tree
from review.verify.guards.defined_tests import DefinedTest, asserts, tests_in, tests_named
from review.verify.guards.importers import files_of, has_traceable_imports, imported_files, importers_of
from review.verify.guards.names import CALLS, Names, arguments_of, callee_of, method_of, names_in, receiver_of

_COMPARES = re.compile(r"(?i:equal|same|match|close)|^is$|^to[A-Z]")


@dataclass(frozen=True)
class Helpers:
    tree: Tree
    is_test: Callable[[str], bool]
    fixed: Collection[str]  # the tests to look at; all, if there are none

    def holds_expectations(self, path: str, as_data: bool) -> bool:
        """Only tests import it, and they hold the results of other modules against it.

        Data may stand on either side of a comparison. A function has to be on the side of what is expected,
        or do the asserting, and must use nothing else of the project.
        """
        if not has_traceable_imports(path):
            return False
        module = names_in(self._source(path))
        if not as_data and imported_files(module, self.tree):
            return False
        paths = {test.partition("::")[0] for test in self.fixed} & self.tree.files
        for each in sorted(paths or {user.path for user in importers_of(path, self.tree, self.is_test)}):
            source, conftests = (
                self._source(each),
                (f"{up}/conftest.py" for up in PurePosixPath(each).parents),
            )
            users = [names_in(self._source(file.removeprefix("./"))) for file in (each, *conftests)]
            if not any(path in imported_files(user, self.tree) for user in users):
                continue
            tests = tests_named(source, self.fixed) if self.fixed else tests_in(source)
            if any(self._expects_from(module, test, users[0], users, as_data) for test in tests):
                return not any(importers_of(path, self.tree, self._is_product))
        return False

    def _source(self, path: str) -> Source:
        return Source(path, self.tree.read(path) or b"")

    def _is_product(self, path: str) -> bool:
        return not self.is_test(path)

    def _expects_from(
        self, module: Names, test: DefinedTest, names: Names, users: list[Names], as_data: bool
    ) -> bool:
        def origins(node: Node) -> set[str]:
            return set(filter(self._is_product, self._origins(node, test, names, users)))

        checkers = {name_of(node) for node in module.nodes if "function" in node.type and asserts(node)}
        for node in walk(test.node):
            sides = [origins(each) for each in _compared_in(node)]
            if method_of(node) in checkers - {""} and (callee := callee_of(node)):
                sides = [set().union(*map(origins, arguments_of(node))), origins(callee)]
            for actual, expected in (sides, sides[::-1])[: 1 + as_data] if sides else ():
                if expected == {module.path} and actual - expected and (as_data or not actual & expected):
                    return True
        return False

    def _origins(self, root: Node, test: DefinedTest, names: Names, users: list[Names]) -> Iterator[str]:
        """The project's files that a value is made from, through variables, parameters and fixtures."""
        pending, seen = [(root, names)], set()
        while pending:
            top, holder = pending.pop()
            for node in walk(top):
                if (holder.path, node.id) in seen:
                    continue
                seen.add((holder.path, node.id))
                for name in holder.of(node) if holder.refers(node) else ():
                    yield from self._files_that_define(name, holder.path)
                for binding in holder.bindings_of(node) if node.type == "identifier" else ():
                    if binding.value:
                        pending.append((binding.value, holder))
                    elif not binding.suffix:
                        pending += [(each, names) for each in _tables_of(test)]
                        pending += [
                            (each, user)
                            for user in users
                            for each in user.nodes
                            if each.type.startswith("function_") and name_of(each) == text_of(node)
                        ]

    def _files_that_define(self, name: str, user: str) -> Iterator[str]:
        """After `import *`, a name is said to come from every such module, and only some have it."""
        for file in files_of(name, user, self.tree):
            words = re.findall(r"\w+", "\n".join(self._source(file).lines))
            if set(re.findall(r"\w+", name)[-1:]) <= set(words):
                yield file


def _compared_in(node: Node) -> list[Node]:
    """The actual value and the expected one, in the order that is usual."""
    if node.type == "comparison_operator" and node.named_child_count == 2:
        return node.named_children
    if node.type not in CALLS or not _COMPARES.search(method_of(node)):
        return []
    arguments, receiver = arguments_of(node), receiver_of(node)
    sides = [receiver, *arguments] if receiver and method_of(node).startswith("to") else arguments
    return sides[:2] if len(sides) > 1 else []


def _tables_of(test: DefinedTest) -> Iterator[Node]:
    """What may supply its parameters: a decorator, `it.each(cases)`, or `cases.forEach` around it."""
    yield from (each for each in test.node.named_children if each.type == "decorator")
    node: Node | None = test.node
    while node is not None:
        if node.type in CALLS and (callee := callee_of(node)):
            yield callee
        node = node.parent
