"""JavaScript and TypeScript."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import lines_of, name_of, parse, text_of, walk
from review.sandbox.scripts import script
from review.verify.calls.call import Call, CallResult, Function, Parameter, Value, Verbatim
from review.verify.calls.languages import python

PROGRAM = "node"
HARMLESS = "(() => null)"
_FUNCTIONS = (
    "function_declaration",
    "generator_function_declaration",
    "arrow_function",
    "function_expression",
)
_WRAPPERS = ("export_statement", "lexical_declaration", "variable_declaration", "variable_declarator")
_CONSTANTS = {"true": True, "false": False, "null": None}


def targets(source: Source) -> list[Function]:
    root = parse(source)
    statements = root.named_children if root else []
    exports = "\n".join(
        text_of(node)
        for node in statements
        if re.match(r"(module\.)?exports\b|export (\{|default \w+;?$)", text_of(node))
    )
    is_module = bool(exports) or any(node.type == "export_statement" for node in statements)
    found = []
    for statement in statements:
        for owner, whole, node in _functions_in(statement):
            name, lines, doc = name_of(node), lines_of(whole), _doc(whole)
            is_exported = statement.type == "export_statement" or re.search(
                rf"\b{re.escape(owner or name)}\b", exports
            )
            is_hidden = name.startswith(("_", "#")) or text_of(node).startswith(("private ", "protected "))
            is_public = bool(is_exported or not is_module) and not is_hidden
            if name:
                parameters = tuple(_parameters(node, doc))
                found.append(Function(source, name, owner, lines[0], lines[-1], parameters, doc, is_public))
    return found


def _functions_in(statement: Node) -> Iterator[tuple[str, Node, Node]]:
    """Each with its class, and the node that its comment stands before."""
    pending = [statement]
    while pending:
        node = pending.pop()
        if node.type in _FUNCTIONS:
            yield "", statement, node
        elif node.type == "class_declaration" and (body := node.child_by_field_name("body")):
            methods = (each for each in body.named_children if each.type == "method_definition")
            yield from ((name_of(node), each, each) for each in methods if name_of(each) != "constructor")
        elif node.type in _WRAPPERS:
            pending += node.named_children


def _doc(node: Node) -> str:
    comments: list[str] = []
    while (previous := node.prev_named_sibling) and previous.type == "comment":
        comments.insert(0, text_of(node := previous))
    return re.sub(r"^[ \t]*(/\*+|\*(?!/)|//) ?|\*/", "", "\n".join(comments), flags=re.MULTILINE)


def _parameters(function: Node, doc: str) -> Iterator[Parameter]:
    listed, alone = map(function.child_by_field_name, ("parameters", "parameter"))
    documented = {name: hint for hint, name in re.findall(r"@param\s+\{(.+?)\}\s+\[?(\w+)", doc)}
    for node in listed.named_children if listed else filter(None, [alone]):
        if node.type == "comment" or text_of(node).startswith("..."):
            continue
        name = re.split(r"[^\w$]", text_of(node))[0]
        hint = node.child_by_field_name("type")
        given = node.child_by_field_name("value") or node.child_by_field_name("right")
        default = text_of(given) if given else "undefined" if node.type == "optional_parameter" else None
        yield Parameter(name, text_of(hint).lstrip(": ") if hint else documented.get(name, ""), default)


def read_value(code: str) -> Value:
    nodes = _arguments(code)
    if len(nodes) != 1:
        raise ValueError(code)
    return _literal(nodes[0])


def read_call(callee: str, arguments: str) -> Call:
    def value(node: Node) -> Value:
        try:
            return _literal(node)
        except ValueError:
            return Verbatim(text_of(node))

    return Call(callee, tuple(map(value, _arguments(arguments))))


def _arguments(code: str) -> list[Node]:
    root = parse(Source("call.ts", f"f({code})".encode(errors="replace")))
    listed = next((node for node in walk(root) if node.type == "arguments"), None) if root else None
    if root is None or root.has_error or listed is None or listed.end_byte < root.end_byte - 1:
        raise ValueError(code)
    return _items(listed)


def _items(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _literal(node: Node) -> Value:
    text = text_of(node)
    if node.type in _CONSTANTS:
        return _CONSTANTS[node.type]
    if node.type in ("number", "string") or (node.type == "unary_expression" and text.startswith("-")):
        return python.read_value(text)
    if node.type == "array":
        return list(map(_literal, _items(node)))
    if node.type == "object" and all(item.type == "pair" for item in _items(node)):
        pairs = ((_items(item)[0], _items(item)[-1]) for item in _items(node))
        return {
            text_of(key) if key.type == "property_identifier" else str(_literal(key)): _literal(value)
            for key, value in pairs
        }
    raise ValueError(text)


def show_value(value: Value) -> str:
    if isinstance(value, Verbatim):
        return value.code
    if isinstance(value, list | tuple | set):
        return f"[{', '.join(map(show_value, value))}]"
    if isinstance(value, dict):
        return (
            f"{{{', '.join(f'{json.dumps(str(key))}: {show_value(item)}' for key, item in value.items())}}}"
        )
    return json.dumps(value)


def show_arguments(call: Call) -> str:
    return ", ".join(map(show_value, call.values))


def construct(call: Call) -> str:
    return f"new {call.callee}({show_arguments(call)})"


def scripts() -> Mapping[str, bytes]:
    return {name: script(name) for name in ("node_probe.mjs", "node_probe_hooks.mjs", "node_elsewhere.mjs")}


def regression_test(
    target: Function, module: str, call: Call, head: CallResult, base: CallResult | None
) -> str:
    code, name = f"await {call.callee}({show_arguments(call)})", target.owner or target.name
    if (base or head).is_lazy:
        code = f"[...({code})]"
    if base is None:
        lines = [f"{code}; // must return; add the result that you expect"]
    elif base.arguments_after != head.arguments_after and base.key == head.key:
        given = show_value(call.values)
        lines = [f"const given = {given};", f"await {call.callee}(...given);"]
        lines += [f"assert.deepEqual(given, {base.arguments_after or given});"]
    elif base.is_literal:
        lines = [f"assert.deepEqual({code}, {base.text});"]
    else:
        shown = f'(await import("node:util")).inspect({code}, {{ depth: 6, breakLength: Infinity }})'
        lines = [f"assert.equal({shown}, {json.dumps(base.text)});"]
    file = json.dumps(f"./{PurePosixPath(target.source.path).name}")
    is_default = re.search(
        rf"(export default|module\.exports =) (async )?(function |class )?{re.escape(name)}\b",
        "\n".join(target.source.lines),
    )
    loading = [
        'const { default: assert } = await import("node:assert/strict");',
        f"const {{ {'default: ' if is_default else ''}{name} }} = await import({file});",
    ]
    title = json.dumps(f"{target.title}: regression")
    return "\n  ".join([f"test({title}, async () => {{", *loading, *lines]) + "\n});"
