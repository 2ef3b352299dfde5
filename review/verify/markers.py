"""Coverage of chosen lines in any toolchain: a copy of the file leaves a marker before each statement.

The marked copy runs apart from the exact bytes that are judged. Where a line cannot be marked, or the
copy does not build, the line counts as not executed.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, is_prose, language_of, lines_of, parse


@dataclass(frozen=True)
class Dialect:
    marker: str  # a statement that creates the file named by %s
    blocks: str  # nodes whose children are statements


_DIALECTS = {
    "python": Dialect(
        '__import__("os").close(__import__("os").open(%s, __import__("os").O_CREAT))', "module block"
    ),
}
_PUNCTUATION = set("{}()[];,")
# These hold code that runs only when called or chosen, with no statement to stand before.
_DEFERRED = (
    "lambda",
    "arrow_function",
    "lambda_expression",
    "closure_expression",
    "match_arm",
    "switch_rule",
)


class Unmarkable(Exception):
    """The message says which line cannot be measured, and why."""


@dataclass(frozen=True)
class Marked:
    content: bytes
    lines: dict[str, int]  # the line that each marker stands for


def mark(source: Source, lines: Collection[int], prefix: str) -> Marked:
    """Comments and blank lines need no marker; if they are all there is, the code after them gets one."""
    language, root = language_of(source.path), parse(source)
    if root is None or language not in _DIALECTS:
        raise Unmarkable(f"coverage of {source.path} cannot be measured")
    dialect = _DIALECTS[language]
    tokens = [token for token in code_tokens(root) if token.type not in _PUNCTUATION]
    touched = [token for token in tokens if any(line in lines for line in lines_of(token))]
    touched = touched or [token for token in tokens if lines_of(token)[0] > min(lines)][:1] or tokens[-1:]
    statements: dict[Node, int] = {}
    for token in touched:
        line = next((line for line in lines_of(token) if line in lines), lines_of(token)[0])
        statement = _witness(token, dialect)
        if statement is None:
            raise Unmarkable(f"{source.path}:{line} is not in a statement whose execution can be measured")
        statements.setdefault(statement, line)

    text = "".join(f"{line}\n" for line in source.lines).encode()
    markers = {}
    for number, statement in enumerate(sorted(statements, key=lambda node: -node.start_byte)):
        markers[f"{prefix}-{number}"] = statements[statement]
        code = dialect.marker % json.dumps(f"{prefix}-{number}")
        start = statement.start_byte
        indent = text[text.rfind(b"\n", 0, start) + 1 : start]
        text = text[:start] + code.encode() + (b"; " if indent.strip() else b"\n" + indent) + text[start:]
    return Marked(text.decode().encode(source.encoding), markers)


def _witness(token: Node, dialect: Dialect) -> Node | None:
    """The statement whose execution shows that this token's code ran."""
    blocks = dialect.blocks.split()
    node = token
    while node.parent is not None:
        body = next((child for child in node.children if child.type in blocks), None)
        # A signature, an `else` or an `except` has been exercised only once its body is entered.
        if body is not None and not node.type.endswith("_statement"):
            return next((s for s in body.named_children if not is_prose(s)), node)
        if node.type in _DEFERRED:
            return None
        if node.parent.type in blocks and node.type != "case_clause":
            return node
        node = node.parent
    return None
