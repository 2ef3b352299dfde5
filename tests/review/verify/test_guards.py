import pytest

from review.change.fix import FileEdit, Fix
from review.change.git import open_repository
from review.toolchains.project import Tree
from review.verify.guards.protected import protected_as
from review.verify.guards.refusals import refusal_of

CODE, TEST = "def f(x):\n    return x\n", "def test_f():\n    assert 1\n"
SOURCES = {
    "shop/__init__.py": "from .checks import tests\n",
    "shop/commands/__init__.py": "",
    "shop/commands/setup.py": CODE,
    "shop/commands/test.py": CODE,
    "shop/checks/tests.py": "def test_odd(x):\n    return x % 2\n",
    "shop/test/client.py": CODE,
    "shop/fixtures/loader.py": CODE,
    "scripts/profile.py": "import tests.helpers\n",
    "plugins/setup.py": CODE,
    "fixtures/__init__.py": CODE,
    "web/src/jest.ts": "export const a = 1;\n",
    "web/src/index.ts": "export * from './test/index.js';\n",
    "web/src/test/index.ts": "export const a = 1;\n",
    "crate/src/commands/build.rs": "fn build() {}\n",
    "crate/src/commands/test.rs": "fn run() {}\n",
    "cmd/test.go": "package cmd\n",
    "app/src/main/java/org/test/AbTest.java": "class AbTest {}\n",
}
JUDGES = {
    "setup.py": "",
    "lib/setup.py": "from setuptools import setup\n",
    "shop/tests.py": TEST,
    "shop/test_support.py": "def check(x):\n    assert x\n",
    "shop/commands/tests/test_a.py": TEST,
    "shop/commands/tests/helpers.py": CODE,
    "shop/fixtures/rows.json": "[]",
    "fixtures/tests/test_a.py": TEST,
    "tests/helpers.py": CODE,
    "web/package.json": "{}",
    "web/jest.config.js": "",
    "web/src/test/setup.ts": "",
    "web/src/test/a.js": "it('works', () => {});\n",
    "crate/Cargo.toml": "",
    "crate/build.rs": "fn main() {}\n",
    "crate/src/tests.rs": "#[test]\nfn a() {}\n",
    "app/src/test/java/Support.java": "class Support {}\n",
}


def test_a_path_is_protected_for_what_it_is_in_the_project(repo):
    repo.commit(SOURCES | JUDGES)
    with open_repository(repo.root) as repository:
        tree = Tree(repository, "HEAD", frozenset(repository.list_files("HEAD")), None)
        protected = {path for path in tree.files if protected_as(path, tree)}
    assert protected == JUDGES.keys()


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
