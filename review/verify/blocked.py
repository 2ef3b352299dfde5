"""Failures that Cupper's own environment causes. They count neither for nor against anything."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from review.verify.toolchains.project import Project

# How the C library, Node, Go and Java report that there is no resolver or no route.
_NO_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|[Nn]etwork is unreachable"
    r"|\bEAI_AGAIN\b|\bENOTFOUND\b|\bENETUNREACH\b|\blookup \S+ on \S+:53\b|\bUnknownHostException\b"
)
_NO_PACKAGE = re.compile(r"No module named '(\w+)'|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)")
_MANIFESTS = "requirements*.txt requirements/ /pyproject.toml /setup.py /setup.cfg /Pipfile /package.json"


@dataclass(frozen=True)
class Gaps:
    """What the tests' environment lacks."""

    missing: Mapping[str, str] = field(default_factory=dict)  # why the checkout lacks each of these paths
    is_dependency: Callable[[str], bool] = lambda name: False

    def blocked(self, messages: Mapping[str, str]) -> dict[str, str]:
        """The failures that these explain, each with its cause."""
        return {test: cause for test, message in messages.items() if (cause := self._cause_of(message))}

    def _cause_of(self, message: str) -> str | None:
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
    # An import's name is often only a part of its package's, as with `yaml` and PyYAML.
    wanted = name.lower().replace("_", "-").encode()
    manifests = project.contents(*_MANIFESTS.split()).values()
    return any(wanted in content.lower().replace(b"_", b"-") for content in manifests)
