"""JavaScript probes whose text alone shows that they say nothing about what the code under review does."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import field_of, lines_of, outline, parse, script_of, text_of, walk
from review.verify.probes.sides import Sides

_REPLACES = re.compile(
    r"(Object|Reflect)\.(assign|set|setPrototypeOf|(define|delete)Propert\w+)|.*\.(spyOn|stub|method)"
)
_MOCKS_A_MODULE = re.compile(r"(vi|jest)\.(mock|doMock)|.*mock\.module")
_ASSIGNMENTS = ("assignment_expression", "augmented_assignment_expression")
_CALLS = ("call_expression", "new_expression")


def refusal_of_script(script: Source, sides: Sides) -> str | None:
    root = parse(script)
    assert root is not None
    nodes = list(walk(root))
    if root.has_error:
        fault = next((node for node in nodes if node.is_error or node.is_missing), root)
        return f"it does not parse, at line {lines_of(fault)[0]}"
    imported, added = set(_imported(nodes)), set(_added(sides))
    for node in nodes:
        if _patches(node, imported):
            return f"it patches the project's own code, at `{text_of(node)[:80]}`"
        if node.type == "string" and re.search(r"\.\w+\?(raw|url|inline)\b", text_of(node)):
            return "it reads the source of the code under review"
        if _looks_for(node, added) or (node.type == "property_identifier" and _is_private(node, sides)):
            return f"it looks at names that only one side has, at `{text_of(node)[:80]}`"
    if failure := next(filter(_fails_regardless, root.named_children), None):
        return f"it fails whatever the project does, at `{text_of(failure)[:80]}`"
    return None


def _imported(nodes: list[Node]) -> Iterator[str]:
    """The names that are bound to a file of the project, or to an export of one."""
    for node in nodes:
        is_import = node.type == "import_statement" and re.match(r""".[.~#@][./]""", field_of(node, "source"))
        is_required = re.match(r"""(require|await import)\(.\.[^)]*\)$""", field_of(node, "value"))
        if is_import or (node.type == "variable_declarator" and is_required):
            yield from re.findall(r"[\w$]+", text_of(node.named_children[0]))


def _patches(node: Node, imported: set[str]) -> bool:
    """To set `client.defaults.timeout` is to configure it, and is allowed."""
    owner = ""
    if node.type in _ASSIGNMENTS or text_of(node).startswith("delete "):
        owner = field_of(node.named_children[0], "object")
    elif node.type == "call_expression":
        if _MOCKS_A_MODULE.fullmatch(field_of(node, "function")):
            return True
        if _REPLACES.fullmatch(field_of(node, "function")):
            owner = field_of(node, "arguments").strip("()").partition(",")[0]
    name, _, rest = owner.partition(".")
    return owner == "require.cache" or (name in imported and (not rest or rest.endswith("prototype")))


def _added(sides: Sides) -> Iterator[str]:
    """The functions, classes and files that only head has."""
    for path, content in sides.head.items():
        names = [each.name for each in outline(script_of(Source(path, content or b""))).definitions]
        yield from sides.new_names.intersection([*names, PurePosixPath(path).stem])


def _is_private(name: Node, sides: Sides) -> bool:
    """An underscore also starts ordinary data, such as `_id`, which the probe then has to supply."""
    is_read = name.parent is not None and name.parent.type == "member_expression"
    return is_read and text_of(name) in sides.private_names


def _looks_for(node: Node, added: set[str]) -> bool:
    """Whether it carries on where the base lacks something, and so can print what it likes for that side."""
    text = text_of(node)
    if node.type == "try_statement":
        text = field_of(node, "body")
    elif node.type == "binary_expression" and field_of(node, "operator") == "in":
        text = field_of(node, "left")
    elif not (text.startswith("typeof ") and node.type == "unary_expression" and not text.endswith(")")):
        return False
    return not added.isdisjoint(re.findall(r"\w+", text))


def _fails_regardless(statement: Node) -> bool:
    """Where the base lacks what a probe uses, any failure on head would pass for a difference."""
    if statement.type == "throw_statement":
        return True
    call = statement.named_children[0] if statement.type == "expression_statement" else statement
    arguments = call.child_by_field_name("arguments")
    if not (arguments and re.fullmatch(r"assert(\.\w+)*", field_of(call, "function"))):
        return False
    return not any(node.type.endswith("identifier") or node.type in _CALLS for node in walk(arguments))
