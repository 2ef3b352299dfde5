"""The names that an import or a declaration introduces, and what each stands for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from review.change.syntax import text_of, walk

WILDCARD = "*"  # the name under which `from os import *` and its like are bound

# By node type: the fields that hold the names and their value.
_ASSIGNMENTS = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "assignment_statement": ("left", "right"),
    "short_var_declaration": ("left", "right"),
    "named_expression": ("name", "value"),
    "variable_declarator": ("name", "value"),
    "var_spec": ("name", "value"),
    "const_spec": ("name", "value"),
    "const_item": ("name", "value"),
    "static_item": ("name", "value"),
    "let_declaration": ("pattern", "value"),
    "let_condition": ("pattern", "value"),
    "init_declarator": ("declarator", "value"),
}
_LOOPS = {
    "for_statement": ("left", "right"),
    "for_in_clause": ("left", "right"),
    "for_in_statement": ("left", "right"),
    "range_clause": ("left", "right"),
    "for_expression": ("pattern", "value"),
    "enhanced_for_statement": ("name", "value"),
}
_PARAMETER_LISTS = {
    "parameters",
    "lambda_parameters",
    "formal_parameters",
    "parameter_list",
    "closure_parameters",
    "inferred_parameters",
}
_SEQUENCES = {"pattern_list", "tuple_pattern", "expression_list", "tuple", "array_pattern", "array"}
_PATTERN = re.compile(r"pattern|_list$|_declarator$|parameter")
DECLARATIONS = {*_ASSIGNMENTS, *_LOOPS, *_PARAMETER_LISTS, "as_pattern", "arrow_function"}
IMPORTS = {
    "import_statement",
    "import_from_statement",
    "import_declaration",
    "use_declaration",
    "extern_crate_declaration",
}


@dataclass(frozen=True)
class Binding:
    """`name` stands for `value` followed by `suffix`. An import has only the suffix; a parameter, neither."""

    name: str
    value: Node | None = None
    suffix: str = ""


def declared_by(node: Node) -> Iterator[Binding]:
    field = node.child_by_field_name
    if node.type in _PARAMETER_LISTS:
        for parameter in node.named_children:
            kind = parameter.child_by_field_name("type")
            if kind and "." in text_of(kind) and parameter.type == "parameter_declaration":  # `t *testing.T`
                for name in parameter.children_by_field_name("name"):
                    yield Binding(text_of(name), None, text_of(kind).lstrip("*"))
            else:
                yield from _bind(parameter, None, "")
    elif node.type == "arrow_function":
        yield from _bind(field("parameter"), None, "")
    elif node.type == "as_pattern":
        yield from _bind(field("alias"), node.named_children[0], "")
    else:
        names, value = _ASSIGNMENTS.get(node.type) or _LOOPS[node.type]
        yield from _bind(field(names), field(value), "[]" if node.type in _LOOPS else "")


def _bind(pattern: Node | None, value: Node | None, suffix: str) -> Iterator[Binding]:
    if pattern is None:
        return
    parts, field = pattern.named_children, pattern.child_by_field_name
    if pattern.type == "identifier":
        is_single = value is not None and value.type == "expression_list" and value.named_child_count == 1
        yield Binding(text_of(pattern), value.named_children[0] if value and is_single else value, suffix)
    elif pattern.type == "shorthand_property_identifier_pattern":
        yield Binding(text_of(pattern), value, f"{suffix}.{text_of(pattern)}")
    elif pattern.type == "pair_pattern":
        yield from _bind(field("value"), value, f"{suffix}.{text_of(parts[0])}")
    elif pattern.type in _SEQUENCES:
        values = value.named_children if value and value.type in _SEQUENCES and not suffix else []
        for number, part in enumerate(parts):
            is_paired = len(values) == len(parts)
            yield from _bind(part, values[number], "") if is_paired else _bind(part, value, f"{suffix}[]")
    elif _PATTERN.search(pattern.type):
        inner = field("name") or field("pattern") or field("left") or field("declarator")
        for part in [inner] if inner else parts:
            yield from _bind(part, value, suffix) if part != field("type") else ()


def imported_by(node: Node, language: str) -> Iterator[Binding]:
    """Parts of a name are joined by dots in every language. One without a name is imported for effect."""
    readers = {"python": _python, "javascript": _javascript, "go": _go, "rust": _rust, "java": _java}
    for name, target in readers[language](node) if language in readers else ():
        yield Binding(name, None, target)


def _python(node: Node) -> Iterator[tuple[str, str]]:
    module = node.child_by_field_name("module_name")
    prefix = "" if module is None else text_of(module) + ("" if text_of(module).endswith(".") else ".")
    for each in node.children_by_field_name("name"):
        name, alias = text_of(each.child_by_field_name("name") or each), each.child_by_field_name("alias")
        if alias or module:
            yield text_of(alias or each), prefix + name
        else:
            yield name.partition(".")[0], name.partition(".")[0]
            yield "", name
    if module and node.named_children[-1].type == "wildcard_import":
        yield WILDCARD, text_of(module)


def _javascript(node: Node) -> Iterator[tuple[str, str]]:
    source = next((each for each in walk(node) if each.type == "string"), None)
    module = text_of(source)[1:-1] if source else ""
    yield "", module
    for each in walk(node):
        if each.type == "import_specifier":
            name = text_of(each.named_children[0])
            yield text_of(each.named_children[-1]), module if name == "default" else f"{module}.{name}"
        elif each.type in ("import_clause", "namespace_import", "import_require_clause"):
            yield from ((text_of(name), module) for name in each.named_children if name.type == "identifier")


def _go(node: Node) -> Iterator[tuple[str, str]]:
    for each in walk(node):
        if each.type == "import_spec":
            path, name = text_of(each.named_children[-1])[1:-1], each.child_by_field_name("name")
            yield (text_of(name).replace(".", WILDCARD) if name else path.rpartition("/")[2]), path


def _rust(node: Node) -> Iterator[tuple[str, str]]:
    pending = [("", node.child_by_field_name("argument"))]
    while pending:
        prefix, each = pending.pop()
        if each is None:
            continue
        path = each.child_by_field_name("path")
        if each.type == "use_list":
            pending += [(prefix, part) for part in each.named_children]
        elif each.type == "scoped_use_list":
            pending.append((f"{prefix}{text_of(path)}::" if path else prefix, each.named_children[-1]))
        else:
            is_renamed = path is not None and each.type == "use_as_clause"
            written = prefix + text_of(path if path and is_renamed else each)
            target = written.removesuffix("::self").strip(":").replace("::", ".")
            name = text_of(each.named_children[-1]) if is_renamed else target.rpartition(".")[2]
            yield name, target.removesuffix(".*")


def _java(node: Node) -> Iterator[tuple[str, str]]:
    for each in node.named_children:
        if each.type.endswith("identifier"):
            is_wildcard = node.named_children[-1].type == "asterisk"
            yield WILDCARD if is_wildcard else text_of(each).rpartition(".")[2], text_of(each)
