"""The literal arguments in a script, and the script with one of them replaced."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import parse, text_of
from review.verify.calls.call import Value
from review.verify.recording.script import Script, ScriptLanguage

_LITERALS = {
    *("string", "concatenated_string", "template_string", "integer", "float", "number", "true", "false"),
    *("unary_operator", "unary_expression", "list", "tuple", "set", "array", "dictionary", "object"),
}
_LISTS_OF_ARGUMENTS = ("argument_list", "arguments")
_NOT_THE_PROJECTS = ("islice", "print", "log", "require", "import")


@dataclass(frozen=True, eq=False)
class Argument:
    start: int  # in bytes
    end: int
    code: str
    value: Value
    slot: tuple[str, str]  # the function's name and the parameter's name or position


def tree_of(body: str, language: ScriptLanguage) -> Node:
    root = parse(Source(f"script{language.SUFFIX}", body.encode(errors="replace")))
    assert root is not None
    return root


@lru_cache(maxsize=4096)
def arguments_in(body: str, language: ScriptLanguage) -> list[Argument]:
    """With literals that are assigned to a variable. Of nested ones, only the outermost."""
    return list(_arguments_in(tree_of(body, language), language))


def _arguments_in(node: Node, language: ScriptLanguage) -> Iterator[Argument]:
    if node.type in _LITERALS and (slot := _slot_of(node)):
        try:
            yield Argument(node.start_byte, node.end_byte, text_of(node), _value_of(node, language), slot)
            return
        except ValueError:  # it holds code
            pass
    for child in node.named_children:
        yield from _arguments_in(child, language)


def _value_of(node: Node, language: ScriptLanguage) -> Value:
    text = text_of(node)
    if node.type == "template_string" and not node.children[1:-1][1:] and "${" not in text:
        return text[1:-1]
    return language.VALUES.read_value(text)


def _slot_of(node: Node) -> tuple[str, str] | None:
    """None for a literal that is no input, such as a docstring or a key."""
    parent, name = node.parent, ""
    while parent and parent.type in (*_LITERALS, "pair", "keyword_argument"):
        if parent.type in ("pair", "keyword_argument"):
            if node == parent.named_children[0]:
                return None
            name = name or text_of(parent.named_children[0])
        node, parent = parent, parent.parent
    if parent is None:
        return None
    if parent.type in _LISTS_OF_ARGUMENTS and parent.parent:
        callee = text_of(parent.parent.named_children[0]).rpartition(".")[2]
        return (
            None if callee in _NOT_THE_PROJECTS else (callee, name or str(parent.named_children.index(node)))
        )
    is_input = parent.type in ("assignment", "assignment_expression", "variable_declarator", "subscript")
    return ("", name or text_of(parent.named_children[0])) if is_input else None


def with_code(script: Script, start: int, end: int, code: str) -> Script:
    body = script.body.encode(errors="replace")
    return replace(script, body=body[:start].decode() + code + body[end:].decode())
