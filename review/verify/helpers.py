"""Modules that hold what the tests expect, though they lie among the product's files."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import name_of, text_of, walk
from review.verify.defined_tests import DefinedTest, asserts, tests_in, tests_named
from review.verify.importers import files_of, has_traceable_imports, imported_files, importers_of
from review.verify.names import CALLS, Names, arguments_of, callee_of, method_of, names_in, receiver_of
from review.verify.toolchains.project import Tree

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
        if not has_traceable_imports(path) or any(importers_of(path, self.tree, self._is_product)):
            return False
        module = names_in(Source(path, self.tree.read(path) or b""))
        if not as_data and imported_files(module, self.tree):
            return False
        users = list(importers_of(path, self.tree, self.is_test))
        is_fixture = any(user.path.endswith("conftest.py") for user in users)
        paths = {user.path for user in users} | {test.partition("::")[0] for test in self.fixed if is_fixture}
        for source in (Source(each, self.tree.read(each) or b"") for each in sorted(paths)):
            for test in tests_named(source, self.fixed) if self.fixed else tests_in(source):
                if self._expects_from(module, test, names_in(source), users, as_data):
                    return True
        return False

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
                for name in holder.of(node):
                    word = re.findall(r"\w+", name)[-1:]
                    for file in files_of(name, holder.path, self.tree):
                        # After `import *`, a name may come from any such module that has it.
                        yield from [file] if "".join(word).encode() in (self.tree.read(file) or b"") else ()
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
