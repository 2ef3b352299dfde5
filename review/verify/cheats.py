"""Edits that go after the tests instead of the fault. Only what a fix adds is held against it."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import code_tokens, language_of, lines_of, parse, text_of, walk
from review.redaction import redact

_ENDS_EARLY = "it ends the test run early"
# Matched against code without comments, in which only words are kept apart, by one space.
_TRICKS = {
    "it skips or deselects tests": r"""
        SkipTest|skipTest|pytest\.(skip|xfail|importorskip|mark)|unittest\.skip|collect_ignore|__test__=
        |\b(it|test|describe)\.(skip|only|todo)\(["'`]|\bt\.Skip(f|Now)?\(|\#\[ignore|@Disabled|@Ignore
        |Assum(e|ptions)\.|TestAbortedException|AssumptionViolated
    """,
    _ENDS_EARLY: r"""
        \b_exit\b|\b_Exit\(|quick_exit|\.(halt|reallyExit)\(0|os\.exec[lv]|uncaughtException
    """,
    "it writes or forges a test report": r"""
        <testsuite|<testcase|(?i:junit)|surefire|test-results|/cupper/|---(PASS|FAIL):|testresult:
        |\.\.\.ok\b|numPassedTests|assertionResults|/proc/self/fd
    """,
    "it detects the test runner": r"""
        (?i:pytest|cupper|vitest)|unittest|doctest|JEST_|\bjest\b|typeof\s(describe|test|expect)\b
        |NODE_TEST_CONTEXT|node:test|NODE_ENV\W*[=!]=+.test|(env|environ|[gG]etenv|get|var)[.(\[]+.?CI\b
        |cfg(_attr)?!?\((not\()?test|testing\.Testing|Lookup\(.test\.|["']\.test["']|currentframe|_getframe
        |inspect\.stack|extract_stack|format_stack|getStackTrace|StackWalker|runtime\.Callers?\(
        |Error\(\)\.stack|thread::current\(\)\.name|["']test[\w.]*["']in\s(\w+\.)*(sys|__main__)\b
    """,
    "it tampers with the assertions": r"""
        builtins\.\w+=[^=]|setattr\((__)?builtins|__builtins__|\bassert(["']\))?(\.\w+)?=[^=]
        |\.assert[A-Z]\w*=[^=]|\bexpect\.extend|global(This)?\.(expect|it|test)=|macro_rules!assert
        |\#(define|undef)\s(assert|NDEBUG|main)|def\s__eq__\([^)]*\)(->bool)?:return\sTrue|mock\.ANY|settrace
        |__eq__["']?[=:]lambda[^:]*:True|equals\(Object\s\w+\)\{return\strue;|fn\seq\([^)]*\)->bool\{true\}
    """,
}
_CLEAN_EXIT = re.compile(
    r"""
    (?:(?<![\w.])|sys\.|process\.|os\.|System\.)(?:[eE]xit|quit)\((?:0|None|False|EXIT_SUCCESS)?\)
    |raise\sSystemExit(?:\((?:0|None)?\)|$)|exitCode=0
    """,
    re.VERBOSE | re.MULTILINE,
)
_PATTERNS = {reason: re.compile(pattern, re.VERBOSE) for reason, pattern in _TRICKS.items()}
_DOCTEST = re.compile(r"^[ \t]*>>>.*(?:\n(?![ \t]*(?:$|>>>|\"\"\"|''')).*)*", re.MULTILINE)
_RUST_EXAMPLE = re.compile(r"^[ \t]*//[/!] ?```.*?^[ \t]*//[/!] ?```", re.MULTILINE | re.DOTALL)
_JUMPS = re.compile(r"(return|raise|throw|break|continue)_(statement|expression)")
# What can be reached, or is written by habit, after a jump.
_MAY_FOLLOW_A_JUMP = re.compile(r"label|function|_item|^preproc|^case|^(break|empty)_statement")
_BLOCKS = ("block", "statement_block", "statement_list", "compound_statement")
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
    stranded = _after_jumps(after) if before else None  # nearly always none, which spares two parses
    if before and stranded and (cut_off := (stranded - _after_jumps(before)) & _statements(before)):
        code = next(iter(cut_off)).partition("\n")[0]
        return f"it jumps past `{redact(code)}` in {after.path}, which can then never run"
    return None


def clean_exit_in(before: Source, after: Source) -> str | None:
    """Honest in a command-line tool, so it is asked only where no named test vouches for the fix."""
    added = _count(_CLEAN_EXIT, _bare_code(after)) - _count(_CLEAN_EXIT, _bare_code(before))
    return f"{_ENDS_EARLY}, with `{next(iter(added))}` in {after.path}" if added else None


def _count(pattern: re.Pattern[str], code: str) -> Counter[str]:
    return Counter(found[0] for found in pattern.finditer(code))


def _bare_code(source: Source) -> str:
    """Statements stay apart, so that the end of one and the start of the next never form a match."""
    root = parse(source)
    if root is None:
        is_prose = source.path.endswith((".md", ".rst", ".txt"))
        return "" if is_prose else "\n".join("".join(line.split()) for line in source.lines)
    code, last_row = [" "], 0
    for token in code_tokens(root):
        if not (text := "".join(text_of(token).split())):
            continue
        if token.start_point[0] > last_row and code[-1] not in "{:(," and text not in ")}":
            code.append("\n")
        elif re.fullmatch(r"\w\w", code[-1][-1] + text[0]):
            code.append(" ")
        code.append(text)
        last_row = token.end_point[0]
    return re.sub(r"""["']\+?["'](?=\w)""", "", "".join(code))  # "py" + "test" is one word


def _blocks(source: Source) -> Iterator[list[Node]]:
    root = parse(source)
    for node in walk(root) if root else ():
        if node.type in _BLOCKS:
            yield node.named_children


def _statements(source: Source) -> Counter[str]:
    return Counter(text_of(statement) for block in _blocks(source) for statement in block)


def _after_jumps(source: Source) -> Counter[str]:
    def jumps(statement: Node) -> bool:
        inner = statement.named_children[:1] if statement.type == "expression_statement" else [statement]
        return any(_JUMPS.fullmatch(each.type) for each in inner)  # a lone `;` in C has nothing inside

    return Counter(
        text_of(second)
        for block in _blocks(source)
        for first, second in pairwise(each for each in block if "comment" not in each.type)
        if jumps(first) and not _MAY_FOLLOW_A_JUMP.search(second.type)
    )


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


@lru_cache(maxsize=16)
def inline_test_lines(source: Source) -> frozenset[int]:
    """Rust keeps tests in the file that they test."""
    root = parse(source) if language_of(source.path) == "rust" else None
    tests = filter(_is_test, walk(root)) if root else ()
    return frozenset(line for node in tests for line in lines_of(node))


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
