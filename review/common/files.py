"""Writing a file so that it is either whole or as it was."""

import fcntl
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal, overload

from review.common.errors import CupperError

_MAX_LINKS = 40  # Linux's own limit


class WriteError(CupperError, OSError):
    """A file could not be written. The message names it."""


@overload
def atomic_write(
    path: Path, mode: Literal["w"] = "w", *, private: bool = False
) -> AbstractContextManager[IO[str]]: ...
@overload
def atomic_write(
    path: Path, mode: Literal["wb"], *, private: bool = False
) -> AbstractContextManager[IO[bytes]]: ...
@contextmanager
def atomic_write(path: Path, mode: str = "w", *, private: bool = False) -> Iterator[IO[Any]]:
    """A file that takes the place of `path` when the block ends without an error. Text is UTF-8.

    A link is followed. A pipe, a device or `/dev/stdout` cannot be replaced, and is written directly.
    A `private` file is readable by its owner alone from the start; any other keeps the mode that it had.
    """
    encoding = None if "b" in mode else "utf-8"
    target = Path(os.path.realpath(path))
    draft = target.parent / f".cupper-{secrets.token_hex(8)}.tmp"
    with naming_failures(path, draft):
        descriptor = _own_descriptor(path)
        if descriptor is not None or (path.exists() and not path.is_file()):
            opened = os.open(path, os.O_WRONLY) if descriptor is None else os.dup(descriptor)
            with os.fdopen(opened, mode, encoding=encoding) as stream:
                yield stream
            return
        try:
            with os.fdopen(_create(draft, target, private), mode, encoding=encoding) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()


def write_text(path: Path, text: str, *, private: bool = False) -> None:
    with atomic_write(path, private=private) as file:
        file.write(text)


def overwrite_files(changes: Sequence[tuple[Path, bytes, bytes]]) -> None:
    """Changes each path from its old content to its new one, or else leaves all of them as they were.

    In place, since a renamed file would lose its owner, hard links and extended attributes. Until all are
    written, a copy of each lies beside it, in case the process is killed.
    """
    copies: list[Path] = []
    started: list[tuple[Path, bytes, Path]] = []
    try:
        for path, old, _ in changes:
            copies.append(spare_name_beside(path))
            with naming_failures(path, copies[-1]):
                _write_in_place(copies[-1], old, os.O_CREAT | os.O_EXCL)
        for (path, old, new), copy in zip(changes, copies, strict=True):
            with naming_failures(path):
                if path.read_bytes() != old:
                    raise WriteError(f"{path} was changed by another program")
                started.append((path, old, copy))
                _overwrite(path, new)
    except BaseException as error:
        kept = [copy for path, old, copy in started if not _restored(path, old)]
        copies = [copy for copy in copies if copy not in kept]
        if kept:
            raise WriteError(f"{error}; the old content is in {', '.join(map(str, kept))}") from error
        raise
    finally:
        for copy in copies:
            with suppress(OSError):
                copy.unlink()


def spare_name_beside(path: Path) -> Path:
    return path.with_name(f".cupper-{secrets.token_hex(4)}-{path.name[-40:]}")


def append_line(path: Path, line: str) -> None:
    """For results that a later run resumes from, which half a line would make unreadable."""
    with naming_failures(path), path.open("ab", buffering=0) as file:
        rest = f"{line}\n".encode()
        if not path.is_file():
            file.write(rest)
            return
        fcntl.flock(file, fcntl.LOCK_EX)
        size = file.seek(0, os.SEEK_END)
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except BaseException:
            file.truncate(size)
            raise


def make_private_folder(path: Path) -> None:
    """Missing parents are the owner's alone too; `mkdir(parents=True)` gives them the default mode."""
    for folder in reversed([each for each in (path, *path.parents) if not each.is_dir()]):
        folder.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def naming_failures(path: Path, draft: Path | None = None) -> Iterator[None]:
    """A full disk is reported without a file name. An error about another file passes as it is."""
    try:
        yield
    except (BrokenPipeError, WriteError):
        raise
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(path), str(draft or path)):
            raise
        raise WriteError(f"cannot write {path}: {error.strerror}") from error


def _overwrite(path: Path, content: bytes) -> None:
    mode = stat.S_IMODE(path.stat().st_mode)
    try:
        if not os.access(path, os.W_OK):
            path.chmod(mode | stat.S_IWUSR)
        _write_in_place(path, content)
    finally:
        if stat.S_IMODE(path.stat().st_mode) != mode:  # a write also clears the setuid and setgid bits
            path.chmod(mode)


def _write_in_place(path: Path, content: bytes, flags: int = 0) -> None:
    """Truncating comes last, so that the old content's blocks are still there if it must be put back."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_NOFOLLOW | flags, 0o600), "wb") as file:
        file.write(content)
        file.truncate()
        os.fsync(file.fileno())


def _restored(path: Path, old: bytes) -> bool:
    try:
        if path.read_bytes() != old:
            _overwrite(path, old)
    except OSError:
        return False
    return True


def _create(draft: Path, target: Path, private: bool) -> int:
    old = target.stat() if target.exists() else None
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if private or old else 0o666)
    if old and not private:
        # Only root may give a file away, and some file systems have neither owners nor modes.
        with suppress(OSError):
            os.fchown(descriptor, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        with suppress(OSError):
            os.fchmod(descriptor, stat.S_IMODE(old.st_mode))
    return descriptor


def _own_descriptor(path: Path) -> int | None:
    """1 for `/dev/stdout`. Opened by name, it would truncate the file that the shell appends it to."""
    descriptors = os.path.realpath("/dev/fd")
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == descriptors:
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None
