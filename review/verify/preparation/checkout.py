"""The files that tests run on, as git checks them out: head, the base, and head with a candidate's edits.

Git runs on a private store that no job sees, and writes only to folders that no job has had yet.
"""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from review.change.diff import (
    ABSENT_MODE,
    EXECUTABLE_MODE,
    PLAIN_MODE,
    SUBMODULE_MODE,
    SYMLINK_MODE,
    diff_files,
)
from review.change.fix import Blob
from review.change.git import Entry, GitError, Repository, join_paths, split_paths
from review.change.history import History, export_history
from review.change.lfs import MAX_POINTER_BYTES, POINTER_START, find_large_files, read_pointer
from review.change.submodules import find_submodule, read_submodules
from review.common.errors import InputError
from review.sandbox.files import FileContent, remove, write_files
from review.toolchains.project import Tree, folders_of
from review.verify.suite import Files

MAX_LARGE_FILE_BYTES = 1 << 30  # of one repository's together
MAX_SUBMODULE_DEPTH = 8
_ATTRIBUTES = ".gitattributes"


class BaseFiles(dict[str, bytes | None]):
    """A job that is given all of these also finds the base at `HEAD`. Given some, it finds them staged."""

    commit: str


def base_as_edits(tree: Tree, base: str) -> Files:
    files = diff_files(tree.repository, tree.id, base, renames=False)
    blobs = tree.repository.read_blobs(
        file.new_blob for file in files if file.new_mode not in (ABSENT_MODE, SUBMODULE_MODE)
    )
    edits = BaseFiles()
    edits.commit = base
    for file in files:
        content = blobs.get(file.new_blob, file.new_blob.encode())  # a submodule's is its commit
        edits[file.path] = None if file.deleted else Blob.of(content, file.new_mode)
    return edits


@dataclass(frozen=True)
class Revision:
    store: Repository  # has its objects
    tree: str
    git_files: Files  # how its `.git` differs from head's


@dataclass
class _Extras:
    """What a checkout takes from outside the repository's own objects, by path."""

    large_files: dict[str, Path] = field(default_factory=dict)
    submodules: dict[str, "Checkout"] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)


class Checkout:
    def __init__(self, tree: Tree, depth: int = 0) -> None:
        self._tree, self._depth = tree, depth
        self._clones = [tree.repository]
        if tree.local and tree.local.root != tree.repository.root:
            self._clones.append(tree.local)
        self._known_extras: dict[str, _Extras] = {}
        self._known_submodules: dict[tuple[str, str], Checkout | None] = {}

    @cached_property
    def _history(self) -> History:
        repository, tree = self._tree.repository, self._tree
        tip = (
            repository.commits[tree.id] if tree.id in repository.commits else repository.commit(tree.ancestor)
        )
        base = None if tree.ancestor == "HEAD" else tree.ancestor
        repository.fetch_blobs(*filter(None, (tree.id, base)))
        return export_history(repository, tree.id, tip, base)

    @property
    def head(self) -> Revision:
        return Revision(self._history.store, self._tree.id, {})

    @cached_property
    def missing(self) -> dict[str, str]:
        """Why head or the base lacks each of these paths."""
        base = self._history.base
        on_base = self._extras(replace(self.head, tree=base)).missing if base else {}
        # Most stray files and clones in a working tree have nothing to do with its tests.
        left_out = {
            path.rstrip("/"): why
            for path, why in self._tree.repository.left_out.get(self._tree.id, {}).items()
            if self._tree.files_matching(PurePosixPath(path).name, is_literal=True)
        }
        return on_base | self._extras(self.head).missing | left_out

    def revision(self, files: Files) -> Revision:
        """Head with these edits staged, or the base."""
        history = self._history
        if isinstance(files, BaseFiles) and files.commit == history.base:
            return Revision(history.store, files.commit, history.rewind)
        objects = Path(tempfile.mkdtemp(dir=history.store.scratch), "objects")
        for name in ("info", "pack"):
            (objects / name).mkdir(parents=True)
        (objects / "info/alternates").write_bytes(os.fsencode(history.store.root / "objects") + b"\n")
        store = history.store.with_variables(GIT_OBJECT_DIRECTORY=str(objects))
        settings = {"fastimport.unpackLimit": "0"}
        commit = store.git("fast-import", "--quiet", stdin=self._import_stream(files), settings=settings)
        packs = {f"objects/pack/{file.name}": file.read_bytes() for file in (objects / "pack").iterdir()}
        return Revision(store, commit.decode().strip(), packs)

    def write(self, revision: Revision, destination: Path) -> Path:
        """A whole checkout in a new folder. Returns a private copy of its index."""
        destination.mkdir(parents=True, exist_ok=True)
        git, index = (
            revision.store.with_variables(GIT_WORK_TREE=str(destination)),
            revision.store.new_index_path(),
        )
        git.git("read-tree", "--reset", "-u", revision.tree, index=index)
        extras = self._extras(revision)
        for path, source in extras.large_files.items():
            shutil.copyfile(source, destination / path)
        if extras.large_files:  # a job has no LFS filter with which to compare them
            paths = join_paths(extras.large_files)
            git.git("update-index", "--assume-unchanged", "-z", "--stdin", stdin=paths, index=index)
        for path, submodule in extras.submodules.items():
            submodule.write(submodule.head, destination / path)
        shutil.copytree(self._history.store.root, destination / ".git")
        write_files(destination / ".git", revision.git_files)
        shutil.copy2(index, destination / ".git/index")
        return index

    def fits_overlay(self, files: Files) -> bool:
        """Whether the edits change ordinary files alone, and not how git writes any other."""
        entries, folders = self._tree.entries, self._tree.folders
        for path, content in files.items():
            modes = {self.mode_of(path, content), entries[path].mode if path in entries else PLAIN_MODE}
            changes_kind = path in folders or any(
                str(each) in entries for each in PurePosixPath(path).parents
            )
            if changes_kind or modes & {SYMLINK_MODE, SUBMODULE_MODE}:
                return False
            if PurePosixPath(path).name == _ATTRIBUTES or (content or b"").startswith(POINTER_START):
                return False
        return True

    def overlay(self, files: Files, head_index: Path) -> Files:
        """What to write over head's checkout, `.git` included."""
        revision = self.revision(files)
        folder = Path(tempfile.mkdtemp(dir=revision.store.scratch))
        git, index = revision.store.with_variables(GIT_WORK_TREE=str(folder)), revision.store.new_index_path()
        shutil.copy2(head_index, index)
        # Going from one tree to another, git writes only the files that differ.
        git.git("read-tree", "-m", "-u", self._tree.id, revision.tree, index=index)
        written = [path for path in files if (folder / path).is_file()]
        # Bytecode is trusted while size and whole seconds match, and would then hide the edit.
        checked_out = head_index.stat().st_mtime
        if early := [path for path in written if (folder / path).stat().st_mtime < int(checked_out) + 1]:
            for path in early:
                os.utime(folder / path, (checked_out + 1, checked_out + 1))
            git.git("update-index", "-z", "--stdin", stdin=join_paths(early), index=index)
        edits: dict[str, bytes | None] = {path: FileContent.of(folder / path) for path in written}
        edits |= dict.fromkeys(self._removed(files))
        edits |= {f".git/{name}": content for name, content in revision.git_files.items()}
        edits[".git/index"] = FileContent.of(index)
        remove(folder)
        index.unlink()
        return edits

    def tree_of(self, revision: Revision) -> Tree:
        return Tree.at(revision.store, revision.tree, self._tree.local)

    def to_blob(self, path: str, content: bytes) -> bytes:
        """A working file's bytes as git would store them: the form that a fix holds."""
        if not any(PurePosixPath(each).name == _ATTRIBUTES for each in self._tree.files):
            return content
        repository = self._tree.repository
        folder = Path(tempfile.mkdtemp(dir=repository.scratch))
        write_files(folder, {path: content})
        objects = repository.variables["GIT_OBJECT_DIRECTORY"]
        git = self._history.store.with_variables(GIT_WORK_TREE=str(folder), GIT_OBJECT_DIRECTORY=objects)
        index = git.index_of(self._tree.id)
        try:
            git.git("update-index", "--add", "-z", "--stdin", stdin=join_paths([path]), index=index)
        except GitError:  # it is not in its `working-tree-encoding`
            return content
        return git.git("cat-file", "blob", f":0:{path}", index=index)

    def mode_of(self, path: str, content: bytes | None) -> str:
        if isinstance(content, Blob):
            return content.mode
        entry = self._tree.entries.get(path)
        return EXECUTABLE_MODE if entry and entry.mode == EXECUTABLE_MODE else PLAIN_MODE

    def _removed(self, files: Files) -> set[str]:
        """The deleted files, and the folders that they leave empty, which Python would still import."""
        deleted = {path for path, content in files.items() if content is None}
        if not deleted:
            return deleted
        return deleted | (folders_of(deleted) - folders_of(self._tree.files.union(files) - deleted))

    def _import_stream(self, files: Files) -> bytes:
        """A commit that no ref keeps, of head's tree with the edits."""
        stream = [b"commit refs/edits\nmark :1\ncommitter Cupper <> 0 +0000\ndata 0\n"]
        stream.append(b'M 040000 %b ""\n' % self._tree.id.encode())
        for path, content in sorted(files.items(), key=lambda item: item[1] is not None):
            parents = map(str, PurePosixPath(path).parents)
            if any(each in self._tree.entries and each not in files for each in parents):
                raise InputError(f"{path} lies beyond a symbolic link or in a submodule")
            name = b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            mode = self.mode_of(path, content)
            if content is None:
                stream.append(b"D %b\n" % name)
            elif mode == SUBMODULE_MODE:
                stream.append(b"M %b %b %b\n" % (mode.encode(), content, name))
            else:
                stream.append(b"M %b inline %b\ndata %d\n%b\n" % (mode.encode(), name, len(content), content))
        return b"".join([*stream, b"\nget-mark :1\nreset refs/edits\n\n"])

    def _extras(self, revision: Revision) -> _Extras:
        if revision.tree not in self._known_extras:
            is_head = revision.tree == self._tree.id
            entries = self._tree.entries if is_head else revision.store.list_entries(revision.tree)
            extras = _Extras()
            self._add_filtered_files(extras, revision, entries)
            self._add_submodules(extras, revision, entries)
            self._known_extras[revision.tree] = extras
        return self._known_extras[revision.tree]

    def _add_filtered_files(self, extras: _Extras, revision: Revision, entries: Mapping[str, Entry]) -> None:
        store, filters = revision.store, _filters(revision, entries)
        for driver in set(filters.values()) - {"lfs"}:
            commands = (
                clone.users_setting(f"filter.{driver}.{key}")
                for clone in self._clones
                for key in ("smudge", "process")
            )
            if any(command not in (None, "", "cat") for command in commands):
                why = f"it needs the git filter {driver!r}, which Cupper does not run"
                extras.missing |= {path: why for path in filters if filters[path] == driver}
        blobs = {path: entries[path].id for path, driver in filters.items() if driver == "lfs"}
        sizes = store.blob_sizes(blobs.values())
        contents = store.read_blobs(blob for blob, size in sizes.items() if size <= MAX_POINTER_BYTES)
        pointers = {
            path: found for path, blob in blobs.items() if (found := read_pointer(contents.get(blob, b"")))
        }
        room = MAX_LARGE_FILE_BYTES
        for path in sorted(pointers, key=lambda path: pointers[path][1]):
            room -= pointers[path][1]
            if room < 0:
                extras.missing[path] = f"Git LFS files are over the limit of {MAX_LARGE_FILE_BYTES:,} bytes"
                del pointers[path]
        if pointers:
            extras.large_files = find_large_files(pointers, self._clones)
            absent = pointers.keys() - extras.large_files.keys()
            extras.missing |= dict.fromkeys(sorted(absent), "its Git LFS object is not available")

    def _add_submodules(self, extras: _Extras, revision: Revision, entries: Mapping[str, Entry]) -> None:
        commits = {path: entry.id for path, entry in entries.items() if entry.mode == SUBMODULE_MODE}
        for each in read_submodules(revision.store, revision.tree, commits) if commits else ():
            key = (each.path, each.commit)
            if key not in self._known_submodules:
                found = find_submodule(each, self._clones) if self._depth < MAX_SUBMODULE_DEPTH else None
                self._known_submodules[key] = (
                    Checkout(Tree.at(found, each.commit), self._depth + 1) if found else None
                )
            if submodule := self._known_submodules[key]:
                extras.submodules[each.path] = submodule
                extras.missing |= {f"{each.path}/{path}": why for path, why in submodule.missing.items()}
            else:
                extras.missing[each.path] = f"the submodule's commit {each.commit[:10]} is not available"


def _filters(revision: Revision, entries: Mapping[str, Entry]) -> dict[str, str]:
    """The filter that `.gitattributes` names, for each file that has one."""
    store = revision.store
    rules = store.read_blobs(
        entry.id
        for path, entry in entries.items()
        if path.rpartition("/")[2] == _ATTRIBUTES and entry.is_file
    )
    if not any(b"filter=" in text for text in rules.values()):
        return {}
    paths = join_paths(path for path, entry in entries.items() if entry.is_file)
    fields = split_paths(
        store.git(
            "check-attr",
            "--cached",
            "-z",
            "--stdin",
            "filter",
            stdin=paths,
            index=store.index_of(revision.tree),
        )
    )
    pairs = zip(fields[::3], fields[2::3], strict=True)
    return {path: value for path, value in pairs if value not in ("unspecified", "unset", "set")}
