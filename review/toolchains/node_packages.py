"""A repository's JavaScript packages, and the workspaces that they are members of."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import yaml
from pathspec import GitIgnoreSpec

from review.common.texts import as_text
from review.toolchains.node_nx import nx_tasks
from review.toolchains.project import Tree, dig

_MANIFESTS = ("package.json", "project.json")
_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//.*|/\*[\s\S]*?\*/')
# These are samples, which the workspace's own tests leave out.
_SAMPLES = re.compile(r"(^|/)(examples?|samples|templates|(__)?fixtures(__)?|playgrounds?|node_modules)(/|$)")


@dataclass(frozen=True)
class Package:
    tree: Tree
    folder: str  # "" for the repository's root

    def path(self, name: str) -> str:
        return posixpath.join(self.folder, name)

    def has(self, *names: str) -> bool:
        return any(self.path(name) in self.tree.files for name in names)

    def text(self, name: str) -> str:
        return as_text(self.tree.read_manifest(self.path(name)) or b"")

    def table(self, name: str) -> dict[str, Any]:
        """Empty where it cannot be read, so that one member's broken file stops no other."""
        with suppress(ValueError, yaml.YAMLError, RecursionError):
            text = self.text(name)
            if name.endswith(".yaml"):
                return _table(yaml.load(text, yaml.BaseLoader))
            return _table(json.loads(_STRING_OR_COMMENT.sub(lambda found: found[1] or "", text)))
        return {}

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return self.table("package.json")

    @cached_property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    @cached_property
    def scripts(self) -> dict[str, str]:
        scripts = _table(self.manifest.get("scripts")).items()
        return {name: script for name, script in scripts if isinstance(script, str)}

    @cached_property
    def tasks(self) -> dict[str, str]:
        """Its scripts, and its Nx targets as the commands that they come to."""
        root = self.workspace
        if not root.has("nx.json") or (root == self and self.members):
            return self.scripts
        folder = posixpath.relpath(self.folder or ".", root.folder or ".")
        return nx_tasks(folder, self.nx_project, root.nx_settings, self.scripts, self.files, self.text)

    @cached_property
    def nx_project(self) -> dict[str, Any]:
        return self.table("project.json") or _table(self.manifest.get("nx"))

    @cached_property
    def nx_settings(self) -> dict[str, Any]:
        return self.table("nx.json")

    @cached_property
    def dependencies(self) -> set[str]:
        kinds = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
        return {name for kind in kinds for name in _table(self.manifest.get(kind))}

    @property
    def files(self) -> list[str]:
        """From its folder, less those of the packages inside it."""
        return _files_by_package(self.tree).get(self.folder, [])

    @cached_property
    def members(self) -> list["Package"]:
        declared = self.manifest.get("workspaces")
        lists = (
            dig(declared, "packages") if isinstance(declared, dict) else declared,
            self.table("pnpm-workspace.yaml").get("packages"),
            self.table("lerna.json").get("packages"),
        )
        patterns = [each for listed in lists if isinstance(listed, list) for each in listed]
        lines = [_manifest_pattern(each) for each in patterns if isinstance(each, str)]
        lines += ["/*/**/project.json"] * self.has("nx.json")
        if not lines:
            return []
        start, spec = self.path(""), GitIgnoreSpec.from_lines(lines)
        inside = (each for each in _files_by_package(self.tree) if each.startswith(start))
        return [
            package
            for package in (package_at(self.tree, each) for each in sorted(inside) if each != self.folder)
            for inner in [package.folder.removeprefix(start)]
            if any(package.has(name) and spec.match_file(f"{inner}/{name}") for name in _MANIFESTS)
        ]

    @cached_property
    def workspace(self) -> "Package":
        """The root that has it as a member, or else itself."""
        roots = (package_at(self.tree, each) for each in _folders_above(self.folder))
        return next((root for root in roots if root.has("package.json") and self in root.members), self)

    @property
    def is_sample(self) -> bool:
        return bool(_SAMPLES.search(self.folder.removeprefix(self.workspace.folder)))


def package_at(tree: Tree, folder: str) -> Package:
    return _packages(tree).setdefault(folder, Package(tree, folder))


def package_holding(tree: Tree, path: str) -> Package:
    known = _files_by_package(tree)
    return package_at(tree, next((folder for folder in _folders_above(path) if folder in known), ""))


@lru_cache(maxsize=4)
def _packages(tree: Tree) -> dict[str, Package]:
    return {}


@lru_cache(maxsize=4)
def _files_by_package(tree: Tree) -> Mapping[str, list[str]]:
    has_nx = any(posixpath.basename(file) == "nx.json" for file in tree.files)
    manifests = _MANIFESTS if has_nx else _MANIFESTS[:1]
    folders = {posixpath.dirname(file) for file in tree.files if posixpath.basename(file) in manifests}
    files = defaultdict[str, list[str]](list)
    for file in sorted(tree.files):
        folder = next((each for each in _folders_above(file) if each in folders), "")
        files[folder].append(file.removeprefix(folder and f"{folder}/"))
    return dict(files)


def _manifest_pattern(glob: str) -> str:
    """A glob for folders, as a line of a .gitignore that matches their package.json."""
    folder = posixpath.normpath(glob.removeprefix("!"))
    return f"{'!' * glob.startswith('!')}/{folder}/package.json"


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
