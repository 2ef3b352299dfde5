"""Real git repositories that hold given files, and last as long as a block."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from review.change.git import Repository, open_repository, run_git
from review.sandbox.files import write_files

Files = Mapping[str, str]


@contextmanager
def repository_of(files: Mapping[str, str]) -> Iterator[Repository]:
    """A scratch repository whose working tree holds these files."""
    with tempfile.TemporaryDirectory(prefix="cupper-bench-") as folder:
        run_git(Path(folder), "init")
        write_files(Path(folder), {path: text.encode() for path, text in files.items()})
        with open_repository(Path(folder)) as repository:
            yield repository


@contextmanager
def branch_of(base: Files, head: Files, message: str = "Add tools") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="cupper-bench-") as scratch:
        folder = Path(scratch)
        run_git(folder, "init", "--initial-branch=main")
        commit(folder, base)
        run_git(folder, "switch", "--create", "change")
        commit(folder, head, message)
        yield folder


def commit(folder: Path, contents: Files, message: str = "Add tools") -> None:
    write_files(folder, {path: text.encode() for path, text in contents.items()})
    identity = {"user.name": "Cupper bench", "user.email": "bench@example.invalid"}
    for arguments in (["add", "--all"], ["commit", "--allow-empty", "--message", message]):
        run_git(folder, *arguments, settings=identity, variables={"GIT_CONFIG_GLOBAL": os.devnull})
