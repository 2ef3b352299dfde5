"""Putting back the files of a job as they were at one moment, so that its runs do not see each other's."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cupper_warm_edits import Declined  # type: ignore[import-not-found]

MAX_BYTES = 64 << 20
MAX_FILES = 5000


class Snapshot:
    """Only of what the job has written, which the sandbox shows apart from what it was given."""

    def __init__(self, tree: str) -> None:
        self._tree, self._written = Path(tree), Path(os.environ["CUPPER_WRITTEN"])
        places = {"tree": tree, "tools": os.environ["CUPPER_TOOLS"], "home": "/cupper/home"}
        self._places = {**places, "tmp": "/tmp", "shm": "/dev/shm"}
        self._kept: dict[Path, tuple[os.stat_result, bytes]] = {}
        self._edits = 0
        listed = dict(self._list())
        if len(listed) > MAX_FILES or sum(each.st_size for each in listed.values()) > MAX_BYTES:
            raise Declined
        for path, status in listed.items():
            self._keep(path, status)

    def edit(self, files: dict[str, bytes]) -> None:
        self._edits += 1
        for name, content in files.items():
            path = self._tree / name
            if path.exists() and path not in self._kept:
                self._keep(path, path.lstat())
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
            if path in self._kept:  # bytecode is trusted while size and whole seconds match
                later = self._kept[path][0].st_mtime + 2 * self._edits
                os.utime(path, (later, later))

    def restore(self) -> None:
        """Raises Declined, or OSError, where a run changed a file that the job was given."""
        listed = dict(self._list())
        for path in reversed([each for each in listed if each not in self._kept]):
            if stat.S_ISDIR(listed[path].st_mode):
                with suppress(OSError):  # it holds files that the job was given
                    path.rmdir()
            else:
                path.unlink()
        for path, (status, content) in self._kept.items():
            if path in listed and _signature(listed[path]) == _signature(status):
                continue
            if stat.S_ISDIR(status.st_mode):
                path.mkdir(exist_ok=True)
            elif stat.S_ISREG(status.st_mode) and not path.is_symlink():
                path.write_bytes(content)  # in place, as the runner may have it open
                os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
            else:
                raise Declined
            path.chmod(stat.S_IMODE(status.st_mode))
        # To delete such a file leaves a mark in its place.
        if any(path not in self._kept and not stat.S_ISDIR(status.st_mode) for path, status in self._list()):
            raise Declined

    def _keep(self, path: Path, status: os.stat_result) -> None:
        self._kept[path] = status, path.read_bytes() if stat.S_ISREG(status.st_mode) else b""

    def _list(self) -> Iterator[tuple[Path, os.stat_result]]:
        """Parents first. Bytecode is left for the next run, as Python checks it against its source."""
        pending = [(self._written / name, Path(place)) for name, place in self._places.items()]
        for folder, place in pending:
            for entry in (each for each in os.scandir(folder) if each.name != "__pycache__"):
                yield place / entry.name, entry.stat(follow_symlinks=False)
                if entry.is_dir(follow_symlinks=False):
                    pending.append((folder / entry.name, place / entry.name))


def _signature(status: os.stat_result) -> tuple[int, ...]:
    details = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_mtime_ns)
    return (status.st_mode, *details)
