"""Which of the tree's files a build reads, told by their access times."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from review.verify.sandbox.files import entries
from review.verify.toolchains.project import Tree


class BuildInputs:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._paths: set[str] = set()
        self._kinds: set[tuple[str, str]] = set()

    def add(self, paths: Iterable[str]) -> None:
        self._paths.update(paths)
        self._kinds = set(map(_kind, self._paths))

    def include_any(self, paths: Iterable[str]) -> bool:
        """A new file counts if it is like one that was read, as the build may find its inputs by pattern."""
        return any(
            path in self._paths or (path not in self._tree.files and _kind(path) in self._kinds)
            for path in paths
        )

    @contextmanager
    def watching(self, folder: Path) -> Iterator[None]:
        """Adds the files in `folder` that the block reads, links or replaces, even if it fails."""
        before = self._statuses(folder)
        for path, status in before.items():
            # Git reads every file that is as new as its index.
            later = 1_000_000_000 if path == ".git/index" else 0
            os.utime(folder / path, ns=(0, status.st_mtime_ns + later), follow_symlinks=False)
        try:
            yield
        finally:
            after = self._statuses(folder) if _records_reads(folder.parent.parent) else {}
            untouched = {
                path for path in before.keys() & after.keys() if _is_untouched(before[path], after[path])
            }
            self.add(self._tree.files.intersection(before) - untouched)

    def _statuses(self, folder: Path) -> dict[str, os.stat_result]:
        start, folders = len(str(folder)) + 1, self._tree.folders | {".git"}
        found = {each.path[start:]: each for each in entries(folder, lambda path: path[start:] in folders)}
        paths = found.keys() & (self._tree.files | {".git/index"})
        statuses = {path: found[path].stat(follow_symlinks=False) for path in paths}
        return {path: status for path, status in statuses.items() if stat.S_ISREG(status.st_mode)}


def _kind(path: str) -> tuple[str, str]:
    return path.partition("/")[0] if "/" in path else "", PurePosixPath(path).suffix


def _is_untouched(before: os.stat_result, after: os.stat_result) -> bool:
    is_same = (before.st_mtime_ns, before.st_nlink) == (after.st_mtime_ns, after.st_nlink)
    return is_same and after.st_atime_ns == 0


def _records_reads(folder: Path) -> bool:
    """A file system that is mounted `noatime` does not, and then any file may have been read."""
    probe = folder / "access-time"
    probe.write_bytes(b"probe")
    os.utime(probe, (0, probe.stat().st_mtime))
    probe.read_bytes()
    return probe.stat().st_atime > 0
