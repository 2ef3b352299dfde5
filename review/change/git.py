"""Git on a repository that must not change: new objects and indexes go to a scratch folder."""

import os
import re
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Protocol

from review.change.git_command import GitCommand
from review.change.git_command import GitError as GitError
from review.common.errors import InputError


def run_git(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
    timeout: float | None = None,
) -> bytes:
    return GitCommand(directory, settings or {}, variables or {}).output(
        *arguments, stdin=stdin, timeout=timeout
    )


def split_paths(output: bytes) -> list[str]:
    return [os.fsdecode(field) for field in output.split(b"\0")[:-1]]


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


class Remote(Protocol):
    """Where a fetched copy can get what its own objects do not hold."""

    def submodule(self, url: str, commit: str) -> "Repository | None": ...

    def large_files(self, pointers: Collection[tuple[str, int]]) -> Mapping[tuple[str, int], Path]:
        """Those Git LFS objects that it could download, by SHA-256 and size."""


@dataclass(frozen=True)
class Repository:
    root: Path
    bare: bool
    scratch: Path
    settings: Mapping[str, str]
    variables: Mapping[str, str]
    common_dir: Path  # `.git`, or that of the main worktree
    remote: Remote | None = None
    # For each tree that `find_head` gave out: its commit, or the one on which it is not committed yet.
    commits: dict[str, str | None] = field(default_factory=dict)
    left_out: dict[str, Mapping[str, str]] = field(
        default_factory=dict
    )  # and the working files that it lacks

    def with_variables(self, **variables: str) -> "Repository":
        return replace(self, variables={**self.variables, **variables})

    def git(
        self,
        *arguments: str,
        stdin: bytes = b"",
        index: Path | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> bytes:
        return run_git(
            self.root,
            *arguments,
            stdin=stdin,
            settings={**self.settings, **(settings or {})},
            variables={**self.variables, **({"GIT_INDEX_FILE": str(index)} if index else {})},
        )

    def text(self, *arguments: str, index: Path | None = None) -> str:
        return os.fsdecode(self.git(*arguments, index=index)).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """The output of a query for which git's failure means "there is none"."""
        try:
            return self.text(*arguments)
        except GitError:
            return None

    def commit(self, ref: str) -> str | None:
        return self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")

    def users_setting(self, key: str) -> str | None:
        """As the user has it, though Cupper may override it."""
        own = {name: value for name, value in self.settings.items() if name != key}
        return replace(self, settings=own).ask("config", "--get", key)

    def new_index_path(self) -> Path:
        return self.scratch / f"index-{uuid.uuid4().hex}"

    def index_of(self, tree: str) -> Path:
        index = self.new_index_path()
        self.git("read-tree", tree, index=index)
        return index

    def blob_sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        rows = (line.split() for line in self._cat_files("--batch-check", blobs).decode().splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        stream = self._cat_files("--batch", blobs)
        contents, position = {}, 0
        while position < len(stream):
            start = stream.index(b"\n", position) + 1
            blob, *details = stream[position:start].decode().split()
            if details == ["missing"]:
                raise GitError("cat-file", f"object {blob} is missing from the repository")
            contents[blob] = stream[start : start + int(details[1])]
            position = start + int(details[1]) + 1
        return contents

    def _cat_files(self, option: str, blobs: Iterable[str]) -> bytes:
        """GitPython's own reader of objects refuses the names in a SHA-256 repository."""
        names = "".join(f"{blob}\n" for blob in set(blobs))
        return self.git("cat-file", option, stdin=names.encode()) if names else b""

    def read_file(self, tree: str, path: str) -> bytes | None:
        try:
            return self.git("cat-file", "blob", f"{tree}:{path}")
        except GitError:
            return None

    def list_files(self, tree: str) -> list[str]:
        return split_paths(self.git("ls-tree", "-r", "-z", "--name-only", tree))

    def list_entries(self, tree: str) -> dict[str, Entry]:
        lines = (line.partition("\t") for line in split_paths(self.git("ls-tree", "-r", "-z", tree)))
        return {path: Entry(*details.split()[::2]) for details, _, path in lines}

    def read_through_links(self, tree: str, path: str) -> bytes | None:
        """None too where a link leads out of the repository."""
        if "\n" in path:
            return self.read_file(tree, path)
        answer = self.git("cat-file", "--batch", "--follow-symlinks", stdin=os.fsencode(f"{tree}:{path}\n"))
        header, _, content = answer.partition(b"\n")
        return content[:-1] if re.fullmatch(rb"[0-9a-f]+ blob \d+", header) else None

    def fetch_blobs(self, *trees: str) -> None:
        """In a partial clone, a diff fetches all that these trees lack in one request."""
        if any(self.common_dir.glob("objects/pack/*.promisor")):
            nothing = self.text("hash-object", "-t", "tree", "--stdin")
            for tree in trees:
                self.git("diff-tree", "-r", "--shortstat", "--no-ext-diff", "--no-textconv", nothing, tree)


@contextmanager
def open_repository(directory: Path, settings: Mapping[str, str] | None = None) -> Iterator[Repository]:
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory")
    own = dict(settings or {})

    def locate(*flags: str) -> str:
        found = run_git(directory, "rev-parse", "--path-format=absolute", *flags, settings=own)
        return os.fsdecode(found)[:-1]

    try:
        bare = locate("--is-bare-repository") == "true"
        root = Path(locate("--git-dir" if bare else "--show-toplevel"))
    except GitError as error:
        if "not a git repository" in error.detail:
            raise InputError(f"{directory.resolve()} is not a git repository") from error
        raise InputError(f"cannot open {directory.resolve()}: {error.detail}") from error
    common_dir = Path(locate("--git-common-dir"))
    with tempfile.TemporaryDirectory(prefix="cupper-") as folder:
        variables = _scratch_objects(Path(folder), common_dir)
        yield Repository(root, bare, Path(folder), own | _filters_off(root, own), variables, common_dir)


def repository_at(git_dir: Path, working_tree: Path | None, scratch: Path) -> Repository:
    """A submodule's, which lasts as long as its parent's `scratch`."""
    root = working_tree or git_dir
    variables = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(root)}  # the one that it names may be gone
    found = run_git(root, "rev-parse", "--path-format=absolute", "--git-common-dir", variables=variables)
    common_dir, folder = Path(os.fsdecode(found)[:-1]), Path(tempfile.mkdtemp(dir=scratch))
    variables |= _scratch_objects(folder, common_dir)
    return Repository(
        root, working_tree is None, folder, _filters_off(root, {}, variables), variables, common_dir
    )


def _scratch_objects(scratch: Path, common_dir: Path) -> dict[str, str]:
    for name in ("info", "pack"):
        (scratch / "objects" / name).mkdir(parents=True)
    (scratch / "objects/info/alternates").write_bytes(os.fsencode(common_dir / "objects") + b"\n")
    return {"GIT_OBJECT_DIRECTORY": str(scratch / "objects")}


def _filters_off(
    root: Path, settings: Mapping[str, str], variables: Mapping[str, str] | None = None
) -> dict[str, str]:
    """A filter is a host command that the reviewed files can choose, through `.gitattributes`."""
    keys = split_paths(
        run_git(root, "config", "--list", "--name-only", "-z", settings=settings, variables=variables)
    )
    drivers = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{driver}.{name}": value for driver in drivers for name, value in off.items()}
