"""Git LFS files, read and hashed here, so that no filter program runs on the host."""

import hashlib
import os
import re
import stat
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from review.change.git import Repository, split_paths

POINTER_START = b"version https://git-lfs.github.com/spec/v1\n"
MAX_POINTER_BYTES = 1024
_POINTER = re.compile(re.escape(POINTER_START) + rb"oid sha256:([0-9a-f]{64})\nsize (\d+)\n")

Pointer = tuple[str, int]  # the content's SHA-256 and size


def read_pointer(content: bytes) -> Pointer | None:
    found = _POINTER.fullmatch(content)
    return (found[1].decode(), int(found[2])) if found else None


def pointer_of(file: Path) -> Pointer:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest(), stream.tell()


def find_large_files(pointers: Mapping[str, Pointer], clones: Sequence[Repository]) -> dict[str, Path]:
    """By path: in a clone's LFS store, in its working tree, or else from its remote."""
    stores = [
        clone.common_dir / (clone.ask("config", "lfs.storage") or "lfs") / "objects" for clone in clones
    ]
    found = {}
    for path, (digest, size) in pointers.items():
        stored = _of_size((store / digest[:2] / digest[2:4] / digest for store in stores), size)
        working = _of_size((clone.root / path for clone in clones if not clone.bare), size)
        if file := next(iter(stored), None) or next((f for f in working if pointer_of(f)[0] == digest), None):
            found[path] = file
    absent = {path: pointer for path, pointer in pointers.items() if path not in found}
    if absent and (remote := clones[0].remote):
        downloaded = remote.large_files(set(absent.values()))
        found |= {path: downloaded[pointer] for path, pointer in absent.items() if pointer in downloaded}
    return found


def _of_size(files: Iterable[Path], size: int) -> list[Path]:
    return [file for file in files if file.is_file() and file.stat().st_size == size]


def large_file_entries(repository: Repository, index: Path) -> set[str]:
    """The index's lines for the files that the user's git hands to LFS."""
    if "filter.lfs.clean" not in repository.settings:
        return set()
    return set(split_paths(repository.git("ls-files", "-z", "--stage", ":(attr:filter=lfs)", index=index)))


def stage_pointers(repository: Repository, index: Path, entries: Collection[str]) -> None:
    """With filters off `git add` stages a large file's content, even where only its time has changed."""
    lines = b""
    for entry in entries:
        mode, path = entry.partition(" ")[0], entry.partition("\t")[2]
        file = repository.root / path
        status = file.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_size == 0:
            continue
        if status.st_size > MAX_POINTER_BYTES or not read_pointer(file.read_bytes()):
            digest, size = pointer_of(file)
            pointer = POINTER_START + f"oid sha256:{digest}\nsize {size}\n".encode()
            blob = repository.git("hash-object", "-w", "--stdin", stdin=pointer).strip()
            lines += b"%b %b\t%b\0" % (mode.encode(), blob, os.fsencode(path))
    if lines:
        repository.git("update-index", "-z", "--index-info", stdin=lines, index=index)
