"""Writing a fix to the working tree, which may hold files in other line endings or encodings than git."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path

from review.change.diff import EXECUTABLE_MODE
from review.change.fix import FileEdit, Fix
from review.change.git import GitError, Repository
from review.change.source import split_lines
from review.common.files import WriteError, naming_failures, overwrite_files, spare_name_beside

NOT_THE_REVIEWED_FILE = "the working tree's copy of the file is not the one that was reviewed"


class CannotApply(Exception):
    pass


def write_fix(repository: Repository, fix: Fix) -> None:
    """All of it or none. The index is left alone."""
    root, changes = repository.root, {edit: as_on_disk(repository, edit) for edit in fix.edits}
    in_place, set_aside = [], []
    with ExitStack() as undo:
        for edit, (old, new) in changes.items():
            path, target = root / edit.path, root / edit.target
            if edit.is_in_place:
                in_place.append((path, old, new))
                continue
            if edit.after is not None:
                _create(target, new, edit.mode, undo)
            if edit.new_path:
                with suppress(OSError):  # some file systems have no modes
                    shutil.copymode(path, target)
            if edit.before is not None:
                set_aside.append(_set_aside(path, old, undo))
        overwrite_files(in_place)
        undo.pop_all()
    for path in set_aside:
        with suppress(OSError):  # at the first folder that is not empty
            path.unlink()
            for folder in takewhile(lambda each: each not in (root, Path.cwd()), path.parents):
                folder.rmdir()


def _create(path: Path, content: bytes, mode: str, undo: ExitStack) -> None:
    for folder in reversed([each for each in path.parents if not each.is_dir()]):
        with naming_failures(path, folder):
            folder.mkdir()
        undo.callback(folder.rmdir)
    permissions = 0o777 if mode == EXECUTABLE_MODE else 0o666
    with naming_failures(path), open(path, "xb", opener=partial(os.open, mode=permissions)) as file:
        undo.callback(path.unlink)
        file.write(content)


def _set_aside(path: Path, old: bytes, undo: ExitStack) -> Path:
    """It is deleted only once all else is written."""
    aside = spare_name_beside(path)
    with naming_failures(path, aside):
        path.rename(aside)
        undo.callback(aside.rename, path)
        if aside.read_bytes() != old:
            raise WriteError(f"{path} was changed by another program")
    return aside


def as_on_disk(repository: Repository, edit: FileEdit) -> tuple[bytes, bytes]:
    """What the file holds, and what it must hold for git to store the edit's result. Empty for no file."""
    if edit.before is None or edit.new_path:
        _require_free(repository, edit.target)
    if edit.before is None:
        return b"", _checked_out(repository, edit.path, edit.after or b"")
    path = repository.root / edit.path
    if path.resolve() != path or not path.is_file():
        raise CannotApply(NOT_THE_REVIEWED_FILE)
    if edit.is_in_place and (twin := _hard_link_to(repository, edit.path)):
        raise CannotApply(f"{twin} is a hard link to the file, and was not tested with the fix")
    current = path.read_bytes()
    after = next((after for before, after in _forms(repository, edit, current) if before == current), None)
    if after is None:
        raise CannotApply(NOT_THE_REVIEWED_FILE)
    # A file that was committed before its attributes were set differs from its blob even unedited.
    is_normalised = _stores_as(repository, edit.path, current, edit.before)
    if edit.after is None or not is_normalised:
        return current, after
    # A renamed file may come under other attributes.
    for content in (after, _checked_out(repository, edit.target, edit.after)):
        if _stores_as(repository, edit.target, content, edit.after):
            return current, content
    raise CannotApply("it cannot be written in the encoding and line endings that git gives the file")


def _require_free(repository: Repository, name: str) -> None:
    path = repository.root / name
    nearest = next(each for each in path.parents if os.path.lexists(each))
    if os.path.lexists(path) or nearest.resolve() != nearest or not nearest.is_dir():
        raise CannotApply(f"something in the working tree is in the way of {name}")
    if repository.ask("check-ignore", "--", f"./{name}"):
        raise CannotApply(f"git ignores {name}, so it would not be committed")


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
