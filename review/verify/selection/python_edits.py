"""An edit to a Python module, as the functions that a test must call to notice it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, field_of, is_prose, parse, text_of

_IMPORTS = ("import_statement", "import_from_statement")
_PLAIN_DECORATORS = {"@staticmethod", "@classmethod", "@property"}


@dataclass
class FunctionEdits:
    edited: set[str] = field(default_factory=set)  # or removed
    decorated: set[str] = field(
        default_factory=set
    )  # of those; a decorator may compile one, and never call it
    redeclared: set[str] = field(default_factory=set)  # of those; they take other arguments, or are gone
    added_methods: set[str] = field(default_factory=set)  # each may override another, or be found by its name


@dataclass(frozen=True)
class _Function:
    header: str
    body: str
    is_decorated: bool


@dataclass
class _Module:
    functions: defaultdict[tuple[str, ...], list[_Function]] = field(
        default_factory=lambda: defaultdict(list)
    )
    imports: set[tuple[str, str]] = field(default_factory=set)  # each name, and where it comes from
    rest: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)


def function_edits(old: Source, new: Source) -> FunctionEdits | None:
    """None where the edit does something when the module is imported."""
    before, after = _read(old), _read(new)
    if before is None or after is None or before.rest != after.rest:
        return None
    # An import that nothing uses is there for its effects.
    if any(name in before.names or after.names.count(name) < 2 for name, _ in after.imports - before.imports):
        return None
    if any(name in after.names or before.names.count(name) < 2 for name, _ in before.imports - after.imports):
        return None
    edits = FunctionEdits()
    for key in before.functions.keys() | after.functions.keys():
        was, now, name = before.functions[key], after.functions[key], key[-1]
        if was == now:
            continue
        is_decorated = any(each.is_decorated for each in (*was, *now))
        if [each.header for each in was] != [each.header for each in now]:
            is_special = name.startswith("__") and not (was and now)
            is_method = len(key) > 1
            # A name at the top of a module may be imported elsewhere, or hide another.
            if is_decorated or is_special or not (is_method or (now and (was or name not in before.names))):
                return None
            if not was:
                edits.added_methods |= {name} if is_method else set()
                continue
            edits.redeclared.add(name)
        edits.edited.add(name)
        edits.decorated |= {name} if is_decorated else set()
    return edits


def _read(source: Source) -> _Module | None:
    root, module = parse(source), _Module()
    if root is None or root.has_error:
        return None
    module.names = [text_of(token) for token in code_tokens(root) if token.type == "identifier"]
    for owners, node in _statements(root, ()):
        definition = node.child_by_field_name("definition") or node
        if (
            body := definition.child_by_field_name("body")
            if definition.type.endswith("_definition")
            else None
        ):
            header = (node.text or b"")[: body.start_byte - node.start_byte].decode(errors="replace")
            if definition.type == "class_definition":
                module.rest.append(header.strip())
                continue
            decorators = {text_of(each).strip() for each in node.children if each.type == "decorator"}
            function = _Function(header.strip(), text_of(body), not decorators <= _PLAIN_DECORATORS)
            module.functions[*owners, field_of(definition, "name")].append(function)
        elif node.type in _IMPORTS and not owners and "*" not in text_of(node):
            for each in node.children_by_field_name("name"):
                name = field_of(each, "alias") or text_of(each).partition(".")[0]
                module.imports.add((name, f"{field_of(node, 'module_name')} {text_of(each)}"))
        else:
            module.rest.append(f"{owners} {text_of(node)}")
    return module


def _statements(block: Node, owners: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Node]]:
    """Those of the module and of its classes, each with the classes that it lies in."""
    for node in (each for each in block.named_children if not is_prose(each)):
        yield owners, node
        definition = node.child_by_field_name("definition") or node
        if definition.type == "class_definition" and (body := definition.child_by_field_name("body")):
            yield from _statements(body, (*owners, field_of(definition, "name")))
