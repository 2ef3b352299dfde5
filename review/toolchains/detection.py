"""Which toolchain, in which folder, tests a given file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from review.change.syntax import language_of
from review.toolchains import go, java, node, python, python_command, rust
from review.toolchains.node_tests import suite_folder
from review.toolchains.programs import programs_in
from review.toolchains.project import Project, Tree
from review.toolchains.recipe import SuiteRecipe


@dataclass(frozen=True)
class Toolchain:
    plan: Callable[[SuiteRecipe, Project], None]
    languages: str
    manifests: tuple[str, ...]
    programs: str
    builds_from_top: bool = False  # the outermost manifest builds and tests all that is below it
    tested_from: Callable[[Tree, str], str | None] = lambda tree, path: None  # where its manifests say so


TOOLCHAINS = (
    Toolchain(
        python.plan,
        "python",
        python_command.MANIFESTS,
        "python pytest py coverage",
        tested_from=python_command.suite_folder,
    ),
    Toolchain(
        node.plan,
        "javascript typescript tsx",
        ("package.json",),
        "node npm npx pnpm yarn bun bunx jest vitest mocha turbo nx lerna",
        tested_from=suite_folder,
    ),
    Toolchain(go.plan, "go", ("go.mod",), "go"),
    Toolchain(rust.plan, "rust", ("Cargo.toml",), "cargo rustc", builds_from_top=True),
    Toolchain(
        java.plan,
        "java",
        ("pom.xml", *java.GRADLE_FILES),
        "mvn mvnw gradle gradlew java javac",
        builds_from_top=True,
    ),
)


Toolchains = tuple[tuple[Toolchain, str], ...]
_DECLARED_NAMES = {
    "pyproject.toml": r'^name\s*=\s*["\']([^"\']+)',
    "Cargo.toml": r'^name\s*=\s*"([^"]+)',
    "package.json": r'"name"\s*:\s*"([^"]+)',
    "go.mod": r"^module\s+(\S+)",
}


def project_folder(tree: Tree, path: str) -> str:
    """The nearest folder with a manifest of the file's toolchain, whether or not it has tests."""
    return next(iter(_holders(tree, path, detect(tree, path, None)[0][0])), "")


def declared_names(tree: Tree, folder: str) -> set[str]:
    """Under which other projects' manifests and imports refer to the project in this folder."""
    names = set()
    for manifest, pattern in _DECLARED_NAMES.items():
        content = tree.read(str(PurePosixPath(folder, manifest))) or b""
        if found := re.search(pattern, content.decode(errors="replace"), re.MULTILINE):
            names |= {found[1], found[1].replace("-", "_")}
    return names


def detect(tree: Tree, path: str, command: str | None) -> Toolchains:
    """The toolchains that a command names, or else the one for the file; each with its project's folder."""
    words = {PurePosixPath(word).name.rstrip("0123456789.") for word in programs_in(command or "")}
    chosen = [toolchain for toolchain in TOOLCHAINS if words & set(toolchain.programs.split())]
    chosen = chosen or [each for each in TOOLCHAINS if language_of(path) in each.languages.split()]
    if not chosen:
        # Data, prose or an extension's source: the project that holds the file most closely tests it.
        holders = [(len(folders[0]), each) for each in TOOLCHAINS if (folders := _holders(tree, path, each))]
        chosen = [max(holders, key=lambda pair: pair[0])[1] if holders else TOOLCHAINS[0]]
    return tuple((toolchain, folder_of(tree, path, toolchain)) for toolchain in chosen)


def _holders(tree: Tree, path: str, toolchain: Toolchain) -> list[str]:
    """Folders around the path that have the toolchain's manifest, nearest first."""
    parts = path.rstrip("/").split("/")[:-1]  # as strings, for this is asked of every file
    prefixes = ("".join(f"{part}/" for part in parts[:depth]) for depth in reversed(range(len(parts) + 1)))
    return [
        prefix[:-1]
        for prefix in prefixes
        if any(prefix + name in tree.files for name in toolchain.manifests)
        and f"{prefix}__init__.py" not in tree.files  # there, a setup.py is just a module
    ]


def folder_of(tree: Tree, path: str, toolchain: Toolchain) -> str:
    folders = _holders(tree, path, toolchain) or [""]
    if toolchain.builds_from_top:
        return folders[-1]
    if (folder := toolchain.tested_from(tree, path)) is not None:
        return folder
    # A member with no tests of its own is tested from further up.
    return next((folder for folder in folders if folder in _folders_with_tests(tree.files)), folders[-1])


@lru_cache(maxsize=4)
def _folders_with_tests(files: frozenset[str]) -> set[str]:
    folders = set[str]()
    for file in files:
        parts = file.split("/")
        last = max((depth for depth, part in enumerate(parts) if "test" in part.lower()), default=0)
        folders.update("/".join(parts[:depth]) for depth in range(1, last + 1))
    return folders
