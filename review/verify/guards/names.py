"""What the expressions of one file refer to, through its imports, aliases and constants.

After `from os import _exit as stop`, `stop(0)` is `os._exit()`. An environment variable is `$env.NAME`,
however it is read. A name that starts with `?` comes from something unknown, such as a parameter.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import grammar_for, is_prose, name_of, parse, text_of
from review.verify.guards.bindings import DECLARATIONS, IMPORTS, WILDCARD, Binding, declared_by, imported_by

UNKNOWN = "?"
HOLE = "\0"  # in a string's value: a part that is computed
CALLS = {
    "call",
    "call_expression",
    "new_expression",
    "method_invocation",
    "object_creation_expression",
    "macro_invocation",
}
STRINGS = {
    "string",
    "template_string",
    "concatenated_string",
    "string_literal",
    "raw_string_literal",
    "interpreted_string_literal",
}
_FAMILIES = {"typescript": "javascript", "tsx": "javascript", "cpp": "c"}
_MEMBERS = {
    "attribute",
    "member_expression",
    "selector_expression",
    "field_expression",
    "field_access",
    "scoped_identifier",
    "qualified_identifier",
    "scoped_type_identifier",
    "method_reference",
}
_SUBSCRIPTS = {"subscript", "subscript_expression", "index_expression", "array_access"}
_WRAPPERS = {
    "parenthesized_expression",
    "await",
    "await_expression",
    "as_expression",
    "non_null_expression",
    "try_expression",
    "reference_expression",
    "generic_function",
}
_LAMBDAS = {"lambda", "lambda_expression", "func_literal", "closure_expression"}
_NAMING_FIELDS = ("name", "attribute", "field")  # an identifier there is a label, and refers to nothing
_LOADERS = re.compile(
    r"__import__|importlib\.import_module|sys\.modules\.get|require|import|Class\.forName"
    r"|module\.createRequire\(\)|process\.getBuiltinModule"
)
_ENVIRONMENT_READERS = re.compile(
    r"\$env\.get|os\.getenv|(os|syscall)\.(Getenv|LookupEnv)|std\.env\.var(_os)?|(option_)?env!"
    r"|System\.getenv|(std\.|secure_)?getenv|Deno\.env\.get"
)
_SYNONYMS = [
    (re.compile(r"^(node:(?!test)|java\.lang\.|(globalThis|global|window|sys\.modules)\.(?=\w+\.))"), ""),
    (re.compile(r"^(os\.environb?|process\.env|import\.meta\.env|System\.getenv\(\))(?!\w)"), "$env"),
    (re.compile(r"^__builtins__"), "builtins"),
]
# These bound the work on generated or hostile code.
_MAX_DEPTH = 40
_MAX_MEANINGS = 6
_MAX_LENGTH = 300


@dataclass
class _Scope:
    outer: "_Scope | None"
    is_class: bool = False
    bindings: dict[str, list[Binding]] = field(default_factory=lambda: defaultdict(list))


class Names:
    def __init__(self, source: Source) -> None:
        grammar = grammar_for(source.path)
        self.path, self.root = source.path, parse(source)
        self.language = _FAMILIES.get(grammar.name, grammar.name) if grammar else ""
        self.nodes: list[Node] = []  # in order, less comments, docstrings and the insides of imports
        self.imports: list[Binding] = []
        self._top = _Scope(None)
        self._scopes: dict[int, _Scope] = {}  # by the id of each identifier that refers to something
        self._meanings: dict[int, tuple[str, ...]] = {}
        self._strings: dict[int, str] = {}
        if grammar and self.root:
            self._read(self.root, set(grammar.functions.split()), set(grammar.classes.split()))

    def _read(self, root: Node, functions: set[str], classes: set[str]) -> None:
        pending = [(root, self._top)]
        while pending:
            node, scope = pending.pop()
            kind = node.type
            if kind in ("identifier", "type_identifier"):
                self._scopes[node.id] = scope
            elif kind in IMPORTS:
                for binding in imported_by(node, self.language):
                    self.imports.append(binding)
                    (self._top if binding.name == WILDCARD else scope).bindings[binding.name].append(binding)
                continue
            elif is_prose(node):
                continue
            elif kind in functions or kind in classes or kind in _LAMBDAS:
                if not (
                    scope.is_class or kind.startswith(("method", "arrow")) or kind.endswith("expression")
                ):
                    scope.bindings[name_of(node)].append(Binding(name_of(node)))
                scope = _Scope(scope, kind in classes)
            self.nodes.append(node)
            if kind in DECLARATIONS:
                for binding in declared_by(node):
                    scope.bindings[binding.name].append(binding)
            if children := node.named_children:
                is_labelled = not kind.endswith(("annotation", "identifier"))
                labels = [node.child_by_field_name(name) for name in _NAMING_FIELDS if is_labelled]
                if kind.endswith("identifier"):  # `std::process::exit`
                    labels = [*children[1:]]
                pending.extend(
                    (child, scope)
                    for child in reversed(children)
                    if child.type != "identifier" or child not in labels
                )

    @cached_property
    def references(self) -> list[tuple[str, Node]]:
        """Each expression that may refer to something outside its function, with each of its meanings."""
        nodes = filter(self.refers, self.nodes)
        return [(name, node) for node in nodes for name in self.of(node) if name != UNKNOWN]

    def refers(self, node: Node) -> bool:
        kind = node.type
        return kind in CALLS or kind in _MEMBERS or kind in _SUBSCRIPTS or node.id in self._scopes

    def bindings_of(self, node: Node) -> list[Binding]:
        """Of an identifier. Blocks are not told apart: a name belongs to its whole function."""
        scope, name = self._scopes.get(node.id), text_of(node)
        while scope and name not in scope.bindings:
            scope = scope.outer
        return scope.bindings[name][:_MAX_MEANINGS] if scope else []

    def value_of(self, node: Node) -> Node:
        """The expression itself, past brackets and past variables that are set only once."""
        for _ in range(_MAX_DEPTH):
            bindings = self.bindings_of(node) if node.type == "identifier" else []
            if len(bindings) == 1 and bindings[0].value and not bindings[0].suffix:
                node = bindings[0].value
            elif node.type in _WRAPPERS and node.named_children:
                node = node.child_by_field_name("value") or node.named_children[0]
            else:
                break
        return node

    def of(self, node: Node, depth: int = 0) -> tuple[str, ...]:
        """All that it may mean, as a variable can be set twice."""
        if node.id not in self._meanings:
            if depth > _MAX_DEPTH:
                return (UNKNOWN,)
            self._meanings[node.id] = (UNKNOWN,)  # ends a cycle such as `x = x.next`
            found = dict.fromkeys(_canonical(name[:_MAX_LENGTH]) for name in self._resolve(node, depth + 1))
            self._meanings[node.id] = tuple(found)[: 2 * _MAX_MEANINGS] or (UNKNOWN,)
        return self._meanings[node.id]

    def _resolve(self, node: Node, depth: int) -> Iterator[str]:
        kind, parts = node.type, node.named_children
        if kind in ("identifier", "type_identifier", "namespace_identifier"):
            bindings = self.bindings_of(node)
            for binding in bindings:
                if binding.value:
                    yield from (name + binding.suffix for name in self.of(binding.value, depth))
                else:
                    yield binding.suffix or UNKNOWN
            if not bindings:
                yield text_of(node)
                yield from (f"{each.suffix}.{text_of(node)}" for each in self._top.bindings.get(WILDCARD, ()))
        elif kind in ("import", "meta_property"):
            yield text_of(node)
        elif kind in CALLS:
            yield from self._call(node, depth)
        elif not parts:
            return
        elif kind in _MEMBERS and len(parts) == 1:  # `::exit`
            yield text_of(parts[0])
        elif kind in _MEMBERS:
            member = text_of(parts[-1]).replace("::", ".")
            yield from (f"{name}.{member}" for name in self.of(parts[0], depth))
        elif kind in _SUBSCRIPTS:
            key = text_of(parts[-1]) if text_of(parts[-1]).isdigit() else self.string(parts[-1])
            yield from (name + ("[]" if HOLE in key else f".{key}") for name in self.of(parts[0], depth))
        elif kind in _WRAPPERS:
            yield from self.of(node.child_by_field_name("value") or parts[0], depth)

    def _call(self, node: Node, depth: int) -> Iterator[str]:
        arguments, callee = arguments_of(node), callee_of(node)
        if node.type == "method_invocation" and callee and (owner := node.child_by_field_name("object")):
            callees = tuple(f"{name}.{text_of(callee)}" for name in self.of(owner, depth))
        else:
            mark = "!" if node.type == "macro_invocation" else ""
            callees = tuple(name + mark for name in self.of(callee, depth)) if callee else ()
        for name in callees:
            takes_key = _LOADERS.fullmatch(name) or _ENVIRONMENT_READERS.fullmatch(name)
            if takes_key and arguments and HOLE not in (key := self.string(arguments[0])):
                yield key if _LOADERS.fullmatch(name) else f"$env.{key}"
            elif name in ("getattr", "Reflect.get") and len(arguments) > 1:
                key = self.string(arguments[1])
                yield from (f"{owner}.{key}" for owner in self.of(arguments[0], depth) if HOLE not in key)
            else:
                yield f"{name}()"

    def string(self, node: Node, depth: int = 0) -> str:
        """The text that it evaluates to, with a HOLE for whatever is not constant."""
        if node.id not in self._strings:
            if depth > _MAX_DEPTH:
                return HOLE
            self._strings[node.id] = HOLE
            self._strings[node.id] = self._fold(self.value_of(node), depth + 1)[:_MAX_LENGTH]
        return self._strings[node.id]

    def _fold(self, node: Node, depth: int) -> str:
        if node.type == "concatenated_string" or operator_of(node) == "+":
            return "".join(self.string(part, depth) for part in node.named_children)
        if node.type not in STRINGS:
            return HOLE
        return "".join(
            self.string(part.named_children[0], depth)
            if part.type in ("interpolation", "template_substitution") and part.named_children
            else text_of(part)
            for part in node.named_children
            if part.type not in ("string_start", "string_end")
        )


@lru_cache(maxsize=32)
def names_in(source: Source) -> Names:
    return Names(source)


def callee_of(call: Node) -> Node | None:
    fields = ("function", "constructor", "macro", "name", "type")
    return next(filter(None, map(call.child_by_field_name, fields)), None)


def method_of(call: Node) -> str:
    """The last word of what is called, whatever it is called on."""
    callee = callee_of(call) if call.type in CALLS else None
    while callee is not None and callee.type in _MEMBERS and callee.named_children:
        callee = callee.named_children[-1]
    return text_of(callee) if callee and not callee.named_child_count else ""


def receiver_of(call: Node) -> Node | None:
    callee = callee_of(call)
    is_member = callee is not None and callee.type in _MEMBERS and callee.named_child_count > 1
    return callee.named_children[0] if callee and is_member else call.child_by_field_name("object")


def arguments_of(call: Node) -> list[Node]:
    holder = call.named_children[-1] if call.type == "macro_invocation" else None
    holder = holder or call.child_by_field_name("arguments")
    if holder is None or holder.type in ("generator_expression", "template_string"):
        return [holder] if holder else []
    return [each for each in holder.named_children if not each.type.endswith("comment")]


def operator_of(node: Node) -> str:
    is_binary = node.type in ("binary_expression", "binary_operator", "comparison_operator")
    return node.children[1].type if is_binary and node.child_count > 2 else ""


def _canonical(name: str) -> str:
    if not name.startswith(UNKNOWN):
        for pattern, replacement in _SYNONYMS:
            name = pattern.sub(replacement, name)
    return name
