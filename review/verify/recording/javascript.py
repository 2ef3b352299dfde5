"""JavaScript's calls are read from its tests, and then run to see which reach a changed line."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import lines_of, parse, text_of, walk
from review.sandbox.scripts import script
from review.verify.calls.languages import Language, javascript
from review.verify.guards.protected import is_test_case_file
from review.verify.recording.screening import screen
from review.verify.recording.script import Recording, Script

SUFFIX = ".ts"
VALUES: Language = javascript
ITERATOR = ""
MAX_FILES = 3  # each takes a process of its own
MAX_SCRIPTS = 400  # of one file
MAX_BODY = 3000
_FRAMEWORKS = re.compile(
    r"(node:)?(test|assert)\b|(vitest|jest|@jest|mocha|chai|tape?|ava|uvu|bun:test|should|expect)(/|$)"
)
_TEST = re.compile(r"(\w+\.)?(it|test)(\.(only|concurrent|serial))?")
_HOOK = re.compile(r"before(Each|All)?")
_ASSERTS = ("expect", "assert", "should")
_DECLARATIONS = ("lexical_declaration", "variable_declaration", "function_declaration", "class_declaration")


def record(recording: Recording) -> list[Script]:
    runner, scripts = recording.runner, list[Script]()
    for path in [each for each in recording.tests if is_test_case_file(each)][:MAX_FILES]:
        source = Source(path, runner.subject.tree.read(path) or b"")
        found = scripts_in(source, runner.environment.directory, recording.own.get(path, {}))
        scripts += sorted(dict.fromkeys(found), key=lambda each: not each.is_own)[:MAX_SCRIPTS]
    traced = runner.language.traced(runner.subject, runner.changed)
    outcomes = screen(scripts, screening_scripts, runner, traced, recording.seconds / MAX_FILES)
    return [
        replace(e, reaches=bool(seen and seen.reaches)) for e, seen in zip(scripts, outcomes, strict=True)
    ]


def screening_scripts(scripts: Sequence[Script], seconds: float, tree: str) -> list[tuple[str, list[int]]]:
    """One for each file of tests, as the names that two import may clash."""
    by_file = defaultdict[str, list[int]](list)
    for number, each in enumerate(scripts):
        by_file[each.imports].append(number)
    probes = []
    for imports, numbers in by_file.items():
        bodies = ",\n".join(f"async () => {{\n{scripts[number].body}\n}}" for number in numbers)
        call = f"await cupperScreen([{bodies}], {seconds / len(by_file)});"
        probes.append((f"{imports}\n{script('node_screen.mjs').decode()}\n{call}\n", numbers))
    return probes


def scripts_in(source: Source, directory: str, changed: Mapping[int, str]) -> Iterator[Script]:
    """One for each assertion, which prints what it would check. They run from the suite's `directory`."""
    root = parse(source)
    if root is None or root.has_error:
        return
    imports = [node for node in root.named_children if _specifier(node)]
    kept = [node for node in imports if not _FRAMEWORKS.match(text_of(_specifier(node) or node)[1:-1])]
    lacking = {name for node in imports if node not in kept for name in _names_in(node)} - {"require"}
    header = "\n".join(_moved(node, source.path, directory) for node in kept)
    for test in walk(root):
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
