"""Tree-sitter grammars, and the few questions asked of a syntax tree."""

import ast
import importlib
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

from review.change.notebooks import code_in, is_notebook
from review.change.source import Source

_PYTHON_PARSER = threading.Lock()
SCRIPT_BLOCK = re.compile(
    rb"""^<script\b(?:[^>"']|"[^"]*"|'[^']*')*>(?P<code>(?s:.*?))</script>""", re.MULTILINE
)


@dataclass(frozen=True)
class Grammar:
    name: str
    extensions: str
    functions: str
    classes: str
    imports: str
    package: str = ""
    entry: str = "language"


_JS_FUNCTIONS = (
    "function_declaration generator_function_declaration function_expression arrow_function method_definition"
)
_TS_CLASSES = "class_declaration abstract_class_declaration interface_declaration enum_declaration"
_GRAMMARS = (
    Grammar(
        "python",
        ".py .pyi",
        "function_definition",
        "class_definition",
        "import_statement import_from_statement",
    ),
    Grammar("javascript", ".js .jsx .mjs .cjs", _JS_FUNCTIONS, "class_declaration", "import_statement"),
    Grammar(
        "typescript",
        ".ts .mts .cts",
        _JS_FUNCTIONS,
        _TS_CLASSES,
        "import_statement",
        entry="language_typescript",
    ),
    Grammar("tsx", ".tsx", _JS_FUNCTIONS, _TS_CLASSES, "import_statement", "typescript", "language_tsx"),
    Grammar("go", ".go", "function_declaration method_declaration", "type_declaration", "import_declaration"),
    Grammar("rust", ".rs", "function_item", "struct_item enum_item trait_item impl_item", "use_declaration"),
    Grammar(
        "java",
        ".java",
        "method_declaration constructor_declaration",
        "class_declaration interface_declaration enum_declaration record_declaration",
        "import_declaration",
    ),
    Grammar("c", ".c", "function_definition", "struct_specifier", "preproc_include"),
    Grammar(
        "cpp",
        ".h .cc .cpp .cxx .hh .hpp .hxx",
        "function_definition",
        "class_specifier struct_specifier",
        "preproc_include",
    ),
)
_BY_EXTENSION = {extension: grammar for grammar in _GRAMMARS for extension in grammar.extensions.split()}


@dataclass(frozen=True)
class Definition:
    name: str
    start: int
    end: int
    is_function: bool


@dataclass(frozen=True)
class Outline:
    definitions: tuple[Definition, ...] = ()  # outer ones come before those inside them
    imports: tuple[str, ...] = ()


def grammar_for(path: str) -> Grammar | None:
    return _BY_EXTENSION.get(PurePosixPath(path).suffix.lower())


def language_of(path: str) -> str:
    grammar = grammar_for(path)
    return grammar.name if grammar else ""


def is_component(path: str) -> bool:
    return path.endswith((".vue", ".svelte"))


def script_of(source: Source) -> Source:
    """A component's code, each byte in its place and the markup blank. Any other file is all code."""
    if not is_component(source.path):
        return source
    text = "".join(f"{line}\n" for line in source.lines).encode()
    code = bytearray(re.sub(rb"[^\n]", b" ", text))
    for block in SCRIPT_BLOCK.finditer(text):
        code[block.start("code") : block.end("code")] = block["code"]
    return Source(f"{source.path}.ts", bytes(code))


def parse(source: Source) -> Node | None:
    grammar = grammar_for(source.path)
    if grammar is None:
        return None
    return Parser(_load(grammar)).parse("".join(f"{line}\n" for line in source.lines).encode()).root_node


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.named_children))


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def field_of(node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return text_of(child) if child else ""


def lines_of(node: Node) -> range:
    (first, _), (last, column) = node.start_point, node.end_point
    return range(first + 1, last + (2 if column or last == first else 1))


@lru_cache(maxsize=4)  # it is asked for each function of a file in turn
def outline(source: Source) -> Outline:
    grammar, root = grammar_for(source.path), parse(source)
    if grammar is None or root is None:
        return Outline()
    functions, classes = set(grammar.functions.split()), set(grammar.classes.split())
    definitions = []
    for node in walk(root):
        if node.type in functions or node.type in classes:
            decorated = node.parent if node.parent and node.parent.type == "decorated_definition" else node
            lines = lines_of(decorated)
            definitions.append(Definition(name_of(node), lines[0], lines[-1], node.type in functions))
    imports = [text_of(node) for node in root.named_children if node.type in grammar.imports.split()]
    return Outline(tuple(definitions), tuple(imports))


def code_tokens(root: Node) -> Iterator[Node]:
    """The leaves, less comments and docstrings."""
    pending = [root]
    while pending:
        node = pending.pop()
        if is_prose(node):
            continue
        if node.child_count and node.type != "string_content":
            pending.extend(reversed(node.children))
        elif node != root:
            yield node


def is_prose_file(path: str) -> bool:
    return path.endswith((".md", ".rst"))


def is_prose(node: Node) -> bool:
    is_docstring = node.type == "expression_statement" and [child.type for child in node.children] == [
        "string"
    ]
    return node.type.endswith("comment") or (
        is_docstring and node.parent is not None and node.parent.type in ("module", "block")
    )


@lru_cache(maxsize=4)
def prose_lines(source: Source) -> frozenset[int]:
    """Lines that hold no code. In a language without a grammar, none is known to."""
    root = parse(source)
    if root is None:
        return frozenset()
    return frozenset(range(1, len(source.lines) + 1)) - {
        line for token in code_tokens(root) for line in lines_of(token)
    }


def declared_names(source: Source, start: int, end: int) -> set[str]:
    """The functions, parameters and variables that these lines introduce."""
    root = parse(source)
    return {
        text_of(token)
        for token in (code_tokens(root) if root else ())
        if token.type == "identifier" and start <= lines_of(token)[0] <= end and _is_declared(token)
    }


def _is_declared(name: Node) -> bool:
    parent = name.parent
    if parent is None or re.search("binary|boolean|augmented|argument|invocation", parent.type):
        return False
    is_named_part = any(name == parent.child_by_field_name(part) for part in ("name", "left", "pattern"))
    return is_named_part or parent.type.endswith(("parameters", "typed_parameter", "pattern_list"))


def breaks_syntax(before: Source | None, after: Source) -> bool:
    """Whether an edit adds a syntax error. A grammar can lag its language, so old errors are excused."""
    faults = (_has_error, _is_misindented) if language_of(after.path) == "python" else (_has_error,)
    return any(has_fault(after) and not (before and has_fault(before)) for has_fault in faults)


def _has_error(source: Source) -> bool:
    if is_notebook(source.path):
        return code_in(source) is None
    root = parse(source)
    return root is not None and root.has_error


def _is_misindented(source: Source) -> bool:
    """Tree-sitter forgives this. Other complaints are left to it, as the project's Python may be newer."""
    try:
        with parsing_python():
            ast.parse(source.content)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return isinstance(error, IndentationError)
    return False


@contextmanager
def parsing_python() -> Iterator[None]:
    """Quietly, and in one thread at a time: on Python 3.11, two at once can end in a SystemError."""
    with _PYTHON_PARSER, warnings.catch_warnings(action="ignore"):
        yield


def name_of(node: Node) -> str:
    named = node
    while declarator := named.child_by_field_name("declarator"):  # C nests the name in declarators
        named = declarator
    if named is not node:
        return text_of(named)
    name = node.child_by_field_name("name") or (node.parent and node.parent.child_by_field_name("name"))
    return text_of(name) if name else ""


@cache
def _load(grammar: Grammar) -> Language:
    module = importlib.import_module(f"tree_sitter_{grammar.package or grammar.name}")
    return Language(getattr(module, grammar.entry)())
