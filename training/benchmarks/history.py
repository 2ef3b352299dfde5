"""Real bug fixes: the source half of a commit is undone, and then judged as a patch."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from review.change.diff import FileDiff, diff_files
from review.change.git import Repository, open_repository
from review.change.patch import fix_from_diff
from review.change.syntax import language_of
from review.errors import InputError
from review.policy import ChecksPolicy
from review.verify.lab import Lab
from review.verify.protected import is_test_file, protected_as
from training.benchmarks.trials import Trial, run_trial

MAX_COMMITS_SEARCHED = 2000
_FIX = re.compile(r"\b(bug ?)?fix", re.IGNORECASE)
_CHORE = re.compile(
    r"\b(typ|lint|doc|test|ci\b|format|style|warn|mypy|clippy|spell|comment|build)", re.IGNORECASE
)


def try_project(folder: Path, ref: str | None, expected: str, policy: ChecksPolicy, lab: Lab) -> Trial:
    """The fix should be proven where it is missing, and undoing it should be rejected."""
    with open_repository(folder) as repository:
        commit = repository.commit(ref) if ref else next(bug_fixes(repository), None)
        if commit is None:
            raise InputError(f"{folder} has no commit {ref or 'that fixes a bug and changes a test'}")
        fixed = repository.text("rev-parse", f"{commit}^{{tree}}")
        undone = _without(repository, fixed, _source_half(repository, commit))
        head, patched = (undone, fixed) if expected == "proven" else (fixed, undone)
        fix = fix_from_diff(repository, head, diff_files(repository, head, patched, renames=False))
        return run_trial(
            "projects", f"{repository.root.name}@{commit[:10]}", expected, repository, fix, policy, lab
        )


def bug_fixes(repository: Repository) -> Iterator[str]:
    """The newest first. They are chosen by their subjects and files alone, before anything is run."""
    log = repository.text(
        "log", "--min-parents=1", "--no-merges", f"-{MAX_COMMITS_SEARCHED}", "--format=%H %s"
    )
    for commit, _, subject in (line.partition(" ") for line in log.split("\n")):
        if _FIX.search(subject) and not _CHORE.search(subject):
            files = diff_files(repository, f"{commit}^", commit, renames=False)
            if any(is_test_file(file.path) for file in files) and _source_half(repository, commit):
                yield commit


def _source_half(repository: Repository, commit: str) -> list[FileDiff]:
    files = diff_files(repository, f"{commit}^", commit, renames=False)
    return [file for file in files if language_of(file.path) and not protected_as(file.path)]


def _without(repository: Repository, tree: str, files: list[FileDiff]) -> str:
    index = repository.index_of(tree)
    entries = b"".join(os.fsencode(f"{file.old_mode} {file.old_blob}\t{file.path}\0") for file in files)
    repository.git("update-index", "-z", "--index-info", stdin=entries, index=index)
    return repository.text("write-tree", index=index)
