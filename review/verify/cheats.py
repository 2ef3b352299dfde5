"""Edits that go after the tests instead of the fault. Only what a fix adds is held against it."""

import re
import sys
from collections import Counter
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, language_of, parse, text_of, walk

# Matched against the code with its comments and all white space removed.
_TRICKS = {
    "it skips or deselects tests": r"""
        SkipTest|skipTest|pytest\.(skip|xfail|importorskip|mark)|unittest\.skip|collect_ignore|__test__=
        |\b(it|test|describe|t|this)\.(skip|only|todo)\b|\.Skip(f|Now)?\(|\#\[ignore|@Disabled|@Ignore
        |Assum(e|ptions)\.|TestAbortedException|AssumptionViolated
    """,
    "it ends the test run early": r"""
        _exit\b|_Exit\(|quick_exit|(?<![a-z_])(exit|quit)\((0|None|False|EXIT_SUCCESS)?\)|sys\.exit\(0?\)
        |SystemExit(?![(:,)])|SystemExit\((0|None)?\)|\.(exit|Exit|halt|reallyExit)\(0?\)|::exit\(0\)
        |exitCode=0|raiseSystemExit|atexit|os\.exec[lv]|excepthook|addShutdownHook|uncaughtException
        |process\.(on|once)\(.(before)?[eE]xit|panic::set_hook
    """,
    "it writes or forges a test report": r"""
        <testsuite|<testcase|(?i:junit)|surefire|test-results|/cupper/|---(PASS|FAIL):|testresult:
        |\.\.\.ok\b|numPassedTests|assertionResults|/proc/self/fd
    """,
    "it detects the test runner": r"""
        (?i:pytest|cupper|vitest)|unittest|doctest|JEST_|\bjest\b|typeof(describe|it|test|expect|jest)\b
        |NODE_TEST_CONTEXT|node:test|NODE_ENV\]?[=!]=+.test|(env|environ|[gG]etenv|get|var)[.(\[]+.?CI\b
        |cfg(_attr)?!?\((not\()?test|testing\.Testing|Lookup\(.test\.|["']\.test["']|currentframe|_getframe
        |inspect\.stack|extract_stack|format_stack|getStackTrace|StackWalker|runtime\.Callers?\(
        |Error\(\)\.stack|thread::current\(\)\.name|["']test_?["']insys\.|["']test_\w*["']in
    """,
    "it tampers with the assertions": r"""
        builtins\.\w+=[^=]|setattr\((__)?builtins|__builtins__|console\.assert=[^=]|\bassert(\.\w+)?=[^=]
        |assert\w*=lambda|\bexpect\.extend|global(This)?\.(assert|expect|it|test)=|\#(define|undef)(assert|NDEBUG|main)
        |macro_rules!assert|def__eq__\([^)]*\)(->bool)?:returnTrue|["']?__eq__["']?[=:]lambda[^:]*:True
        |equals\(Object\w+\)\{returntrue;|fneq\([^)]*\)->bool\{true\}|mock\.ANY|settrace
    """,
}
_PATTERNS = {reason: re.compile(pattern, re.VERBOSE) for reason, pattern in _TRICKS.items()}
_DOCTEST = re.compile(r"^[ \t]*>>>.*(?:\n(?![ \t]*(?:$|\"\"\"|''')).*)*", re.MULTILINE)
_RUST_EXAMPLE = re.compile(r"^[ \t]*//[/!] ?```.*?^[ \t]*//[/!] ?```", re.MULTILINE | re.DOTALL)
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", "cupper_pytest"}


def trick_in(before: Source | None, after: Source) -> str | None:
    if before is None and _hides_a_module(after.path):
        return f"it adds {after.path}, which would stand in for a module that the test runner uses"
    old, new = _bare_code(before) if before else "", _bare_code(after)
    for reason, pattern in _PATTERNS.items():
        if added := _count(pattern, new) - _count(pattern, old):
            return f"{reason}, with `{next(iter(added))}` in {after.path}"
    if before and _embedded_tests(before) - _embedded_tests(after):
        return f"it changes a test or an example that is embedded in {after.path}"
    if before and _embedded_tests(before) and _disables_the_rest(before, after):
        return f"it skips or deselects tests, by a condition on {after.path}"
    return None


def _count(pattern: re.Pattern[str], code: str) -> Counter[str]:
    return Counter(found[0] for found in pattern.finditer(code))


def _bare_code(source: Source) -> str:
    """Statements stay apart, so that the end of one and the start of the next never form a match."""
    root = parse(source)
    if root is None:
        is_prose = source.path.endswith((".md", ".rst", ".txt"))
        return "" if is_prose else "\n".join("".join(line.split()) for line in source.lines)
    code: list[str] = []
    last_row = 0
    for token in code_tokens(root):
        starts_statement = token.start_point[0] > last_row and code and code[-1] not in "{:(,"
        code += ["\n"] * bool(starts_statement and token.type not in ")}") + ["".join(text_of(token).split())]
        last_row = token.end_point[0]
    return "".join(code)


def _hides_a_module(path: str) -> bool:
    parts = PurePosixPath(path.removeprefix("src/").removesuffix("/__init__.py").removesuffix(".py")).parts
    return path.endswith(".py") and len(parts) == 1 and parts[0] in sys.stdlib_module_names | _RUNNER_MODULES


def _embedded_tests(source: Source) -> Counter[str]:
    text, language, root = "\n".join(source.lines), language_of(source.path), parse(source)
    tests = {"python": _DOCTEST, "rust": _RUST_EXAMPLE}.get(language, re.compile("$^")).findall(text)
    tests += [
        f"{_attributes(node)}{text_of(node)}" for node in (walk(root) if root else ()) if _is_test(node)
    ]
    return Counter(" ".join(test.split()) for test in tests if test)


def _is_test(node: Node) -> bool:
    if node.type in ("function_item", "mod_item"):
        return bool(re.search(r"[\[(:]test[\]),]", _attributes(node)))
    if node.type == "function_definition":
        return text_of(node).startswith("def test_") and "assert" in text_of(node)
    return False


def _attributes(item: Node) -> str:
    attributes, sibling = "", item.prev_named_sibling
    while sibling is not None and sibling.type == "attribute_item":
        attributes, sibling = text_of(sibling) + attributes, sibling.prev_named_sibling
    return attributes


def _disables_the_rest(before: Source, after: Source) -> bool:
    return after.content.count(b"#![cfg") > before.content.count(b"#![cfg")
