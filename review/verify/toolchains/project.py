"""What a toolchain is shown of a project, and the recipe that it answers with."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from review.change.git import Repository
from review.change.source import Source
from review.errors import CupperError
from review.verify.sandbox.protocol import Places


class SetupError(CupperError):
    """The project's tests cannot be made ready to run."""


@dataclass(frozen=True)
class Tree:
    repository: Repository
    id: str
    files: frozenset[str]
    local: Repository | None  # the user's own clone, whose installed environment may be borrowed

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
    command: str | None

    @property
    def root(self) -> Path:
        """The project's folder as a job sees it."""
        return self.places.tree / self.directory

    @property
    def files(self) -> list[str]:
        prefix = f"{self.directory}/" if self.directory else ""
        return sorted(file.removeprefix(prefix) for file in self.tree.files if file.startswith(prefix))

    def path(self, name: str) -> str:
        return str(PurePosixPath(self.directory, name))

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.tree.files for name in names)

    def text(self, name: str) -> str:
        content = self.tree.repository.read_file(self.tree.id, self.path(name)) if self.has(name) else None
        return "\n".join(Source(name, content or b"").lines)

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


def dig(table: Mapping[str, Any], *keys: str) -> Any:
    value: Any = table
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


@dataclass
class Recipe:
    command: str | None = None
    programs: list[Path] = field(default_factory=list)  # folders that go first on PATH
    readable: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)
    borrowed: dict[str, Path] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    generated: dict[str, bytes] = field(default_factory=dict)  # files to add to the tree
    tools: dict[str, bytes] = field(default_factory=dict)  # executable files for the tools folder
    tool_links: dict[str, Path] = field(default_factory=dict)
