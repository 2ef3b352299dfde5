"""A fix edits files as git stores them. The working tree may hold them in other line endings or encodings."""

import os
from collections.abc import Iterator
from pathlib import Path

from review.change.fix import FileEdit
from review.change.git import GitError, Repository
from review.change.source import split_lines

NOT_THE_REVIEWED_FILE = "the working tree's copy of the file is not the one that was reviewed"


class CannotApply(Exception):
    pass


def as_on_disk(repository: Repository, edit: FileEdit) -> tuple[Path, bytes, bytes]:
    """The file, what it holds, and what it must hold for git to store the edit's result."""
    path = repository.root / edit.path
    if path.resolve() != path or not path.is_file() or edit.before is None or edit.after is None:
        raise CannotApply(NOT_THE_REVIEWED_FILE)
    if twin := _hard_link_to(repository, edit.path):
        raise CannotApply(f"{twin} is a hard link to the file, and was not tested with the fix")
    current = path.read_bytes()
    after = next((after for before, after in _forms(repository, edit, current) if before == current), None)
    if after is None:
        raise CannotApply(NOT_THE_REVIEWED_FILE)
    # A file that was committed before its attributes were set differs from its blob even unedited.
    is_normalised = _stores_as(repository, edit.path, current, edit.before)
    if is_normalised and not _stores_as(repository, edit.path, after, edit.after):
        raise CannotApply("it cannot be written in the encoding and line endings that git gives the file")
    return path, current, after


def _forms(repository: Repository, edit: FileEdit, current: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Before and after: as git checks them out, and as an editor may have saved them since."""
    stored = edit.before or b"", edit.after or b""
    for before, after in (stored, [content.replace(b"\n", b"\r\n") for content in stored]):
        yield _checked_out(repository, edit.path, before), _checked_out(repository, edit.path, after)
    yield stored
    if current.replace(b"\r\n", b"\n") == edit.before:  # with mixed endings, each line keeps its own
        lines = split_lines(current)
        for each in reversed(edit.replacements):
            ending = b"\r\n" if lines and lines[min(each.start, len(lines)) - 1].endswith(b"\r\n") else b"\n"
            lines[each.start - 1 : each.end] = [line.replace(b"\n", ending) for line in each.lines]
        yield current, b"".join(lines)


def _checked_out(repository: Repository, path: str, content: bytes) -> bytes:
    blob = repository.git("hash-object", "-w", "--no-filters", "--stdin", stdin=content).decode().strip()
    return repository.git("cat-file", "--filters", f"--path={path}", blob)


def _stores_as(repository: Repository, path: str, on_disk: bytes, stored: bytes) -> bool:
    try:
        # Only with -w does git fail on bytes that are not in the file's encoding.
        blob = repository.git("hash-object", "-w", f"--path={path}", "--stdin", stdin=on_disk)
    except GitError:
        return False
    return blob == repository.git("hash-object", "--no-filters", "--stdin", stdin=stored)


def _hard_link_to(repository: Repository, path: str) -> str | None:
    """Another file of the working tree that writing to this one would change."""
    own = (repository.root / path).stat()
    if own.st_nlink == 1:
        return None
    listing = repository.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in map(os.fsdecode, filter(None, listing.split(b"\0"))):
        other = repository.root / name
        if name != path and other.is_file() and os.path.samestat(own, other.lstat()):
            return name
    return None
