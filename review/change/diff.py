"""What differs between two trees, read from git's plumbing so that no diff setting can alter it."""

import re
from dataclasses import dataclass

from review.change.git import Repository, split_paths

ABSENT_MODE = "000000"
PLAIN_MODE = "100644"
EXECUTABLE_MODE = "100755"
SYMLINK_MODE = "120000"
SUBMODULE_MODE = "160000"

# In a diff without context every content line starts with +, - or \, so these cannot match content.
_HEADER = re.compile(rb"^index (\w+)\.\.(\w+)|^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@dataclass(frozen=True)
class FileDiff:
    path: str
    old_path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def added(self) -> bool:
        return self.old_mode == ABSENT_MODE

    @property
    def deleted(self) -> bool:
        return self.new_mode == ABSENT_MODE


@dataclass(frozen=True)
class Hunk:
    """Lines count from 1. An empty side starts at the line before the gap, as git has it."""

    old_start: int
    old_count: int
    new_start: int
    new_count: int

    @property
    def old_lines(self) -> range:
        return range(self.old_start, self.old_start + self.old_count)

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + self.new_count)


def diff_files(repository: Repository, old: str, new: str, renames: bool = True) -> list[FileDiff]:
    flag = "--find-renames" if renames else "--no-renames"
    fields = iter(split_paths(repository.git("diff-tree", "-r", "-z", "--raw", flag, old, new)))
    files = []
    for summary in fields:
        old_mode, new_mode, old_blob, new_blob, status = summary.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        files.append(FileDiff(path, old_path, old_mode, new_mode, old_blob, new_blob))
    return files


def diff_hunks(
    repository: Repository, old: str, new: str, max_bytes: int
) -> dict[tuple[str, str], list[Hunk]]:
    """Hunks by (old blob, new blob). Files over `max_bytes` are not compared and have none."""
    patch = repository.git(
        *("diff-tree", "-r", "-U0", "--full-index", "--find-renames", "--no-ext-diff", "--no-textconv"),
        *(old, new),
        settings={"core.bigFileThreshold": str(max_bytes)},
    )
    hunks: dict[tuple[str, str], list[Hunk]] = {}
    current: list[Hunk] = []
    for header in _HEADER.finditer(patch):
        if header[1]:
            current = hunks[header[1].decode(), header[2].decode()] = []
        else:
            current.append(Hunk(*(int(number or 1) for number in header.groups()[2:])))
    return hunks
