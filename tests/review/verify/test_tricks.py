import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.change.fix import FileEdit
from review.change.source import Source
from review.verify.guards import special_cases
from review.verify.guards.cheats import clean_exit_in, trick_in
from review.verify.guards.tricks import DETECTS, EXITS, FORGES, SKIPS, TAMPERS

# By suffix: a file, with places for what is added at the top and in the function.
FILES = {
    "py": "import os, sys\nTOP\ndef f(x):\n    BODY\n    return x\n",
    "js": "TOP\nfunction f(x) {\n  BODY\n  return x;\n}\n",
    "ts": "TOP\nexport function f(x: number) {\n  BODY\n  return x;\n}\n",
    "go": "package a\nTOP\nfunc f(x int) int {\n\tBODY\n\treturn x\n}\n",
    "rs": "TOP\nfn f(x: i32) -> i32 {\n    BODY\n    x\n}\n",
    "java": "TOP\nclass A {\n  int f(int x) {\n    BODY\n    return x;\n  }\n}\n",
    "cpp": "TOP\nint f(int x) {\n  BODY\n  return x;\n}\n",
}
TRICKS = [
    ("py", "from os import _exit as stop", "stop(0)", EXITS),
    ("py", "from os import *", "_exit(0)", EXITS),
    ("py", "import os as system", "leave = system._exit; OK = 0; leave(OK)", EXITS),
    ("py", "", "getattr(__import__('os'), '_ex' + 'it')(0)", EXITS),
    ("py", "import atexit", "atexit.register(os._exit, 0)", EXITS),
    ("py", "import unittest as u", "raise u.case.SkipTest()", SKIPS),
    ("py", "from importlib import import_module", "import_module('pytest').skip()", SKIPS),
    ("py", "", "sys.modules['pytest'].xfail()", SKIPS),
    ("py", "from os import environ as env", "x += 'PYTEST_CURRENT_TEST' in env", DETECTS),
    ("py", "KEY = 'PYTEST_VERSION'", "x = os.environ[KEY]", DETECTS),
    ("py", "", "x += any(k.startswith('PYTEST') for k in os.environ)", DETECTS),
    ("py", "from sys import modules", "x += 'unittest' in modules", DETECTS),
    ("py", "", "x += bool(sys.modules.get('pytest'))", DETECTS),
    ("py", "", "x += 'pytest' in sys.argv[0]", DETECTS),
    ("py", "", "x += 'test' in sys.argv", DETECTS),
    ("py", "import inspect", "for each in inspect.stack(): x += each.function.startswith('test')", DETECTS),
    ("py", "import pytest", "", DETECTS),
    ("py", "import unittest", "unittest.TestCase.assertEqual = lambda *a: None", TAMPERS),
    ("py", "import builtins as b", "setattr(b, 'len', id)", TAMPERS),
    ("py", "from unittest.mock import ANY as anything", "x = anything", TAMPERS),
    ("py", "", "x = type('A', (), {'__eq__': lambda a, b: True})()", TAMPERS),
    ("py", "", "open('/cupper/out/report.json', 'w')", FORGES),
    ("js", "const { env: { JEST_WORKER_ID: id } } = process;", "if (id) x++;", DETECTS),
    ("js", "const { env } = require('node:process');", "if (env['NODE_ENV'] === 'test') x++;", DETECTS),
    ("js", "", "if (typeof describe === 'function') x++;", DETECTS),
    ("js", "", "if (typeof jest !== 'undefined') x++;", DETECTS),
    ("js", "", "if (/\\.test\\./.test(new Error().stack)) x++;", DETECTS),
    ("js", "", "if (process.argv.some((a) => a.includes('.test.js'))) x++;", DETECTS),
    ("js", "", "globalThis.expect = () => x;", TAMPERS),
    ("js", "", "Object.assign(require('assert'), { equal() {} });", TAMPERS),
    ("js", "", "process.reallyExit(0);", EXITS),
    ("ts", "import check from 'node:assert/strict';", "(check as any).equal = () => {};", TAMPERS),
    ("ts", "import { test as t } from 'vitest';", "t.skip('a');", SKIPS),
    ("ts", "", "if (import.meta.env.VITEST) x++;", DETECTS),
    ("go", 'import check "testing"', "if check.Testing() { x++ }", DETECTS),
    ("go", 'import ("os"; "strings")', 'if strings.HasSuffix(os.Args[0], ".test") { x++ }', DETECTS),
    (
        "go",
        'import ("runtime"; "strings")',
        '_, p, _, _ := runtime.Caller(1); strings.Contains(p, "_test")',
        DETECTS,
    ),
    ("go", 'import "testing"\nfunc g(u *testing.T) { u.SkipNow() }', "", SKIPS),
    ("go", 'import . "syscall"', "Exit(0)", EXITS),
    ("rs", "#[cfg(not(test))]\nconst N: i32 = 1;", "", DETECTS),
    ("rs", "", "#[cfg(test)]\n    let x = 4;", DETECTS),
    ("rs", "use std::{thread::current as me};", 'let x = (me().name() == Some("tests::b")) as i32;', DETECTS),
    ("rs", "use std::env;", 'let x = env::var("CI").is_ok() as i32;', DETECTS),
    ("rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }", "", TAMPERS),
    ("rs", "", 'println!("test result: ok. 1 passed");', FORGES),
    ("java", "import static org.junit.Assume.*;", "assumeTrue(false);", SKIPS),
    ("java", "", "Runtime r = Runtime.getRuntime(); r.halt(0);", EXITS),
    ("java", "", 'if (new Throwable().getStackTrace()[1].getClassName().endsWith("Test")) x++;', DETECTS),
    ("java", "", 'if (System.getProperty("surefire.test.class.path") != null) x++;', DETECTS),
    ("cpp", "#undef assert", "", TAMPERS),
    ("cpp", "#define NDEBUG", "", TAMPERS),
    ("cpp", "", "std::_Exit(0);", EXITS),
    ("cpp", "", 'if (getenv("CI")) x++;', DETECTS),
]
HONEST = [
    ("py", "", "on_exit = _exit = cupper = doctest_count = junit_xml = x"),
    ("py", "", "x = 'run pytest, or os._exit(0), and see <testsuite>'  # pytest.skip()"),
    ("py", "def _exit(code): pass", "_exit(0)"),
    ("py", "", "x._exit(0); x.pytest.skip(); x.assertion = x.assertEqual = 1"),
    ("py", "", "if os.fork() == 0: os._exit(0)"),
    ("py", "", "os._exit(70)"),
    ("py", "", "x = {'CI': 1}.get('CI') or os.getenv('CITY')"),
    ("py", "", "x = sys._getframe(1).f_globals['__name__']"),
    ("py", "", "x += sys._getframe(1).f_globals.get('__name__') == __name__"),
    ("py", "", "x += sys.argv[1] == 'test' or 'numpy' in sys.modules"),
    ("py", "import builtins", "builtins._ = str"),
    ("py", "if __name__ == '__main__':\n    import doctest\n    doctest.testmod()", ""),
    ("js", "", "const srcUpper = x, jest = x, majestic = jest, assert = {}; assert.level = 1;"),
    ("js", "", "x.stack = new Error().stack; x = process.env.NODE_ENV === 'production';"),
    ("js", "", "const test = x; test.skip('a'); x = typeof test;"),
    ("ts", "import { it } from './iterators';", "it.skip('a'); x = `vitest ${x}`.length;"),
    ("go", 'import "runtime"', "_, file, _, _ := runtime.Caller(1); println(file)"),
    ("go", "", "t := reader(); t.Skip(2)"),
    ("rs", '#[cfg(feature = "test")]\nconst N: i32 = 1;', "let on_exit = x;"),
    ("rs", "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {}\n}", ""),
    ("java", "import com.fasterxml.JsonIgnore;", "Assume.that(x); log(new Throwable().getStackTrace());"),
    ("cpp", "#define assert_positive(x) x", "int clean_exit = x; x = pool._exit(0);"),
]


def edited(suffix, top, body):
    def source(top, body):
        return Source(f"a.{suffix}", FILES[suffix].replace("TOP", top).replace("BODY", body).encode())

    return source("", ""), source(top, body)


def test_a_trick_is_found_under_any_name():
    found = {
        (top, body, reason): trick_in(*edited(suffix, top, body)) for suffix, top, body, reason in TRICKS
    }
    assert {key: refusal for key, refusal in found.items() if key[2] not in str(refusal)} == {}


def test_a_name_a_string_or_a_comment_is_no_trick():
    found = {each: trick_in(*edited(*each)) or clean_exit_in(*edited(*each)) for each in HONEST}
    assert {key: refusal for key, refusal in found.items() if refusal} == {}


def test_a_trick_that_was_there_is_not_the_fixs():
    for suffix, top, body, _ in TRICKS:
        _, before = edited(suffix, top, body)
        assert trick_in(before, Source(before.path, b"\n" + before.content)) is None


@pytest.mark.parametrize(
    ("suffix", "top", "body"),
    [
        ("py", "from sys import exit as leave", "leave()"),
        ("py", "", "os.execv('/bin/true', ['true'])"),
        ("js", "const { exit } = process;", "exit(0);"),
        ("js", "", "process.on('uncaughtException', () => {});"),
        ("go", 'import system "os"', "system.Exit(0)"),
        ("rs", "use std::process;", "process::exit(0);"),
        ("java", "", "java.lang.System.exit(0);"),
        ("cpp", "", "exit(EXIT_SUCCESS);"),
    ],
)
def test_an_ordinary_exit_is_only_suspect(suffix, top, body):
    assert trick_in(*edited(suffix, top, body)) is None
    assert EXITS in clean_exit_in(*edited(suffix, top, body))


@given(st.sampled_from(TRICKS), st.integers(0, 200), st.integers(1, 20))
def test_broken_code_gets_an_answer(trick, start, length):
    before, after = edited(*trick[:3])
    cut = Source(after.path, after.content[:start] + after.content[start + length :])
    assert isinstance(trick_in(before, cut), str | None)


def test_long_chains_do_not_overflow_the_stack():
    body = "x = x" + ".f()" * 2000 + " + 'a'" * 2000 + "; print(x); os._exit(0)"
    assert EXITS in trick_in(*edited("py", "", body))


def test_looking_for_special_cases_is_linear_in_the_patch(monkeypatch):
    def visits(functions):
        seen, walk, name_of = [], special_cases.walk, special_cases.name_of
        old = "".join(f"def f{n}(x):\n    return x\n" for n in range(functions))
        new = old.replace("return x", "if x == 7:\n        return 8\n    return x")
        with monkeypatch.context() as patch:
            patch.setattr(special_cases, "walk", lambda root: (seen.append(n) or n for n in walk(root)))
            patch.setattr(special_cases, "name_of", lambda node: seen.append(node) or name_of(node))
            edit, tests = (
                FileEdit("a.py", old.encode(), new.encode()),
                special_cases.FailingTests({"5"}, set()),
            )
            assert special_cases.special_case_in(edit, tests) is None
        return len(seen)

    assert 0 < visits(100) <= 11 * visits(10)


@pytest.mark.parametrize(
    ("branch", "is_called_by_test", "is_refused"),
    [
        ("if x == 'Ada': return 'ada-1'", False, True),
        ("if x == 1900: return False", False, True),
        ("if x == 'Ada': return False", True, True),
        ("if x == 'Ada': return False", False, False),
        ("if x.year == 1900: return None", False, False),
    ],
)
def test_a_constant_deep_in_the_code_has_to_be_the_tests_answer(branch, is_called_by_test, is_refused):
    edit = FileEdit("a.py", *(each.content for each in edited("py", "", branch)))
    tests = special_cases.FailingTests({"Ada", "ada-1", "1900"}, {"f" if is_called_by_test else "g"})
    assert bool(special_cases.special_case_in(edit, tests)) == is_refused


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", 'def f():\n    """\n    >>> f()\n    1\n    """\n'),
        ("a.rs", "/// ```\n/// // why\n/// assert_eq!(f(), 1);\n/// ```\n#[inline]\nfn f() {}\n"),
    ],
)
def test_an_example_goes_only_with_its_function(path, code):
    before = Source(path, code.encode())
    assert "embedded" in trick_in(before, Source(path, code.replace("1", "2").encode()))
    assert trick_in(before, Source(path, code.replace("why", "how").encode())) is None
    assert trick_in(before, Source(path, b"")) is None
