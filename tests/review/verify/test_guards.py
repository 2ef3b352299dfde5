import pytest

from review.change.fix import FileEdit, Fix
from review.verify.guards import refusal_of
from review.verify.protected import protected_as


@pytest.mark.parametrize(
    "path",
    [
        "tests/data.json",
        "a/b_test.go",
        "web/a.spec.ts",
        "src/test/java/A.java",
        "crate/build.rs",
        "run_tests.sh",
    ],
)
def test_what_judges_a_fix_is_protected(path):
    assert protected_as(path)


@pytest.mark.parametrize(
    "path", ["src/commands/build.rs", "path_spec.py", "contest.py", "runtime_latest.py", "testing.py"]
)
def test_sources_with_similar_names_are_not(path):
    assert protected_as(path) is None


@pytest.mark.parametrize(
    ("after", "parses"),
    [
        (b"def f():\nreturn 2\n", False),
        (b"def f():\n    return (\n", False),
        (b"def f[T](x: T):\n    return 2\n", True),
    ],
)
def test_bad_indentation_is_caught_and_newer_syntax_is_not(after, parses):
    refusal = refusal_of(Fix("tree", (FileEdit("a.py", b"def f():\n    return 1\n", after),)))
    assert refusal == (None if parses else "a.py does not parse with it")


@pytest.mark.parametrize(
    ("path", "code", "jump", "is_refused"),
    [
        (
            "a.py",
            "def f(x):\n    if x:\n        start()\n        # why\n        return g()\n",
            "return '1.0'",
            True,
        ),
        ("a.py", "def f(x):\n    for y in x:\n        start()\n        g(y)\n", "continue", True),
        ("a.js", "function f() {\n  start();\n  return g();\n}\n", "throw x", True),
        ("a.go", "package a\nfunc f() int {\n\tstart()\n\treturn g()\n}\n", "return 4", True),
        ("a.rs", "fn f() -> i32 {\n    start();\n    g()\n}\n", "return 4", True),
        ("a.py", "def f(x):\n    if x:\n        start()\n    return g()\n", "return 4", False),
        ("a.py", "def f():\n    return start()\n    g()\n", "4", False),
        ("a.js", "function f() {\n  start();\n  function g() {}\n}\n", "return g()", False),
        ("a.js", "function f(x) {\n  switch (x) { case 1: { start(); break; } }\n}\n", "return 4", False),
        ("a.cpp", "int f() {\n  start();;\n  return g();\n}\n", "h()", False),
        ("a.go", "package a\nfunc f() {\n\tstart()\nend:\n\tg()\n}\n", "return", False),
    ],
)
def test_a_fix_may_not_cut_off_code_that_used_to_run(path, code, jump, is_refused):
    edit = FileEdit(path, code.encode(), code.replace("start()", jump).encode())
    refusal = refusal_of(Fix("tree", (edit,)))
    assert "can then never run" in refusal if is_refused else refusal is None
