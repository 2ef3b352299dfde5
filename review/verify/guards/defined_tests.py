"""The tests that a file defines, whether it is a file of tests or source with tests embedded in it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, is_prose, lines_of, name_of, parse, text_of, walk
from review.verify.guards.names import CALLS, HOLE, Names, arguments_of, callee_of, method_of, names_in

JS_RUNNERS = r"(?:node:test|bun:test|vitest|@jest/globals|mocha|ava|tap|tape|uvu|@playwright/test)"
_JS_TEST = re.compile(
    rf"(({JS_RUNNERS}|import\.meta\.vitest)(\.(it|test))?|it|test|specify|Deno\.test)(\.\w+(\(\))?)*\(\)"
)
_DOCTEST = re.compile(r"^[ \t]*>>>.*(?:\n(?![ \t]*(?:$|>>>|\"\"\"|''')).*)*", re.MULTILINE)
_RUST_EXAMPLE = re.compile(r"^//([/!]) ?```([^\n]*)(.*?)^//[/!] ?```", re.MULTILINE | re.DOTALL)
_RUST_RUNS = {"rust", "should_panic", "compile_fail"}  # the tags of a fenced block that cargo runs


@dataclass(frozen=True)
class DefinedTest:
    name: str
    node: Node


@dataclass(frozen=True)
class EmbeddedTest:
    """An inline test, or an example that can be run."""

    owner: str  # the definition that an example documents
    text: str  # apart from its layout


def tests_in(source: Source) -> list[DefinedTest]:
    names = names_in(source)
    return [
        DefinedTest(name, node.parent if node.parent and node.parent.type == "decorated_definition" else node)
        for node in names.nodes
        if (name := _test_name(node, names))
    ]


def tests_named(source: Source, ids: Collection[str]) -> list[DefinedTest]:
    """Those that these ids of a run stand for. An id ends with a title, or has a name among its words."""
    titles = [each.partition("::")[2] for each in ids]
    words = {word for title in titles for word in re.findall(r"\w+", title)}
    return [
        test
        for test in tests_in(source)
        if test.name in words or (test.node.type in CALLS and any(test.name in title for title in titles))
    ]


def _test_name(node: Node, names: Names) -> str | None:
    kind = node.type
    if kind == "call_expression" and names.language == "javascript":
        arguments = arguments_of(node)
        is_test = len(arguments) > 1 and any(map(_JS_TEST.fullmatch, names.of(node)))
        return names.string(arguments[0]).strip(HOLE) or "test" if is_test else None
    if kind == "function_definition" and names.language == "python":
        is_test = name_of(node).startswith("test")
    elif kind == "function_declaration" and names.language == "go":
        is_test = names.path.endswith("_test.go") and name_of(node).startswith(("Test", "Example", "Fuzz"))
    elif kind == "method_declaration" and names.language == "java":
        marks = (each for each in node.named_children[0].named_children if each.type.endswith("annotation"))
        is_test = name_of(node).startswith("test") or any("Test" in name_of(each) for each in marks)
    else:
        is_test = kind == "function_item" and _is_for_tests(node)
    return name_of(node) if is_test else None


def asserts(node: Node) -> bool:
    return any(map(is_assertion, walk(node)))


def is_assertion(node: Node) -> bool:
    callee = callee_of(node) if node.type in CALLS else None
    if callee is None:
        return node.type == "assert_statement"
    return method_of(node).lower().startswith("assert") or text_of(callee).startswith("assert.")


def embedded_tests(source: Source) -> Counter[EmbeddedTest]:
    names = names_in(source)
    found = [("", "".join(map(text_of, [*attributes_of(node), node]))) for node in _inline_tests(names)]
    if names.language == "python" and b">>>" in source.content:
        found += _doctests(names)
    elif names.language == "rust" and b"```" in source.content:
        found += _rust_examples(names)
    return Counter(EmbeddedTest(owner, " ".join(text.split())) for owner, text in found)


def _doctests(names: Names) -> Iterator[tuple[str, str]]:
    for holder in (node for node in names.nodes if node.type in ("module", "block")):
        owner = name_of(holder.parent) if holder.parent else ""
        for docstring in filter(is_prose, holder.named_children):
            text = re.sub(r"""^\w*("{3}|'{3})|("{3}|'{3})$""", "", text_of(docstring))
            yield from ((owner, example) for example in _DOCTEST.findall(text))


def _rust_examples(names: Names) -> Iterator[tuple[str, str]]:
    for holder in (node for node in names.nodes if node.type in ("source_file", "declaration_list")):
        comments: list[str] = []
        for item in [*holder.named_children, holder]:
            if item.type.endswith("comment"):
                comments.append(text_of(item).strip())
            elif item.type != "attribute_item":
                for marker, tags, code in _RUST_EXAMPLE.findall("\n".join(comments)):
                    if _RUST_RUNS.issuperset(re.findall(r"\b(?!edition)\w+", tags)):
                        yield (name_of(item) if marker == "/" and item != holder else ""), tags + _bare(code)
                comments = []


def _bare(example: str) -> str:
    """The code of a Rust example, without its own comments."""
    root = parse(Source("example.rs", re.sub(r"(?m)^//[/!]", "", example).encode()))
    return " ".join(map(text_of, code_tokens(root))) if root else example


@lru_cache(maxsize=16)
def inline_test_lines(source: Source) -> frozenset[int]:
    """Rust keeps tests in the file that they test, and Vitest can."""
    names = names_in(source) if source.path.endswith(".rs") or b".vitest" in source.content else None
    tests = _inline_tests(names) if names else ()
    return frozenset(
        line for node in tests for each in (*attributes_of(node), node) for line in lines_of(each)
    )


def _inline_tests(names: Names) -> Iterator[Node]:
    end = 0
    for node in names.nodes:
        if node.type in ("function_item", "mod_item"):
            is_test = _is_for_tests(node)
        elif node.type == "function_definition":
            # A product's `test_connection` takes arguments, or asserts nothing.
            parameters = node.child_by_field_name("parameters")
            is_bare = parameters is not None and text_of(parameters) in ("()", "(self)")
            is_test = is_bare and name_of(node).startswith("test_") and asserts(node)
        elif node.type == "if_statement" and names.language == "javascript":
            is_test = "import.meta.vitest" in names.of(node.named_children[0])
        else:
            continue
        if is_test and node.start_byte >= end:
            end = node.end_byte
            yield node


def attributes_of(item: Node) -> list[Node]:
    attributes, sibling = [], item.prev_named_sibling
    while sibling is not None and (sibling.type == "attribute_item" or sibling.type.endswith("comment")):
        attributes += [sibling] if sibling.type == "attribute_item" else []
        sibling = sibling.prev_named_sibling
    return attributes


def attribute_words(attribute: Node) -> list[str]:
    """`#[cfg(not(test))]` gives cfg, not and test. A feature that is named "test" gives nothing."""
    return [text_of(each) for each in walk(attribute) if each.type == "identifier"]


def _is_for_tests(item: Node) -> bool:
    return any(
        {"test", "rstest", "test_case"} & set(words) and not {"not", "cfg_attr", "any"} & set(words)
        for words in map(attribute_words, attributes_of(item))
    )
