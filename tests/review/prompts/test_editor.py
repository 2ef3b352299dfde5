import pytest

from review.change.source import Source
from review.change.units import unit_around
from review.llm.protocol import Reply
from review.prompts.unit.editor import edit_in

PYTHON = "def f(x):\n    y = x\n    print(y)\n"
SCRIPT = "function f(x) {\n  g(x);\n  h(x);\n}\n"


@pytest.mark.parametrize(
    ("path", "code", "line", "written", "meant"),
    [
        ("a.py", PYTHON, 3, "print(f(1))", "print(f(1))"),
        ("a.py", PYTHON, 3, "def g():\n    pass", "def g():\n    pass"),
        ("a.py", PYTHON, 2, "y = 1", "    y = 1"),
        ("a.py", PYTHON, 3, "return 1", "    return 1"),
        ("a.py", PYTHON, 3, "print(x)", "    print(x)"),
        ("a.js", SCRIPT, 2, "g(1);", "  g(1);"),
        ("a.js", SCRIPT, 2, "}\nfunction k(x) {", "}\nfunction k(x) {"),
        ("a.yml", "a:\n  b: 1\n  c: 2\n", 3, "c: 2", "c: 2"),
    ],
)
def test_code_written_flush_left_stays_there_if_it_can_stand_there(path, code, line, written, meant):
    unit = unit_around(Source(path, code.encode()), 1, 3, 50)
    assert "\n".join(edit_in(Reply(f"Line {line}:\n```\n{written}\n```"), unit).lines) == meant
