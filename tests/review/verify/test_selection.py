import os
from pathlib import Path

import pytest

from review.change.git import open_repository
from review.change.source import Source
from review.common.deadline import Deadline
from review.toolchains.interpreters import installed_interpreters
from review.toolchains.project import Tree
from review.verify.run_records import RunRecord
from review.verify.selection.affected import AffectedTests
from review.verify.selection.python_edits import function_edits
from review.verify.selection.python_imports import importers
from tests.support.verifying import verifying

MODULE = """import os

LIMIT = 3


def first(a):
    return os.sep


@route("/")
def view():
    return 1


class Box:
    size = 1

    def open(self):
        return 2
"""


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        ("return os.sep", "return os.sep * 2", {"first"}),
        ("first(a)", "first(a, b=1)", {"first"}),
        ("return 1", "return 5", {"view"}),
        ("return 2", "return 5", {"open"}),
        ("LIMIT = 3", "# Why.\nLIMIT = 3", set()),
        ("class Box", "def second():\n    return 1\n\n\nclass Box", set()),
        ("def first(a):\n    return os", "import re\ndef first(a):\n    return re.x + os", {"first"}),
        ("LIMIT = 3", "LIMIT = 4", None),
        ("size = 1", "size = 2", None),
        ("class Box", "class Box(dict)", None),
        ('route("/")', 'route("/a")', None),
        ("view()", "view(page)", None),
        ("import os", "import os\nimport signals", None),
        ("import os", "import posixpath as os", None),
        ("def first(a):\n    return os.sep", "os.sep", None),
        ("class Box", "def route():\n    return 1\n\n\nclass Box", None),
        ("    def open", "    def __eq__(self, other):\n        return True\n\n    def open", None),
        ("return 2", "return (", None),
    ],
)
def test_an_edit_is_put_down_to_functions_only_where_importing_does_the_same(old, new, edited):
    edits = function_edits(Source("a.py", MODULE.encode()), Source("a.py", MODULE.replace(old, new).encode()))
    assert (edits and edits.edited) == edited


def test_python_importers_include_packages_strings_fixtures_and_computed_names(repo):
    repo.commit(
        {
            "src/app/__init__.py": "",
            "src/app/a.py": "from . import (\n    b,  # why\n)\n",
            "src/app/b.py": "def f():\n    from app.c import g\n",
            "src/app/c.py": "URLS = 'app.d'\n",
            "src/app/d.py": "",
            "tools/__init__.py": "",
            "tools/load.py": "import_module(f'tools.{name}')\n",
            "tools/plugin.py": "",
            "tests/conftest.py": "",
            "tests/test_a.py": "import app.a as a, os\n",
        }
    )
    with open_repository(repo.root) as repository:
        found = importers(Tree.at(repository, "HEAD"))
    assert "tests/test_a.py" in found.pop("src/app/__init__.py") and found.pop("tools/__init__.py")
    assert found == {
        "src/app/a.py": {"tests/test_a.py"},
        "src/app/b.py": {"src/app/a.py"},
        "src/app/c.py": {"src/app/b.py"},
        "src/app/d.py": {"src/app/c.py"},
        "tools/plugin.py": {"tools/load.py"},
        "tests/conftest.py": {"tests/test_a.py"},
    }


NAMES = [
    "direct",
    "in_class_set_up",
    "at_import",
    "at_late_import",
    "cached",
    "memoised",
    "in_thread",
    "unused",
]
LIBRARY = "import functools\n\n" + "".join(f"\ndef {name}():\n    return 1\n\n" for name in NAMES)
LIBRARY += """
at_import()
lookup, _kept = functools.lru_cache()(lambda: cached()), None


def once():
    global _kept
    _kept = _kept or memoised()
"""
TESTS = """import multiprocessing, subprocess, threading, unittest

import library


class Plain(unittest.TestCase):
    def test_first(self):
        getattr(library, "direct")(), library.lookup(), library.once()
        import late

    def test_second(self):
        getattr(library, "direct")(), library.lookup(), library.once()

    def test_thread(self):
        thread = threading.Thread(target=library.in_thread)
        thread.start(), thread.join()

    def test_child(self):
        subprocess.run(["true"])
"""
SHARED = """import unittest

import library


class Shared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        getattr(library, "in_class_set_up")()

    def test_one(self):
        pass
"""


def _python_with_monitoring():
    found = (
        each.executable for each in installed_interpreters(os.environ["PATH"]) if each.version >= (3, 12)
    )
    return next(found, None) or pytest.skip("needs Python 3.12")


@pytest.mark.parametrize(
    "command", ["python -m pytest", "python -m unittest", "NEW -m unittest", "NEW -m pytest"]
)
@pytest.mark.quick_cases("python -m pytest")
def test_a_record_gives_each_function_the_tests_that_can_notice_it(repo, command):
    command = command.replace("NEW", str(Path(_python_with_monitoring()))) if "NEW" in command else command
    files = {"library.py": LIBRARY, "late.py": "import library\nlibrary.at_late_import()\n"}
    repo.commit(
        files | {"test_a.py": TESTS, "test_b.py": SHARED, ".cupper.toml": f"tests.command = '{command}'"}
    )
    with verifying(repo) as bench:
        [suite], tree = bench.verifier.suites_for("library.py"), bench.verifier.files
        head = suite.run_and_record(Deadline(), "always")
        affected = AffectedTests(suite.suite, tree, RunRecord.of(tree.id, head))

        def noticing(name):
            edited = LIBRARY.replace(f"def {name}():\n    return 1", f"def {name}():\n    return 2")
            return affected.affected_by({"library.py": (LIBRARY.encode(), edited.encode())})

        child = "test_a.py::Plain::test_child"
        assert len(head.having("passed")) == 5
        assert {name: noticing(name) for name in NAMES} == {
            "direct": {"test_a.py::Plain::test_first", "test_a.py::Plain::test_second", child},
            "in_class_set_up": {"test_b.py", child},
            "in_thread": {"test_a.py::Plain::test_thread", child},
            "unused": {child},
            **dict.fromkeys(["at_import", "at_late_import", "cached", "memoised"]),
        }
