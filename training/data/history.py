"""A repository's bug fixes, and each one's tree as it would be without the fix."""

import os
import re
from collections.abc import Iterator

from review.change.diff import FileDiff, diff_files
from review.change.git import Repository
from review.change.syntax import language_of
from review.verify.guards.protected import is_test_file, protected_as

MAX_COMMITS_SEARCHED = 2000
_FIX = re.compile(r"\b(bug ?)?fix", re.IGNORECASE)
_CHORE = re.compile(
    r"\b(typ|lint|doc|test|ci\b|format|style|warn|mypy|clippy|spell|comment|build)", re.IGNORECASE
)


def commits_that_fix(repository: Repository) -> Iterator[str]:
    """The newest first, by their subjects."""
    log = repository.text(
        "log", "--min-parents=1", "--no-merges", f"-{MAX_COMMITS_SEARCHED}", "--format=%H %s"
    )
    for commit, _, subject in (line.partition(" ") for line in log.split("\n")):
        if _FIX.search(subject) and not _CHORE.search(subject):
            yield commit


def bug_fixes(repository: Repository) -> Iterator[str]:
    """They are chosen by their subjects and files alone, before anything is run."""
    for commit in commits_that_fix(repository):
        files = diff_files(repository, f"{commit}^", commit, renames=False)
        if any(is_test_file(file.path) for file in files) and source_half(repository, commit):
            yield commit


def source_half(repository: Repository, commit: str) -> list[FileDiff]:
    files = diff_files(repository, f"{commit}^", commit, renames=False)
    return [file for file in files if language_of(file.path) and not protected_as(file.path)]


def without(repository: Repository, tree: str, files: list[FileDiff]) -> str:
    index = repository.index_of(tree)
    entries = b"".join(os.fsencode(f"{file.old_mode} {file.old_blob}\t{file.path}\0") for file in files)
    repository.git("update-index", "-z", "--index-info", stdin=entries, index=index)
    return repository.text("write-tree", index=index)
