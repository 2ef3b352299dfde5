import pytest

from review.change.diff import Hunk
from review.change.source import Source
from review.change.units import cut_units


def units_at(path, text, *lines):
    units = cut_units(Source(path, text.encode()), None, [Hunk(0, 0, line, 1) for line in lines], 200)
    return [(unit.name, unit.start, unit.end) for unit in units]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "class A:\n    @cached\n    def f(self):\n        return 1\n    x = 1\n"),
        ("a.js", "let a;\nconst f = () => {\n  return 1;\n};\nlet b;\n"),
        ("a.ts", "class A {\n  f(): number {\n    return 1;\n  }\n}\n"),
        ("a.tsx", "let a;\nfunction f() {\n  return <b/>;\n}\nlet c;\n"),
        ("a.go", "package a\nfunc (a A) f() int {\n\treturn 1\n}\nvar b = 1\n"),
        ("a.rs", "impl A {\n    fn f() -> i32 {\n        1\n    }\n}\n"),
        ("A.java", "class A {\n  int f() {\n    return 1;\n  }\n}\n"),
        ("a.c", "int a;\nint *f(void) {\n  return 0;\n}\nint b;\n"),
        ("a.cpp", "class A {\n  int f() {\n    return 1;\n  }\n};\n"),
    ],
)
def test_a_changed_line_brings_its_enclosing_function(path, text):
    assert units_at(path, text, 3) == [("f", 2, 4)]


def test_a_nested_function_belongs_to_the_outer_one():
    assert units_at("a.py", "def outer():\n    def inner():\n        return 1\n    return inner\n", 3, 4) == [
        ("outer", 1, 4)
    ]


def test_a_class_attribute_brings_the_class():
    assert units_at("a.py", "x = 1\nclass A:\n    size = 1\n    def f(self): ...\n", 3) == [("A", 2, 4)]


def test_other_text_gets_a_window_around_each_group_of_lines():
    assert units_at("notes.txt", "line\n" * 100, 2, 6, 50) == [("", 1, 11), ("", 45, 55)]


def test_a_small_change_to_an_overlong_function_gets_a_window():
    assert units_at("a.py", "def f():\n" + "    x = 1\n" * 400, 300) == [("f", 295, 305)]


def test_a_deletion_is_reviewed_with_what_it_removed(repo):
    guard = "    if not x:\n        return 0\n"
    repo.branch({"a.py": f"def f(x):\n{guard}    return 1 / x\n"}, {"a.py": "def f(x):\n    return 1 / x\n"})
    file = repo.plan()["a.py"]
    assert file.changed_lines == ()
    assert [(unit.name, unit.removed) for unit in file.units] == [("f", tuple(guard.splitlines()))]


def test_the_units_of_one_long_rewrite_share_its_removed_lines(repo):
    old, new = ("".join(f"def {name}{n}():\n    return '{name}{n}'\n" for n in range(100)) for name in "fg")
    units = repo.branch({"a.py": old}, {"a.py": new}).plan()["a.py"].units
    assert [unit.removed for unit in units] == [(f"def f{n}():", f"    return 'f{n}'") for n in range(100)]
