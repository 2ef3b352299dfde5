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
