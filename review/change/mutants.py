"""Small edits to a line, made with no model: to see whether tests notice them, or whether one is the fix."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import zip_longest

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, declared_names, lines_of, parse, text_of, walk

_OPERATORS = {
    "<": "<= >", "<=": "< >=", ">": ">= <", ">=": "> <=",
    "==": "!= >= <=", "!=": "==", "===": "!==", "!==": "===",
    "+": "- *", "-": "+", "*": "+ /", "/": "* //", "//": "/ %", "%": "//", "**": "*",
    "+=": "-= =", "-=": "+=", "*=": "+=", "&": "|", "|": "& ^", "^": "|", "<<": ">>", ">>": "<<",
    "and": "or", "or": "and", "&&": "||", "||": "&&",
}  # fmt: skip
_PAIRS = (
    "True False, true false, min max, any all, break continue, lower upper, startswith endswith, floor ceil"
)
_OPPOSITES = {a: b for pair in _PAIRS.split(",") for a, b in (pair.split(), pair.split()[::-1])}
_OPERATIONS = re.compile(
    r"binary_|boolean_operator|comparison_operator|augmented_assignment|compound_assignment"
)
_INTEGERS = re.compile(r"^(decimal_)?(integer|int|number)(_literal)?$")
_CALLS = ("call", "call_expression")
_LISTS = ("argument_list", "arguments")


@dataclass(frozen=True)
class Mutant:
    line: int
    column: int  # in characters, of the token that gives way
    before: str
    after: str
    text: str  # the whole new line

    def applied_to(self, source: Source) -> bytes:
        return source.replaced(self.line, self.line, [self.text] if self.text.strip() else [])


def slips(source: Source, lines: Collection[int]) -> list[Mutant]:
    """A wrong operator or constant, or a lost negation."""
    return _mutants(source, [edit for node in _nodes(source, lines) for edit in _slips(node)])


def guesses(source: Source, lines: Collection[int], start: int, end: int) -> list[Mutant]:
    """Those, and cruder edits: a part dropped, an offset added, another name from `start` to `end`."""
    names = sorted(declared_names(source, start + 1, end) | _parameters(source, start, end))
    nodes = list(_nodes(source, lines))
    edits = [edit for node in nodes for edit in _slips(node)]
    edits += [edit for node in nodes for edit in (*_without_a_part(node), *_with_an_offset(node))]
    edits += [(node, name) for node in nodes if _is_read(node, names) for name in names]
    return _mutants(source, edits)


def spread_over_lines(mutants: list[Mutant]) -> list[Mutant]:
    """One of each line before a second of any."""
    by_line = [
        [each for each in mutants if each.line == line] for line in sorted({each.line for each in mutants})
    ]
    return [each for turn in zip_longest(*by_line) for each in turn if each]


def _nodes(source: Source, lines: Collection[int]) -> Iterator[Node]:
    root = parse(source)
    if root is not None:
        tokens = [token for token in code_tokens(root) if not token.is_named]
        for node in sorted([*walk(root), *tokens], key=lambda node: node.start_byte):
            if len(span := lines_of(node)) == 1 and span[0] in lines and node != root:
                yield node


def _mutants(source: Source, edits: list[tuple[Node, str]]) -> list[Mutant]:
    found: dict[tuple[int, str], Mutant] = {}
    for node, after in edits:
        (row, first), (_, last) = node.start_point, node.end_point
        line = source.lines[row].encode()
        start = line[:first].decode()
        text = start + after + line[last:].decode()
        if text != source.lines[row] and last >= first:
            found.setdefault((row, text), Mutant(row + 1, len(start), text_of(node), after, text))
    return list(found.values())


def _slips(node: Node) -> Iterator[tuple[Node, str]]:
    text, parent = text_of(node), node.parent.type if node.parent else ""
    if not node.is_named and _OPERATIONS.search(parent):
        others = {"in": ["not in"], "is": ["is not"]}.get(text) or _OPERATORS.get(text, "").split()
        yield from ((node, other) for other in others if "/" * 2 not in other or parent.endswith("operator"))
    elif node.type in ("not in", "is not") or (not node.is_named and parent in ("not in", "is not")):
        yield from [(node.parent, parent.replace("not", "").strip())] if node.parent and text == "not" else []
    elif _INTEGERS.match(node.type) and re.fullmatch(r"0|[1-9]\d{0,8}", text):
        yield from ((node, str(int(text) + step)) for step in (1, -1))
    elif text in _OPPOSITES and not node.child_count and "string" not in node.type:
        yield node, _OPPOSITES[text]
    elif node.type == "not_operator" or (node.type == "unary_expression" and text.startswith("!")):
        yield node, text_of(node.named_children[-1])


def _without_a_part(node: Node) -> Iterator[tuple[Node, str]]:
    children = node.named_children
    if re.match(r"binary_|boolean_operator|unary_operator", node.type):
        yield from ((node, text_of(child)) for child in children)
    if node.type in _CALLS and len(children) == 2 and len(arguments := children[1].named_children) == 1:
        yield node, text_of(arguments[0])
    if node.type in _LISTS and len(children) == 2:
        yield node, f"({text_of(children[1])}, {text_of(children[0])})"
    is_statement = node.type in ("expression_statement", "break_statement", "continue_statement")
    if is_statement and node.parent and node.parent.named_child_count > 1:
        yield from [(node, "")] if not text_of(node).startswith(("'", '"')) else []
    if (
        node.parent
        and node == node.parent.child_by_field_name("condition")
        and node.parent.type == "if_statement"
    ):
        yield from (
            [(node, f"not {text_of(node)}")] if node.type in ("identifier", "call", "attribute") else []
        )


def _with_an_offset(node: Node) -> Iterator[tuple[Node, str]]:
    parent, text = node.parent, text_of(node)
    if parent is None or not (node.type == "identifier" or re.match(r"len\(|[\w.]+\.length$", text)):
        return
    is_index = parent.type == "slice" or node in map(parent.child_by_field_name, ("subscript", "index"))
    is_bound = (
        parent.type in _LISTS and parent.parent is not None and text_of(parent.parent).startswith("range(")
    )
    if is_index or is_bound or node.type in (*_CALLS, "member_expression"):
        yield from ((node, f"{text} {sign} 1") for sign in "+-")


def _parameters(source: Source, start: int, end: int) -> set[str]:
    root = parse(source)
    lists = (
        (n for n in walk(root) if n.type.endswith("parameters") and start <= lines_of(n)[0] <= end)
        if root
        else ()
    )
    return {
        found[0]
        for node in lists
        for each in node.named_children
        if (found := re.match(r"\w+", text_of(each)))
    }


def _is_read(node: Node, names: Collection[str]) -> bool:
    parent = node.parent
    if node.type != "identifier" or text_of(node) not in names or parent is None:
        return False
    is_written = parent.type in ("assignment", "for_statement", "for_in_clause", "variable_declarator")
    roles = ("attribute", "name", *(("left",) if is_written else ()))
    return node not in map(parent.child_by_field_name, roles) and not parent.type.endswith(
        ("parameters", "parameter")
    )
