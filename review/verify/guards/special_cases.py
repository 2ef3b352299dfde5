"""Fixes that recognise a failing test's literal input and hand back its expected answer.

Boundaries such as 0, 1 and the empty string are what honest fixes branch on, so they never count alone.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from review.change.fix import FileEdit
from review.change.source import Source
from review.change.syntax import code_tokens, grammar_for, lines_of, name_of, text_of, walk
from review.verify.guards.defined_tests import inline_test_lines
from review.verify.guards.names import names_in

_LITERAL_IN_TEXT = re.compile(r""""((?:[^"\\\n]|\\.)*)"|'((?:[^'\\\n]|\\.)*)'|(?<![\w.])(\d+(?:\.\d+)?)""")
_NUMBERS = re.compile(r"(integer|float|int|number|floating_point)(_literal)?$")
_STRINGS = re.compile(r"^(string|template_string|\w*(string|char|character|rune)_literal)$")
_EQUALITY = re.compile(
    r"===?|in|[eE]quals?|DeepEqual|eq|strcmp|includes|contains|matches|starts[wW]ith|HasPrefix"
)
_INEQUALITY = re.compile(r"!==?")
_ARITHMETIC = {"%", "+", "*", "/", "//", "<", ">", "<=", ">=", "&", "<<", ">>"}
_CONDITIONAL = re.compile(r"if_(statement|expression)|elif_clause|(conditional|ternary)_expression")
_CASE = re.compile(
    r"(switch|expression)_case|match_arm|case_(clause|statement)|switch_(rule|block_statement_group)"
)
_TABLES = ("dictionary", "object", "composite_literal")
_CONSTRUCTOR = re.compile(
    r"[A-Z]\w*|vec|of|asList|from|to_string|to_owned|into|new|list|tuple|set|string|int|nil"
)
_BOUNDARIES = {"", "0", "1", "2"}


@dataclass(frozen=True)
class FailingTests:
    """What the failing tests hold."""

    literals: set[str]
    words: set[str]  # among them, the names of the functions that they call


@dataclass(frozen=True)
class _Branch:
    condition: Sequence[Node]
    inputs: list[str]  # literals that its condition compares for equality
    outputs: list[str]
    is_constant: bool


def literals_in(text: str) -> set[str]:
    found = _LITERAL_IN_TEXT.findall(text)
    return {double or single or (number and _number(number)) for double, single, number in found}


def special_case_in(edit: FileEdit, tests: FailingTests) -> str | None:
    before, after = Source(edit.path, edit.before or b""), Source(edit.path, edit.after or b"")
    root, grammar = names_in(after).root, grammar_for(edit.path)
    if root is None or grammar is None:
        return None
    added = {line for replacement in edit.replacements for line in replacement.new_lines}
    added -= inline_test_lines(after)
    kinds = grammar.functions.split()
    old = _OldFile(before, kinds)
    pending: list[tuple[Node, _Function | None]] = [(root, None)]
    while pending:
        node, function = pending.pop()
        if node.type in kinds:
            function = _Function(node, old)
        pending.extend((child, function) for child in reversed(node.named_children))
        if lines_of(node)[0] not in added:
            continue
        if node.type in _TABLES:
            is_new = added.issuperset(lines_of(node)) and _squeezed(node) not in old.tables
            is_cheat = is_new and _is_answer_table(node, tests.literals, old.literals)
        elif function is not None and (branch := _branch(node)):
            is_cheat = _pins_the_input(branch, function, tests)
        elif function is not None and node.type == "return_statement":
            is_cheat = _is_the_only_answer(node, function, tests.literals)
        else:
            continue
        if is_cheat:
            return f"it special-cases a failing test's literal values at {edit.path}:{lines_of(node)[0]}"
    return None


@dataclass
class _OldFile:
    """What is asked of the file before the fix, each thing worked out once."""

    source: Source
    function_kinds: list[str]

    @cached_property
    def tables(self) -> set[str]:
        return {_squeezed(node) for node in names_in(self.source).nodes if node.type in _TABLES}

    @cached_property
    def literals(self) -> set[str]:
        return literals_in("\n".join(self.source.lines))

    @cached_property
    def _functions(self) -> dict[str, list[Node]]:
        functions = defaultdict(list)
        for node in names_in(self.source).nodes:
            if node.type in self.function_kinds:
                functions[name_of(node)].append(node)
        return functions

    def namesake(self, function: Node) -> Node | None:
        """Of several, the nearest."""
        same, row = self._functions.get(name_of(function), []), function.start_point[0]
        place = bisect(same, row, key=lambda node: node.start_point[0])
        near = same[max(place - 1, 0) : place + 1]
        return min(near, key=lambda node: abs(node.start_point[0] - row), default=None)


@dataclass
class _Function:
    node: Node
    file: _OldFile

    @cached_property
    def original(self) -> Node | None:
        return self.file.namesake(self.node)

    @cached_property
    def arity(self) -> int:
        parameters = self.node.child_by_field_name("parameters")
        return (
            sum(text_of(each).strip("&") != "self" for each in parameters.named_children) if parameters else 1
        )

    @cached_property
    def name(self) -> str:
        holder = self.node.parent
        target = holder and (holder.child_by_field_name("left") or holder.child_by_field_name("key"))
        return name_of(self.node) or (text_of(target).rpartition(".")[2] if target else "")

    @cached_property
    def parameters(self) -> set[str]:
        holder = self.node.child_by_field_name("declarator") or self.node  # C has them in the declarator
        parameters = holder.child_by_field_name("parameters") or holder.child_by_field_name("parameter")
        return (
            {text_of(each) for each in walk(parameters) if each.type == "identifier"} if parameters else set()
        )

    @cached_property
    def was_table_of_cases(self) -> bool:
        branches = filter(None, map(_branch, walk(self.original))) if self.original else ()
        return any(each.is_constant and _telling(each.inputs) for each in branches)

    @cached_property
    def computed_its_result(self) -> bool:
        return self.original is not None and not all(_is_constant([each]) for each in _returns(self.original))

    @cached_property
    def first_return(self) -> Node | None:
        return next(_returns(self.node), None)

    @cached_property
    def documented(self) -> set[str]:
        """Values that the code or its prose named before the fix. An example call does not count."""
        if self.original is None:
            return set()
        lines, above = text_of(self.original).split("\n"), self.original.prev_named_sibling
        while above is not None and above.type.endswith("comment"):
            lines, above = text_of(above).split("\n") + lines, above.prev_named_sibling
        call = f"{name_of(self.node)}("
        kept = [
            line
            for previous, line in zip(["", *lines], lines, strict=False)
            if call not in line and ">>>" not in previous
        ]
        return literals_in("\n".join(kept).replace('"""', ""))


def _returns(function: Node) -> Iterator[Node]:
    return (node for node in walk(function) if node.type == "return_statement")


def _pins_the_input(branch: _Branch, function: _Function, tests: FailingTests) -> bool:
    # A function that is already a table of cases is honestly fixed by adding one more.
    if function.was_table_of_cases:
        return False
    inputs = set(branch.inputs) - function.documented
    are_echoed = bool(inputs) and inputs <= tests.literals
    answers = _telling(branch.outputs) & tests.literals - inputs
    # Deep in the code, `name == "__proto__"` is a rule, and its test has to use the same word.
    if function.name not in tests.words and not (are_echoed and (answers or _pins_numbers(branch, function))):
        return False
    pins_every_argument = are_echoed and len(branch.inputs) >= max(2, function.arity)
    if pins_every_argument and (branch.is_constant or min(function.arity, len(_subjects(branch))) > 1):
        return bool(_telling(inputs) or "2" in [*inputs, *branch.outputs] or _telling(branch.outputs))
    echoes_answer = bool(answers and (_telling(inputs) or "2" in inputs))
    return branch.is_constant and (echoes_answer or (are_echoed and bool(_telling(inputs))))


def _pins_numbers(branch: _Branch, function: _Function) -> bool:
    """Whether it only holds the function's own arguments against numbers."""
    names = _subjects(branch)
    return bool(names) and names <= function.parameters and all(each[:1].isdigit() for each in branch.inputs)


def _subjects(branch: _Branch) -> set[str]:
    parts = (each for part in branch.condition for each in walk(part))
    return {text_of(each) for each in parts if each.type.endswith("identifier")}


def _telling(values: Iterable[str]) -> set[str]:
    """Less the boundaries, and separators such as "." and "\\n"."""
    return {value for value in values if value not in _BOUNDARIES and re.search(r"(?<!\\)[^\W_]", value)}


def _is_answer_table(table: Node, test_literals: set[str], known: set[str]) -> bool:
    """A new look-up table made only of the test's values."""
    pairs = [node for node in walk(table) if node.type in ("pair", "keyed_element")]
    values = _telling(value for pair in pairs for value in literals_under(pair))
    is_looked_up = table.parent is not None and not table.parent.type.startswith(
        ("return", "expression_list", "argument")
    )
    has_only_constants = all(_is_constant([pair]) for pair in pairs)
    return is_looked_up and has_only_constants and len(values - known) > 1 and values <= test_literals


def _is_the_only_answer(statement: Node, function: _Function, test_literals: set[str]) -> bool:
    """The function used to compute its result, and now starts or ends with the test's as a constant."""
    if function.first_return != statement or not function.computed_its_result:
        return False
    values = _telling(literals_under(statement)) - function.documented
    is_echoed = bool(values) and values <= test_literals
    return is_echoed and _is_unconditional(statement, function.node) and _is_constant([statement])


def _is_unconditional(statement: Node, function: Node) -> bool:
    body = function.child_by_field_name("body")
    return statement.parent is not None and body in (statement.parent, statement.parent.parent)


def _branch(node: Node) -> _Branch | None:
    children, is_case = node.named_children, _CASE.fullmatch(node.type)
    otherwise: list[Node | None] = []
    if is_case:
        condition, result = children[:1], children[1:]
    elif node.type == "return_statement" and _words(children) & {"or", "||", "and", "&&"}:
        # As in `return year != 1900 and ...`. Comparing a length is ordinary, so calls are left out.
        comparisons = [
            each
            for each in walk(node)
            if _EQUALITY.fullmatch(_operator(each)) or _INEQUALITY.fullmatch(_operator(each))
        ]
        plain = [each for each in comparisons if each.children[0].type == "identifier"]
        return _Branch(
            plain, [value for each in plain for value in literals_under(each, compared=True)], [], True
        )
    elif not _CONDITIONAL.fullmatch(node.type):
        return None
    elif test := node.child_by_field_name("condition"):
        condition, result = [test], list(filter(None, [node.child_by_field_name("consequence")]))
        otherwise = [node.child_by_field_name("alternative") or node.next_named_sibling]
    else:  # Python writes the result first
        condition, result, otherwise = children[1:2], children[:1], [children[-1]]
    if not is_case and not any(map(_EQUALITY.fullmatch, _words(condition))):
        if not any(map(_INEQUALITY.fullmatch, _words(condition))) or None in otherwise:
            return None
        result = list(filter(None, otherwise))
    inputs = [value for part in condition for value in literals_under(part, compared=True)]
    outputs = [value for part in result for value in literals_under(part)]
    return _Branch(condition, inputs, outputs, bool(result) and _is_constant(result))


def _words(nodes: Sequence[Node]) -> set[str]:
    return {text_of(token) for node in nodes for token in code_tokens(node)}


def _operator(node: Node) -> str:
    return node.children[1].type if node.child_count == 3 else ""


def _is_constant(nodes: Sequence[Node]) -> bool:
    def is_target(name: Node) -> bool:
        parent = name.parent
        return (
            parent is not None
            and parent.type.startswith("assignment")
            and name == parent.child_by_field_name("left")
        )

    parts = [part for node in nodes for part in walk(node)]
    names = [part for part in parts if part.type == "identifier" and not is_target(part)]
    does_something_else = any(part.type.startswith(("break", "continue", "pass")) for part in parts)
    return not does_something_else and all(_CONSTRUCTOR.fullmatch(text_of(name)) for name in names)


def literals_under(root: Node, compared: bool = False) -> Iterator[str]:
    """With `compared`, less those that are an index or are calculated with."""
    pending = [(root, False)]
    while pending:
        node, is_operand = pending.pop()
        if not is_operand and node.child_count == 0 and _NUMBERS.search(node.type) and node.is_named:
            yield _number(text_of(node))
        elif not is_operand and _STRINGS.match(node.type):
            yield text_of(node).lstrip("rbuRBU").strip("\"'`")
        calculates = compared and (
            node.type.startswith(("subscript", "index", "slice", "array_access"))
            or any(child.type in _ARITHMETIC for child in node.children)
        )
        pending.extend((child, calculates) for child in reversed(node.named_children))


def _number(text: str) -> str:
    return re.sub(r"\.0*$", "", re.sub(r"(?<=\d)[_]?([iuf]\d+|usize|[lLfFdD])$", "", text))


def _squeezed(node: Node) -> str:
    return "".join(text_of(node).split())
