"""Git on a repository that must not change: new objects and indexes go to a scratch folder."""

import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from review.errors import CupperError, InputError

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.splitIndex": "false",
    "core.safecrlf": "false",
    "submodule.recurse": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
# Git sets these for hooks; they would point our commands at another repository or index.
_LOCATION_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_DIFF_OPTS"}


class GitError(CupperError):
    def __init__(self, command: str, detail: str) -> None:
        super().__init__(f"git {command} failed: {detail}")
        self.detail = detail


def run_git(
    directory: Path,
    *arguments: str,
    stdin: bytes = b"",
    settings: Mapping[str, str] | None = None,
    variables: Mapping[str, str] | None = None,
) -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _LOCATION_VARIABLES}
    environment |= {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(variables or {})}
    # Settings travel in the environment, as a token among them must not show in the process list.
    count = int(environment.get("GIT_CONFIG_COUNT") or 0)
    for key, value in (_SETTINGS | dict(settings or {})).items():
        environment |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        count += 1
    environment["GIT_CONFIG_COUNT"] = str(count)
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=directory, input=stdin, capture_output=True, env=environment
        )
    except FileNotFoundError as error:
        raise CupperError("git is not installed, or not on PATH") from error
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["no message"]
        cause = next((line for line in lines if line.startswith(("fatal: ", "error: "))), lines[0])
        raise GitError(arguments[0], cause.removeprefix("fatal: ").removeprefix("error: "))
    return done.stdout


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
        listing = self.git("cat-file", "--batch-check", stdin="".join(f"{b}\n" for b in blobs).encode())
        rows = (line.split() for line in listing.decode().splitlines())
        return {row[0]: int(row[2]) for row in rows if row[1] == "blob"}

    def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        stream = self.git("cat-file", "--batch", stdin="".join(f"{b}\n" for b in set(blobs)).encode())
        contents, position = {}, 0
        while position < len(stream):
            start = stream.index(b"\n", position) + 1
            blob, *details = stream[position:start].decode().split()
            if details == ["missing"]:
                raise GitError("cat-file", f"object {blob} is missing from the repository")
            contents[blob] = stream[start : start + int(details[1])]
            position = start + int(details[1]) + 1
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
def open_repository(directory: Path) -> Iterator[Repository]:
    if not directory.is_dir():
        raise InputError(f"{directory} is not a directory")

    def locate(*flags: str) -> str:
        return os.fsdecode(run_git(directory, "rev-parse", "--path-format=absolute", *flags))[:-1]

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
        yield Repository(root, bare, Path(folder), _filters_off(root), {"GIT_OBJECT_DIRECTORY": str(objects)})


def _filters_off(root: Path) -> dict[str, str]:
    """A filter is a host command that the reviewed files can choose, through `.gitattributes`."""
    keys = split_paths(run_git(root, "config", "--list", "--name-only", "-z"))
    drivers = {key.rpartition(".")[0] for key in keys if key.startswith("filter.")}
    off = {"clean": "", "smudge": "", "process": "", "required": "false"}
    return {f"{driver}.{name}": value for driver in drivers for name, value in off.items()}
