"""Host-side work on folders that a job may have written: no link in them is ever followed."""

import os
import shutil
import stat
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from review.common.errors import InputError

MAX_OUTPUT_BYTES = 64 << 20
MAX_OUTPUT_FILES = 20_000


class FileContent(bytes):
    """Content that is written with this mode and time, which git's index records too."""

    is_executable: bool
    modified_ns: int

    @classmethod
    def of(cls, file: Path) -> "FileContent":
        content, status = cls(file.read_bytes()), file.stat()
        content.is_executable, content.modified_ns = bool(status.st_mode & stat.S_IXUSR), status.st_mtime_ns
        return content


def entries(folder: Path, enters: Callable[[str], bool] = lambda path: True) -> Iterator[os.DirEntry[str]]:
    """Everything below `folder`, parents first. What vanishes or cannot be read is passed over."""
    pending = [os.fspath(folder)]
    while pending:
        with suppress(OSError):
            for entry in list(os.scandir(pending.pop())):
                yield entry
                if entry.is_dir(follow_symlinks=False) and enters(entry.path):
                    pending.append(entry.path)


def disk_usage(folder: Path, changed_since: float) -> int:
    total = 0
    for entry in entries(folder):
        with suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            total += status.st_blocks * 512 if status.st_ctime >= changed_since else 0
    return total


def read_outputs(folder: Path) -> dict[str, bytes]:
    outputs: dict[str, bytes] = {}
    room = MAX_OUTPUT_BYTES
    for entry in entries(folder):
        if len(outputs) >= MAX_OUTPUT_FILES:
            break
        if entry.is_dir(follow_symlinks=False):
            outputs[os.path.relpath(entry.path, folder)] = b""
        elif entry.is_file(follow_symlinks=False) and entry.stat().st_size <= room:
            room -= entry.stat().st_size
            with suppress(PermissionError):
                outputs[os.path.relpath(entry.path, folder)] = Path(entry.path).read_bytes()
    return outputs


def write_files(folder: Path, files: Mapping[str, bytes | None], mode: int = 0o644) -> None:
    """Write files below `folder`, or delete files and folders."""
    for path, content in sorted(files.items(), key=lambda item: item[1] is not None):
        target = _inside(folder, path)
        remove(target)
        if content is not None:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(content)
            target.chmod(mode)
        if isinstance(content, FileContent):
            target.chmod(0o755 if content.is_executable else 0o644)
            os.utime(target, ns=(content.modified_ns, content.modified_ns))


def _inside(folder: Path, path: str) -> Path:
    target = folder / path
    if target.parent.resolve() != (folder.resolve() / path).parent or ".." in Path(path).parts:
        raise InputError(f"{path} lies beyond a symbolic link or outside the repository")
    return target


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    path.chmod(0o700)
    for entry in entries(path):
        if entry.is_dir(follow_symlinks=False):
            Path(entry.path).chmod(0o700)  # Go's module cache, for one, is read-only
    shutil.rmtree(path)


def copy_missing(source: Path, destination: Path) -> None:
    """Copy what `destination` lacks, and replace nothing that it has."""
    destination.mkdir(stat.S_IMODE(source.stat().st_mode) | 0o700, exist_ok=True)
    for entry in os.scandir(source):
        target = destination / entry.name
        if entry.is_dir(follow_symlinks=False):
            if not target.is_symlink() and not target.is_file():
                copy_missing(Path(entry.path), target)
        elif (entry.is_symlink() or entry.is_file()) and not os.path.lexists(target):
            shutil.copy2(entry.path, target, follow_symlinks=False)


def give_to(folder: Path, user: int) -> None:
    os.lchown(folder, user, user)
    for entry in entries(folder):
        if entry.stat(follow_symlinks=False).st_uid != user:
            os.lchown(entry.path, user, user)


class Backup:
    """Undoes a job's writes where there is no overlay: one copy is made, then only what changed."""

    def __init__(self, folder: Path, copy: Path, owner: int | None) -> None:
        """The two are alike at this moment. What is restored is given to `owner`."""
        self._folder, self._copy, self._owner = folder, copy, owner
        self._settle()

    @classmethod
    def of(cls, folder: Path, owner: int | None = None) -> "Backup":
        copy = folder.with_name(f"{folder.name}-backup")
        remove(copy)
        copy_missing(folder, copy)
        return cls(folder, copy, owner)

    def unpacked_at(self, folder: Path) -> "Backup":
        remove(folder)
        copy_missing(self._copy, folder)
        return Backup(folder, self._copy, self._owner)

    def restore(self) -> None:
        current = self._signatures()
        if current == self._known:
            return
        for path, signature in current.items():
            if self._known.get(path) != signature:
                remove(Path(path))
        copy_missing(self._copy, self._folder)
        self._settle()

    def _settle(self) -> None:
        if self._owner is not None:
            give_to(self._folder, self._owner)
        self._known = self._signatures()

    def _signatures(self) -> dict[str, tuple[int, ...]]:
        signatures = {}
        for entry in entries(self._folder):
            status = entry.stat(follow_symlinks=False)
            # A job can set a file's modification time back, but not its change time.
            details = () if stat.S_ISDIR(status.st_mode) else (status.st_size, status.st_ctime_ns)
            signatures[entry.path] = (status.st_mode, *details)
        return signatures
