"""Git on a repository that must not change: new objects and indexes go to a scratch folder."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from review.change.git_command import GitCommand, GitError
from review.errors import InputError

__all__ = ["GitError", "Repository", "join_paths", "open_repository", "run_git", "split_paths"]


def run_git(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
) -> bytes:
    return GitCommand(directory, settings or {}, variables or {}).output(*arguments, stdin=stdin)


def split_paths(output: bytes) -> list[str]:
    return [os.fsdecode(field) for field in output.split(b"\0")[:-1]]


def join_paths(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@dataclass(frozen=True)
class Repository:
    root: Path
    bare: bool
    scratch: Path
    settings: Mapping[str, str]
    variables: Mapping[str, str]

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

    def new_index_path(self) -> Path:
        return self.scratch / f"index-{uuid.uuid4().hex}"

    def index_of(self, tree: str) -> Path:
        index = self.new_index_path()
        self.git("read-tree", tree, index=index)
        return index

    def blob_sizes(self, blobs: Iterable[str]) -> dict[str, int]:
        sizes = {}
        with GitCommand(self.root, self.settings, self.variables).batch() as git:
            for blob in blobs:
                with suppress(ValueError):  # it is missing
                    _, kind, size = git.get_object_header(blob)
                    if os.fsdecode(kind) == "blob":
                        sizes[blob] = size
        return sizes

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        contents = {}
        with GitCommand(self.root, self.settings, self.variables).batch() as git:
            for blob in set(blobs):
                try:
                    contents[blob] = git.get_object_data(blob)[3]
                except ValueError as error:
                    raise GitError("cat-file", f"object {blob} is missing from the repository") from error
        return contents

    def read_file(self, tree: str, path: str) -> bytes | None:
        try:
            return self.git("cat-file", "blob", f"{tree}:{path}")
        except GitError:
            return None

    def list_files(self, tree: str) -> list[str]:
        return split_paths(self.git("ls-tree", "-r", "-z", "--name-only", tree))

    def check_out(self, tree: str, destination: Path) -> None:
        destination.mkdir(parents=True)
        self.git(
            f"--work-tree={destination}",
            "checkout-index",
            "--all",
            f"--prefix={destination}/",
            index=self.index_of(tree),
            settings={"core.autocrlf": "false", "core.sparseCheckout": "false"},
        )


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
    with tempfile.TemporaryDirectory(prefix="cupper-") as folder:
        objects = Path(folder, "objects")
        (objects / "info").mkdir(parents=True)
        (objects / "info" / "alternates").write_bytes(os.fsencode(locate("--git-path", "objects")) + b"\n")
        own |= _filters_off(root, own)
        yield Repository(root, bare, Path(folder), own, {"GIT_OBJECT_DIRECTORY": str(objects)})


def _filters_off(root: Path, settings: Mapping[str, str]) -> dict[str, str]:
    """A filter is a host command that the reviewed files can choose, through `.gitattributes`."""
    keys = split_paths(run_git(root, "config", "--list", "--name-only", "-z", settings=settings))
    drivers = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{driver}.{name}": value for driver in drivers for name, value in off.items()}
