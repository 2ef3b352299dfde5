"""What a toolchain is shown of a project."""

import json
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from pathspec import GitIgnoreSpec

from review.change.diff import SYMLINK_MODE
from review.change.git import Entry, GitError, Repository, split_paths
from review.change.source import Source
from review.common.errors import CupperError
from review.policy import SuitePolicy
from review.sandbox.mirrors import Mirrors
from review.sandbox.private_registries import PrivateAccess
from review.sandbox.protocol import Places
from review.toolchains.ci.job import CiJob

_AUTOMATION = """
    .github/workflows/ .gitlab-ci.yml .circleci/ .pre-commit-config.yaml
    /Makefile /justfile /tox.ini /noxfile.py
"""


class SetupError(CupperError):
    """The project's tests cannot be made ready to run."""


@dataclass(frozen=True, eq=False)
class Tree:
    repository: Repository
    id: str
    files: frozenset[str]
    local: Repository | None  # the user's own clone, whose installed environment may be borrowed
    ancestor: str = "HEAD"  # a commit that it descends from

    @classmethod
    def at(cls, repository: Repository, commit: str, local: Repository | None = None) -> "Tree":
        tree = repository.text("rev-parse", f"{commit}^{{tree}}")
        return cls(repository, tree, frozenset(repository.list_files(tree)), local, commit)

    @cached_property
    def base(self) -> "Tree":
        """Before the change under review. It is this tree where there is none."""
        return self if self.ancestor == "HEAD" else Tree.at(self.repository, self.ancestor)

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return self.repository.list_entries(self.id)

    @cached_property
    def folders(self) -> frozenset[str]:
        return folders_of(self.files)

    @cached_property
    def manifests(self) -> dict[str, bytes | None]:
        """Those that toolchains have asked for so far, present or not."""
        return {}

    def read_manifest(self, path: str) -> bytes | None:
        """As a program in the checkout would, through links."""
        if path not in self.manifests:
            steps = (self.entries.get(str(each)) for each in (path, *PurePosixPath(path).parents))
            is_linked = any(entry and entry.mode == SYMLINK_MODE for entry in steps)
            self.manifests[path] = (
                self.repository.read_through_links(self.id, path) if is_linked else self.read(path)
            )
        return self.manifests[path]

    def read(self, path: str) -> bytes | None:
        if path in self.files and path not in self._read:
            self._read[path] = self.repository.read_file(self.id, path)
        return self._read.get(path)

    @cached_property
    def _read(self) -> dict[str, bytes | None]:
        return {}

    def files_matching(self, pattern: str, pathspec: str = "*", is_literal: bool = False) -> list[str]:
        try:
            found = self.repository.git(
                "grep",
                "-lzIF" if is_literal else "-lzIE",
                "--no-color",
                "-e",
                pattern,
                self.id,
                "--",
                pathspec,
            )
        except GitError:  # grep fails when nothing matches
            return []
        return [name.removeprefix(f"{self.id}:") for name in split_paths(found)]

    def holds(self, path: Path) -> bool:
        """Whether a host path lies in the user's clone, where a reviewed commit could have put it."""
        return self.local is not None and path.parent.resolve().joinpath(path.name).is_relative_to(
            self.local.root
        )

    def borrowable(self, path: str) -> Path | None:
        """A local folder that no commit supplied, and that is therefore the user's own work."""
        if self.local is None or not (self.local.root / path).is_dir():
            return None
        is_committed = any(file == path or file.startswith(f"{path}/") for file in self.files)
        if is_committed or self.local.ask("--literal-pathspecs", "ls-files", "--", path):
            return None
        return self.local.root / path


@dataclass(frozen=True)
class Project:
    tree: Tree
    directory: str  # "" for the repository's root
    places: Places
    settings: SuitePolicy
    mirrors: Mirrors
    private: PrivateAccess = field(default_factory=PrivateAccess)
    cutoff: datetime | None = None  # for an old commit: nothing that was released later is installed
    ci: CiJob | None = None  # the job that tests it
    fetch_python: Callable[[str], Path] | None = None  # by range of versions, if the operator allows it
    # Learnt from an installation that failed:
    python_range: str = ""  # that the dependencies accept
    unbuildable: tuple[tuple[str, str], ...] = ()  # packages to do without, and why

    @property
    def root(self) -> Path:
        """The project's folder as a job sees it."""
        return self.places.tree / self.directory

    @cached_property
    def files(self) -> list[str]:
        prefix = f"{self.directory}/" if self.directory else ""
        return sorted(file.removeprefix(prefix) for file in self.tree.files if file.startswith(prefix))

    @cached_property
    def automation(self) -> str:
        """The text of the repository's CI and hooks, which shows the tools that it really runs."""
        contents = self.at("").contents(*_AUTOMATION.split()) | self.contents(*_AUTOMATION.split())
        return "\n".join(line for path, content in contents.items() for line in Source(path, content).lines)

    def at(self, directory: str) -> "Project":
        return replace(self, directory=directory)

    def nearest_with(self, *names: str) -> "Project | None":
        folders = [
            self.directory,
            *(str(parent).strip(".") and str(parent) for parent in PurePosixPath(self.directory).parents),
        ]
        return next((self.at(folder) for folder in folders if self.at(folder).has(*names)), None)

    def contents(self, *patterns: str) -> dict[str, bytes]:
        """The files that match, as in .gitignore, by their paths in the tree."""
        paths = map(self.path, GitIgnoreSpec.from_lines(patterns).match_files(self.files))
        return {path: content for path in paths if (content := self.tree.read_manifest(path)) is not None}

    def path(self, name: str) -> str:
        return str(PurePosixPath(self.directory, name))

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.tree.files for name in names)

    def text(self, name: str) -> str:
        return "\n".join(Source(name, self.tree.read_manifest(self.path(name)) or b"").lines)

    def table(self, name: str) -> dict[str, Any]:
        """A JSON or TOML manifest; empty where there is none."""
        text = self.text(name)
        try:
            table = json.loads(text or "{}") if name.endswith(".json") else tomllib.loads(text)
        except ValueError as error:
            raise SetupError(f"{self.path(name)} cannot be read: {error}") from error
        if not isinstance(table, dict):
            raise SetupError(f"{self.path(name)} does not hold an object")
        return table


def folders_of(paths: Iterable[str]) -> frozenset[str]:
    parents = {path.rpartition("/")[0] + "/any" for path in paths if "/" in path}
    return frozenset(str(folder) for path in parents for folder in PurePosixPath(path).parents[:-1])


def dig(table: Mapping[str, Any], *keys: str) -> Any:
    value: Any = table
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value
