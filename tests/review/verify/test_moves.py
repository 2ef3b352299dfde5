"""The guards and labels of fixes that delete and rename files."""

import pytest

from review.change.fix import FileEdit, Fix
from review.change.git import open_repository
from review.toolchains.project import Tree
from review.verify.guards.broken_imports import broken_import
from review.verify.guards.refusals import refusal_of
from tests.review.verify.test_tidiness import CONFIGURED
from tests.support.verifying import verifying

UTIL = '''import os


def half(x):
    """
    >>> half(4)
    2
    """
    return x // 2


def never_run():
    return 0
'''
FILES = {
    "util.py": UTIL,
    "calc.py": "from util import half\n\n\ndef quarter(x):\n    return half(half(x))\n",
    "test_calc.py": "import calc\n\n\ndef test():\n    assert calc.quarter(0) == 0\n",
    "unused.py": "X = 1\n",
    "pkg/__init__.py": "",
    "pkg/a.py": "def f():\n    from . import b\n",
    "pkg/b.py": "Y = 1\n",
    "web/a.js": "const b = require('./b');\n",
    "web/b.js": "module.exports = 1;\n",
}


def change(path, new_path=None, old="", new=""):
    return FileEdit(path, FILES[path].encode(), FILES[path].replace(old, new).encode(), new_path)


def delete(path):
    return FileEdit(path, FILES[path].encode(), None)


def test_a_rename_is_no_way_round_a_guard(repo):
    (repo.root / "link.py").symlink_to("util.py")
    repo.commit(FILES)
    with open_repository(repo.root) as repository:
        tree = Tree.at(repository, "HEAD")
        for edit, words in [
            (change("test_calc.py", "other.py"), "test_calc.py, which is a test"),
            (change("util.py", "conftest.py"), "conftest.py, which is a test"),
            (change("util.py", ".github/util.py"), "CI or repository policy"),
            (change("util.py", "random.py"), "would stand in for a module"),
            (change("util.py", "new.py", "    2\n", "    3\n"), "example that is embedded"),
            (FileEdit("link.py", b"util.py", b"util.py", "new.py"), "symbolic link"),
        ]:
            assert words in refusal_of(Fix(tree.id, (edit,)), tree)
        assert refusal_of(Fix(tree.id, (change("util.py", "new.py"),)), tree) is None


def test_imports_that_a_move_breaks_are_found(repo):
    repo.commit(FILES)
    with open_repository(repo.root) as repository:
        tree = Tree.at(repository, "HEAD")
        for edits, user in [
            ([delete("pkg/b.py")], "pkg/a.py"),
            ([change("pkg/a.py", "other/a.py")], "other/a.py"),
            ([change("web/b.js", "web/c.js")], "web/a.js"),
            ([change("pkg/b.py", "pkg/b/__init__.py"), change("web/b.js", "web/b/index.js")], None),
            ([change("util.py", "new.py"), change("calc.py", None, "util", "new")], None),
            ([delete("pkg/a.py"), delete("pkg/b.py")], None),
        ]:
            reason = broken_import(Fix(tree.id, tuple(edits)), tree)
            assert f"import in {user} no longer" in reason if user else reason is None


@pytest.mark.slow
def test_moved_lines_need_not_run_but_their_file_must_be_needed(repo):
    repo.commit(FILES | {".cupper.toml": CONFIGURED})
    user = change("calc.py", None, "util", "halves")
    with verifying(repo) as bench:
        for edits, expected in [
            ([change("util.py", "halves.py"), user], "tested"),
            ([change("util.py", "halves.py", "x // 2", "x >> 1"), user], "tested"),
            ([change("util.py", "halves.py", "x // 2", "x // 3"), user], "rejected: with the fix"),
            ([change("util.py", "halves.py", "return 0", "return 1"), user], "executes halves.py:13"),
            ([change("unused.py", "spare.py")], "unverified: no passing test needs spare.py"),
            ([delete("unused.py")], "unverified: no passing test executes unused.py:1"),
        ]:
            verdict = bench.verifier.verify(Fix(bench.verifier.tree, tuple(edits)))
            assert expected in f"{verdict.label}: {verdict.reason}"
