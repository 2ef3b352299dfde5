"""A fix that creates, deletes and renames files, written to the working tree."""

import pytest

from bot.cli.working_tree import CannotApply, write_fix
from review.change.fix import FileEdit, Fix
from review.change.git import open_repository
from review.common.files import WriteError

FILES = {"a.py": b"a\n", "old/deep/dead.py": b"dead\n", "kept/run.sh": b"run\n"}
FIX = Fix(
    "",
    (
        FileEdit("old/deep/dead.py", b"dead\n", None),
        FileEdit("kept/run.sh", b"run\n", b"walk\n", "new/bin/run.sh", "100755"),
        FileEdit("new/made.txt", None, b"made\n"),
        FileEdit("a.py", b"a\n", b"b\n"),
    ),
)


@pytest.fixture
def clone(repo):
    repo.commit(FILES | {".gitattributes": "new/** eol=crlf\n"})
    (repo.root / "kept/run.sh").chmod(0o750)
    return repo


def write(repo):
    with open_repository(repo.root) as repository:
        write_fix(repository, FIX)


def test_folders_are_made_and_removed_as_git_would(clone):
    clone.write({"kept/notes": "mine"})
    write(clone)
    paths = {str(path.relative_to(clone.root)) for path in clone.snapshot() if ".git" not in str(path)}
    assert paths == {"a.py", "kept", "kept/notes", "new", "new/bin", "new/bin/run.sh", "new/made.txt"}
    assert [clone.read(path) for path in ("new/bin/run.sh", "new/made.txt")] == [b"walk\n", b"made\r\n"]
    assert (clone.root / "new/bin/run.sh").stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"new/bin/run.sh": "mine"}, "in the way of new/bin/run.sh"),
        ({"new": "mine"}, "in the way"),
        ({".gitignore": "bin/"}, "git ignores new/bin/run.sh"),
        ({"old/deep/dead.py": "alive\n"}, "not the one that was reviewed"),
    ],
)
def test_nothing_of_the_users_is_lost(clone, files, words):
    clone.write(files)
    before = clone.snapshot()
    with pytest.raises(CannotApply, match=words):
        write(clone)
    assert clone.snapshot() == before


def test_a_late_failure_takes_everything_back(clone, monkeypatch):
    def fail(changes):
        assert (clone.root / "new/made.txt").exists()
        raise WriteError("the disk is full")

    monkeypatch.setattr("bot.cli.working_tree.overwrite_files", fail)
    before = clone.snapshot()
    with pytest.raises(WriteError):
        write(clone)
    assert clone.snapshot() == before
