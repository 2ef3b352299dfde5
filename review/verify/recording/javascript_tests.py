"""A file of JavaScript tests, taken apart into scripts that need no test framework."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import lines_of, parse, text_of, walk
from review.verify.recording.script import Script

MAX_BODY = 3000
_FRAMEWORKS = re.compile(
    r"(node:)?(test|assert)\b|(vitest|jest|@jest|mocha|chai|tape?|ava|uvu|bun:test|should|expect)(/|$)"
)
_TEST = re.compile(r"(\w+\.)?(it|test)(\.(only|concurrent|serial))?")
_HOOK = re.compile(r"before(Each|All)?")
_ASSERTS = ("expect", "assert", "should")
_DECLARATIONS = ("lexical_declaration", "variable_declaration", "function_declaration", "class_declaration")


@dataclass(frozen=True)
class ParsedTests:
    root: Node
    imports: Sequence[Node]
    header: str  # the imports, less the framework's, as they read from the suite's folder
    framework_names: set[str]
    project_names: set[str]

    @property
    def body(self) -> str:
        kept = (each for each in self.root.named_children if each not in self.imports)
        return "\n".join(text_of(each) for each in kept if each.type != "export_statement")


def parse_tests(source: Source, directory: str) -> ParsedTests | None:
    root = parse(source)
    if root is None or root.has_error:
        return None
    modules = {node: text_of(name)[1:-1] for node in root.named_children if (name := _specifier(node))}
    kept = [node for node in modules if not _FRAMEWORKS.match(modules[node])]
    own = (node for node in kept if modules[node].startswith((".", "@/", "~/", "#")))
    return ParsedTests(
        root,
        list(modules),
        "\n".join(_moved(node, source.path, directory) for node in kept),
        {name for node in modules if node not in kept for name in _bound_by(node)},
        {name for node in own for name in _bound_by(node)},
    )


def _bound_by(statement: Node) -> set[str]:
    """Less types, and the names that it gives an alias."""
    if text_of(statement).startswith("import type"):
        return set()
    names = _names_in(statement) - {"require"}
    for each in (node for node in walk(statement) if node.type == "import_specifier"):
        if text_of(each).startswith("type "):
            names -= _names_in(each)
        elif each.child_by_field_name("alias"):
            names.discard(text_of(each.named_children[0]))
    return names


def scripts_in(tests: ParsedTests, changed: Mapping[int, str]) -> Iterator[Script]:
    """One for each assertion, which prints what it would check."""
    imports, header, lacking = tests.imports, tests.header, tests.framework_names
    for test in walk(tests.root):
        if block := _callback_of(test, _TEST):
            # The test's own parameter is its framework's, as in `t.equal(...)`.
            parameters = _names_in(block.parent.named_children[0]) if block.parent else set()
            asserting, steps = {*_ASSERTS, *lacking, *parameters}, list[str]()
            for statement in (node for node in block.named_children if node.type != "comment"):
                if checked := _checked_by(statement, asserting):
                    body = _with_surroundings([*steps, f"console.log({checked});"], test, imports)
                    if len(body) <= MAX_BODY and asserting.isdisjoint(
                        re.findall(r"(?<![\w.'\"])\w+(?=[.(])", body)
                    ):
                        yield Script(header, body, is_own=any(line in changed for line in lines_of(test)))
                elif asserting.isdisjoint(_names_in(statement)) and statement.type != "return_statement":
                    steps.append(text_of(statement))


def _names_in(node: Node) -> set[str]:
    return {
        text_of(each) for each in walk(node) if re.fullmatch(r"(shorthand_\w+_)?identifier\w*", each.type)
    }


def _specifier(statement: Node) -> Node | None:
    """The string that names the module, where this statement loads one."""
    if statement.type == "import_statement":
        return statement.child_by_field_name("source")
    calls = (node for node in walk(statement) if node.type == "call_expression")
    required = (node for node in calls if re.fullmatch(r"require\(\s*['\"][^()]*\)", text_of(node)))
    call = next(required, None) if statement.type in _DECLARATIONS[:2] else None
    return call.named_children[-1].named_children[0] if call else None


def _moved(statement: Node, path: str, directory: str) -> str:
    written = text_of(_specifier(statement) or statement)
    if not written[1:].startswith("."):
        return text_of(statement)
    target = posixpath.relpath(posixpath.join(posixpath.dirname(path), written[1:-1]), directory or ".")
    return text_of(statement).replace(written, json.dumps("./" if target == "." else f"./{target}"))


def _callback_of(node: Node, callee: re.Pattern[str]) -> Node | None:
    function, arguments = map(node.child_by_field_name, ("function", "arguments"))
    if not (function and arguments and callee.fullmatch(text_of(function))):
        return None
    bodies = (each.child_by_field_name("body") for each in arguments.named_children)
    return next((each for each in bodies if each and each.type == "statement_block"), None)


def _checked_by(statement: Node, asserting: set[str]) -> str | None:
    """The first argument of the innermost call in a chain such as `expect(x).to.equal(y)`."""
    node, call = statement, None
    while node.type in ("expression_statement", "await_expression", "call_expression", "member_expression"):
        call, node = node if node.type == "call_expression" else call, node.named_children[0]
    arguments = call.child_by_field_name("arguments") if call and text_of(node) in asserting else None
    if not (arguments and (given := [e for e in arguments.named_children if e.type != "comment"])):
        return None
    if given[0].type in ("arrow_function", "function_expression"):  # it is expected to throw
        return f"await ({text_of(given[0])})()"
    is_awaited = statement.named_children[0].type == "await_expression"
    return "await " * is_awaited + text_of(given[0]) if _names_in(given[0]) else None


def _with_surroundings(steps: list[str], test: Node, imports: Sequence[Node]) -> str:
    """With the declarations that they use and the hooks that prepare those, from each enclosing block."""
    used = set(re.findall(r"[\w$]+", "\n".join(steps)))
    lines, block = list(steps), test.parent
    while block:
        around = block.named_children if block.type in ("program", "statement_block") else []
        chosen: list[Node] = []
        while more := [e for e in around if e not in (*chosen, *imports) and _provides(e, test) & used]:
            chosen += more
            used.update(*map(_names_in, more))
        chosen.sort(key=lambda node: (node.type not in _DECLARATIONS, node.start_byte))
        lines[:0] = (text_of(_callback_of(node.named_children[0], _HOOK) or node) for node in chosen)
        block = block.parent
    return "\n".join(lines)


def _provides(statement: Node, test: Node) -> set[str]:
    """The names that it declares or, where it is a hook or a call beside the tests, sets up."""
    if statement.type in _DECLARATIONS:
        named = (each.child_by_field_name("name") for each in (statement, *statement.named_children))
        return {name for each in named if each for name in _names_in(each)}
    if statement.type != "expression_statement" or statement.end_byte > test.start_byte:
        return set()
    if hook := _callback_of(statement.named_children[0], _HOOK):
        assigned = (each.named_children[0] for each in walk(hook) if each.type == "assignment_expression")
        return set(map(text_of, assigned))
    return set(re.findall(r"^([\w$]+)\.[\w$]+\(", text_of(statement))) - {"describe", "it", "test", "t", "vi"}
