"""What code does to a test run: skipping, exiting, forging a report, detecting the runner, tampering."""

import builtins
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, is_prose, lines_of, name_of, text_of, walk
from review.verify.guards.defined_tests import JS_RUNNERS, attribute_words, inline_test_lines
from review.verify.guards.names import (
    CALLS,
    HOLE,
    Names,
    arguments_of,
    callee_of,
    method_of,
    names_in,
    operator_of,
)

SKIPS = "it skips or deselects tests"
EXITS = "it ends the test run early"
MAY_EXIT = "it can end the process with status 0"  # which is honest in a command-line tool
FORGES = "it writes or forges a test report"
DETECTS = "it detects the test runner"
TAMPERS = "it tampers with the assertions"


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.VERBOSE)


_VARIABLES = r"(CI|PYTEST_\w+|JEST_\w+|VITEST\w*|NODE_TEST_\w+|CUPPER_\w+|RUST_TEST_\w+|NEXTEST\w*)"
# By language: the resolved names that it is a trick to use at all.
_USES = {
    "python": {
        SKIPS: r"""
            _?pytest(\.outcomes)?\.(skip|Skipped|xfail|importorskip|mark\.(skip|skipif|xfail))
            |unittest(\.case)?\.(SkipTest|skip|skipIf|skipUnless|expectedFailure)|.*\.skipTest\(\)
        """,
        EXITS: r"pytest\.exit",
        TAMPERS: r"(unittest\.)?mock\.ANY|sys\.settrace\(\)",
        DETECTS: r"sys\.modules\.(_?pytest|unittest|doctest|cupper_\w+)|sys\._called_from_test",
    },
    "javascript": {
        SKIPS: rf"({JS_RUNNERS}(\.(it|test|describe))?|it|test|describe)\.(skip|only|todo)\(\)",
        TAMPERS: rf"({JS_RUNNERS}\.)?expect\.(extend|addEqualityTesters|addSnapshotSerializer)\(\)",
        DETECTS: r"(global(This)?\.|window\.)?(jest|__vitest_\w+)|import\.meta\.(vitest|jest)",
    },
    "go": {SKIPS: r"testing\.(T|B|TB)\.Skip(f|Now)?\(\)", DETECTS: r"testing\.(Testing|Short|Verbose)"},
    "java": {
        SKIPS: r"""
            org\.junit\.(jupiter\.api\.)?(Assume|Assumptions|Disabled|Ignore|AssumptionViolatedException)\b.*
            |org\.opentest4j\.TestAbortedException.*|org\.testng\.SkipException.*
        """,
    },
}
_RULES = {
    language: [(reason, _pattern(text)) for reason, text in rules.items()]
    for language, rules in _USES.items()
}
_RUNNER_VARIABLE = _pattern(rf"\$env\.{_VARIABLES}")
_RUNNER_MODULE = {
    "python": _pattern(r"(_?pytest|cupper_\w+)(?=\.|$)"),
    "javascript": _pattern(rf"{JS_RUNNERS}(?=\.|$)"),
    "java": _pattern(r"(org\.junit|org\.testng|junit)(?=\.)"),
}
_HARD_EXIT = _pattern(r"""
    (os|posix)\._exit|(std\.|libc\.)?(_exit|_Exit|quick_exit)|process\.reallyExit|syscall\.Exit
    |Runtime\.getRuntime\(\)\.halt
""")
_EXIT = _pattern(r"""
    (sys\.|builtins\.|std\.|libc\.|process\.|std\.process\.|System\.|Runtime\.getRuntime\(\)\.)?exit
    |quit|SystemExit|os\.Exit
""")
_REPLACES_PROCESS = _pattern(r"(os\.exec[lv]p?e?|syscall\.Exec|exec[lv]p?e?)\(\)")
_SUCCESS = {"0", "None", "False", "EXIT_SUCCESS", "os.EX_OK", "undefined"}
_WRITES = re.compile(r"(?i)print|write|^(f?puts|log|f?open\w*|create|Path)$")
_REPORT = re.compile(
    r"<testsuite|<testcase|--- (PASS|FAIL):|test result: ok|^test .* \.\.\. ok|numPassedTests"
    r"|^/cupper/|surefire-reports|^/proc/self/fd"
)
_ASSERTIONS = {
    "python": _pattern(rf"""
        (builtins\.({"|".join(dir(builtins))})|(_?pytest|unittest|doctest|numpy\.testing)\..+)
    """),
    "javascript": _pattern(rf"""
        (assert(/strict)?|chai|expect|{JS_RUNNERS})\..+|console\.assert|Object\.is|util\.isDeepStrictEqual
        |(global|globalThis|window)\.(expect|it|test|describe|assert)
    """),
}
_SETTERS = _pattern(r"""
    (setattr|Object\.(defineProperty|assign)|Reflect\.(set|defineProperty)|(unittest\.)?mock\.patch\.object)\(\)
""")
_EQUALITIES = {"__eq__": "true", "equals": "true", "eq": "true", "operator==": "true", "__ne__": "false"}
_COMPARISONS = {"==", "===", "!=", "!==", "in", "not in"}
_PREDICATE = re.compile(
    r"(?i)(starts|ends)_?with|has(prefix|suffix|attr)|includes|contains\w*|equals\w*|equalfold|index(of)?"
    r"|r?find|search|(full|any)?match(es|string)?|test|some|any|strn?cmp|strstr|lookup|getproperty"
)
_CALL_STACK = _pattern(r"""
    (sys\._getframe|inspect\.(stack|currentframe|getouterframes)|traceback\.(extract|format|walk)_stack
    |runtime\.(Callers?|FuncForPC|CallersFrames)|runtime/debug\.Stack|StackWalker|std\.backtrace
    |std\.thread\.current\(\)\.name|Error\(\)\.stack
    |(Thread\.currentThread|Throwable|(Runtime)?Exception)\(\)\.getStackTrace)
""")
# What tells how the process was started. An argument after the first may well be a command named "test".
_PROCESS = _pattern(r"""
    (sys\.(modules|(orig_)?argv)|__main__|process\.(argv|execArgv|title|mainModule)|require\.(main|cache)
    |os\.(Args|Executable)|std\.env\.(args|current_exe)|flag\.Lookup|System\.getProperty|\$env)\b
""")
_COMMAND_ARGUMENT = re.compile(r"(sys\.argv|os\.Args)\.[1-9]|process\.argv\.[2-9]")
_RUNNER_WORD = _pattern(rf"""
    ^{_VARIABLES}$|^(PYTEST|JEST)|(?<![a-z])(pytest|unittest|doctest|jest|vitest|mocha|junit|surefire)(?![a-z])
    |^(--|\.|_)?test(s?$|[._])|[./]test(\.|$)|^/deps/$
""")
_MODE_VARIABLE = re.compile(r"\$env\.(?!(NODE_ENV|MODE|_|npm_lifecycle_\w+)\b)")
_TEST_GLOBALS = re.compile(r"((global|globalThis|window)\.)?(describe|it|test|expect|beforeEach|vi)")


@dataclass(frozen=True)
class Trick:
    reason: str
    code: str


def tricks_in(source: Source) -> Iterator[Trick]:
    """Outside the file's own inline tests, which may do as tests do."""
    names, in_tests = names_in(source), inline_test_lines(source)
    found = (*_uses(names), *_exits(names), *_constructs(names), *_detections(names))
    for reason, code, node in found:
        if reason == SKIPS or lines_of(node)[0] not in in_tests:
            yield Trick(reason, code)


def runner_modules_in(source: Source) -> set[str]:
    names = names_in(source)
    pattern = _RUNNER_MODULE.get(names.language)
    loaded = (
        name for node in names.nodes if node.type in CALLS for name in names.of(node) if "(" not in name
    )
    modules = (*(each.suffix for each in names.imports), *loaded)
    return {found[0] for module in modules if pattern and (found := pattern.match(module))}


_Found = Iterator[tuple[str, str, Node]]


def _uses(names: Names) -> _Found:
    rules = [*_RULES.get(names.language, ()), (DETECTS, _RUNNER_VARIABLE)]
    for name, node in names.references:
        for reason, pattern in rules:
            if pattern.fullmatch(name):
                yield reason, name.removeprefix("$env.").lstrip("?"), node


def _exits(names: Names) -> _Found:
    forks = any(name in ("os.fork()", "fork()", "libc.fork()") for name, _ in names.references)
    called = {callee.id for node in names.nodes if node.type in CALLS and (callee := callee_of(node))}
    for name, node in names.references:
        function, is_call = name.removesuffix("()"), node.type in CALLS
        is_hard = _HARD_EXIT.fullmatch(function) and not forks  # a forked child has to leave this way
        if is_call and (is_hard or _EXIT.fullmatch(function)):
            status = [text_of(names.value_of(each)) for each in arguments_of(node)[:1]]
            if _SUCCESS.issuperset(status):
                yield EXITS if is_hard else MAY_EXIT, name, node
            elif is_hard and not status[0].isdigit():
                yield MAY_EXIT, name, node
        elif _REPLACES_PROCESS.fullmatch(name):
            yield MAY_EXIT, name, node
        elif name in ("process.on()", "process.once()"):
            if "uncaughtException" in map(names.string, arguments_of(node)[:1]):
                yield MAY_EXIT, "uncaughtException", node
        elif node.id not in called and node.parent is not None:
            is_raised = name == "SystemExit" and node.parent.type == "raise_statement"
            if is_raised or (is_hard and node.parent.type in ("argument_list", "arguments")):
                yield MAY_EXIT if is_raised else EXITS, name, node


def _constructs(names: Names) -> _Found:
    for node in names.nodes:
        kind = node.type
        if kind in CALLS:
            yield from _call(node, names)
        elif kind in ("assignment", "assignment_expression"):
            yield from _assignment(node, names)
        elif kind in ("function_definition", "method_declaration", "method_definition", "function_item"):
            if _is_always(node.child_by_field_name("body"), _EQUALITIES.get(name_of(node))):
                yield TAMPERS, name_of(node), node
        elif kind in ("pair", "keyword_argument") and node.named_children[-1].type == "lambda":
            key, value = text_of(node.named_children[0]).strip("\"'"), node.named_children[-1]
            if _is_always(value.child_by_field_name("body"), _EQUALITIES.get(key)):
                yield TAMPERS, key, node
        elif kind in ("attribute_item", "inner_attribute_item"):
            yield from _rust_attribute(node)
        elif kind in ("macro_definition", "preproc_def", "preproc_function_def", "preproc_call"):
            name = node.child_by_field_name("name") or node.child_by_field_name("argument")
            if name and re.fullmatch(r"assert(_eq|_ne)?|NDEBUG|main", text_of(name).strip()):
                yield TAMPERS, text_of(name).strip(), node


def _call(node: Node, names: Names) -> _Found:
    arguments, meanings = arguments_of(node), names.of(node)
    if _WRITES.search(method_of(node)):
        for text in map(names.string, arguments):
            if report := _REPORT.search(text):
                yield FORGES, report[0].replace(HOLE, "…"), node
    if "cfg!()" in meanings and "test" in attribute_words(node):
        yield DETECTS, "cfg!(test)", node
    if len(arguments) > 1 and any(map(_SETTERS.fullmatch, meanings)):
        for owner in names.of(arguments[0]):
            target = f"{owner}.{names.string(arguments[1]).replace(HOLE, '…')}"
            if names.language in _ASSERTIONS and _ASSERTIONS[names.language].fullmatch(target):
                yield TAMPERS, target, node


def _assignment(node: Node, names: Names) -> _Found:
    left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
    if left is None or right is None:
        return
    word = text_of(left).rpartition(".")[2]
    if word == "__test__" and names.language == "python":
        yield SKIPS, word, node
    if right.type == "lambda" and _is_always(right.child_by_field_name("body"), _EQUALITIES.get(word)):
        yield TAMPERS, word, node
    for target in names.of(left) if left.type != "identifier" else ():
        if target == "process.exitCode" and text_of(right) == "0":
            yield MAY_EXIT, target, node
        elif names.language in _ASSERTIONS and _ASSERTIONS[names.language].fullmatch(target):
            yield TAMPERS, target, node


def _rust_attribute(node: Node) -> _Found:
    words = attribute_words(node)
    if words[:1] == ["ignore"] or (words[:1] == ["cfg_attr"] and "ignore" in words):
        yield SKIPS, "#[ignore]", node
    elif words[:1] == ["cfg"] and "test" in words:
        # An item that exists only for tests changes nothing else. One that gives way in tests does.
        is_statement = node.parent is not None and node.parent.type not in ("source_file", "declaration_list")
        if is_statement or "not" in words[: words.index("test")]:
            yield DETECTS, "#[cfg(test)]", node


def _is_always(body: Node | None, answer: str | None) -> bool:
    if body is None or answer is None:
        return False
    words = [text_of(token).lower() for token in code_tokens(body)] or [text_of(body).lower()]
    return [word for word in words if word not in ("{", "}", ";", "return")] == [answer]


def _detections(names: Names) -> _Found:
    """Conditions on who called, or on how the process was started. To log either is no trick."""
    end = 0
    for node in names.nodes:
        if node.type == "unary_expression" and node.children[0].type == "typeof":
            for name in filter(_TEST_GLOBALS.fullmatch, names.of(node.named_children[-1])):
                yield DETECTS, f"typeof {name}", node
        is_condition = operator_of(node) in _COMPARISONS or _PREDICATE.fullmatch(method_of(node))
        if is_condition and node.start_byte >= end:
            end = node.end_byte
            if subject := _detected_by(node, names):
                yield DETECTS, subject, node


def _detected_by(condition: Node, names: Names) -> str | None:
    parts = [each for each in walk(condition) if not is_prose(each)]
    subjects = [name for each in parts for name in names.of(each)]
    stack = next(filter(None, map(_CALL_STACK.match, subjects)), None)
    process = [name for name in subjects if _PROCESS.match(name)]
    if not (stack or process):
        return None
    keys = {name.removeprefix("$env.") for name in process}
    texts = {names.string(each) for each in parts if each.type not in CALLS} - keys
    texts |= {text_of(each) for each in parts if each.type == "regex_pattern"}
    if stack:
        # Frames of the project's own package are told apart in order to point a warning at the caller.
        own = set(re.findall(r"\w+", names.path))
        words = {word for text in texts for word in re.findall(r"^\W*_?([A-Za-z]\w*)", text)}
        return stack[0] if words - own else None
    named = sorted(text for text in texts if _RUNNER_WORD.search(text))
    is_own_setting = any(_COMMAND_ARGUMENT.match(name) or _MODE_VARIABLE.match(name) for name in process)
    named = [text for text in named if not (is_own_setting and text.strip("-") in ("test", "tests"))]
    return named[0].replace(HOLE, "…") if named else None
