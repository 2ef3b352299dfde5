"""Failures that Cupper's own environment causes. They count neither for nor against anything."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from review.common.errors import InputError
from review.common.texts import as_text, read_toml
from review.toolchains.project import Project
from review.verify.preparation.advice import Advice

# How the C library, dnspython, Node, Go and Java report that there is no resolver or no route.
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|[Nn]etwork is unreachable"
    r"|\bEAI_AGAIN\b|\bENOTFOUND\b|\bENETUNREACH\b|\blookup \S+ on \S+:53\b|\bUnknownHostException\b"
    r"|cannot open /etc/resolv\.conf"
)
_NO_PACKAGE = re.compile(r"No module named '(\w+)'|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)")
_MANIFESTS = "requirements*.txt requirements/ /pyproject.toml /setup.py /setup.cfg /Pipfile /package.json"
_LOCKS = "/uv.lock /poetry.lock /Pipfile.lock /package-lock.json /pnpm-lock.yaml /yarn.lock /bun.lock"


@dataclass(frozen=True)
class Gaps:
    """What the tests' environment lacks."""

    missing: Mapping[str, str] = field(default_factory=dict)  # why the checkout lacks each of these paths
    is_dependency: Callable[[str], bool] = lambda name: False
    outdated_by: Callable[[], str | None] = lambda: None  # a manifest that a borrowed environment predates
    advice_for: Callable[[Iterable[str]], Advice | None] = lambda messages: None  # by the tests' failures

    def blocked(self, messages: Mapping[str, str]) -> dict[str, str]:
        """The failures that these explain, each with its cause."""
        return {test: cause for test, message in messages.items() if (cause := self._cause_of(message))}

    def _cause_of(self, message: str) -> str | None:
        if manifest := self.outdated_by():
            return f"your clone's environment is not installed from this change's {manifest}"
        if _NO_NETWORK.search(message):
            return "the sandbox has no network"
        for name in map("".join, _NO_PACKAGE.findall(message)):
            if self.is_dependency(name):
                return f"the declared dependency {name} is not installed"
        words = {*re.findall(r"[\w.-]+", message), *re.findall(r"\w+", message)} if self.missing else set()
        named = (path for path in self.missing if PurePosixPath(path).name in words)
        return next((f"{path} is missing: {self.missing[path]}" for path in named), None)


def is_dependency_of(project: Project, name: str) -> bool:
    """Whether a manifest asks for it, so that only a stale or partial installation can lack it."""
    tree = project.tree
    on_base = tree.repository.ask("ls-tree", "-r", "-z", "--name-only", tree.ancestor) or ""
    if any(name in re.split(r"[/.]", path) for path in (*tree.files, *on_base.split("\0"))):
        return False  # the project's own, which the change may have deleted
    if project.unbuildable:
        return True  # nothing tells which modules those packages hold
    # An import's name is often only a part of its package's, as with `yaml` and PyYAML.
    wanted = name.lower().replace("_", "-").encode()
    manifests = project.contents(*_MANIFESTS.split()).values()
    return any(wanted in content.lower().replace(b"_", b"-") for content in manifests)


def outdated_manifest(project: Project) -> str | None:
    """One whose dependencies the change alters, where the user's clone is on another version of it."""
    tree = project.tree
    if tree.local is None:
        return None
    for path, content in project.contents(*_MANIFESTS.split(), *_LOCKS.split()).items():
        on_disk, wanted = tree.local.root / path, _dependencies_in(path, content)
        others = (tree.repository.read_file(tree.ancestor, path), on_disk.is_file() and on_disk.read_bytes())
        if all(_dependencies_in(path, other or b"") != wanted for other in others):
            return path
    return None


def _dependencies_in(path: str, content: bytes) -> object:
    """Most edits to these two manifests concern other things."""
    try:
        if path.endswith("pyproject.toml"):
            return _named_dependencies(read_toml(content, path))
        if path.endswith("package.json"):
            return _named_dependencies(json.loads(as_text(content)))
    except (InputError, ValueError):
        pass
    return as_text(content)


def _named_dependencies(table: object) -> list[object]:
    entries = table.items() if isinstance(table, dict) else ()
    return [
        each
        for key, value in entries
        for each in ([value] if "ependenc" in key else _named_dependencies(value))
    ]
