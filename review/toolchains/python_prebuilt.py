"""What the user's own build left for a borrowed environment, and which sources it was built from."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache
from pathlib import Path, PurePosixPath

from review.change.git import Repository, join_paths, split_paths
from review.change.skips import reason_from_content
from review.change.source import Source
from review.change.syntax import is_prose_file
from review.toolchains.interpreters import Interpreter
from review.toolchains.project import Project, Tree
from review.toolchains.python_install import build_in_place, has_extensions, is_package
from review.toolchains.recipe import Prebuilt, SuiteRecipe

_NATIVE_SUFFIXES = (
    *(".c", ".cc", ".cpp", ".cxx", ".cu", ".m", ".h", ".hh", ".hpp", ".hxx", ".inc", ".cuh", ".s", ".S"),
    *(".pyx", ".pxd", ".pxi", ".i", ".rs", ".go", ".zig", ".f", ".f90", ".F90", ".pyf", ".cmake"),
)
_NATIVE_BUILD_FILES = ("setup.py", "Cargo.toml", "Cargo.lock", "meson.build", "CMakeLists.txt")
_BANNER_LINES = 10


def plan_prebuilt(recipe: SuiteRecipe, project: Project, interpreter: Interpreter) -> None:
    tree, local = project.tree, project.tree.local
    if local is None:
        return

    @cache
    def known() -> set[str]:
        """The files that the change deletes count too: something may have been built from them."""
        earlier = tree.repository.list_entries(tree.ancestor) if tree.repository.commit(tree.ancestor) else {}
        return {path for path, entry in (earlier | tree.entries).items() if entry.is_file}

    products = _ignored_products(tree, local)
    extensions = {path: products.pop(path) for path in list(products) if path.endswith(".so")}
    # What is planned, with the files whose times say when it was built.
    planned: list[tuple[Prebuilt, list[Path]]] = []
    own = {path: content for path, content in extensions.items() if _is_in(path, project.directory)}
    installed = interpreter.extensions_from(local.root / project.directory)
    if own or installed:
        step = build_in_place(recipe, project, interpreter) if is_package(project) and not installed else None
        inputs = _native_sources(known(), project.directory, own)
        name, is_declared = min(own) if own else installed[0].name, bool(step) and has_extensions(project)
        prebuilt = Prebuilt(name, own, inputs, None, step, is_declared)
        planned.append((prebuilt, [*installed, *(local.root / path for path in own)]))
    elif has_extensions(project) and project.settings.install:
        recipe.steps.append(replace(build_in_place(recipe, project, interpreter), is_optional=True))
    for other in installed_projects(project, interpreter):
        if binaries := interpreter.extensions_from(local.root / other.directory):
            inputs = _native_sources(known(), other.directory, ())
            planned.append((Prebuilt(binaries[0].name, {}, inputs, None), binaries))
    for path in sorted(extensions.keys() - own.keys()):
        folder = project.at(path.rpartition("/")[0]).nearest_with("pyproject.toml", *_NATIVE_BUILD_FILES)
        inputs = _native_sources(known(), folder.directory if folder else "", [path])
        planned.append((Prebuilt(path, {path: extensions[path]}, inputs, None), [local.root / path]))
    if products:
        sources = _Sources(tree, known())
        for path, content in products.items():
            prebuilt = Prebuilt(path, {path: content}, sources.of(path, content), None)
            planned.append((prebuilt, [local.root / path]))

    times = _times_if_unchanged(tree, local, {path for each, _ in planned for path in each.inputs})
    for prebuilt, files in planned:
        built_at = min(file.stat().st_mtime for file in files)
        changed = (path for path in prebuilt.inputs if times.get(path, float("inf")) > built_at)
        recipe.prebuilt.append(replace(prebuilt, changed_input=min(changed, default=None)))


def installed_projects(project: Project, interpreter: Interpreter) -> list[Project]:
    """The repository's other projects that the user has installed in the environment."""
    if (local := project.tree.local) is None:
        return []
    inside = [folder for folder in interpreter.installed_from if folder.is_relative_to(local.root)]
    folders = {"/".join(folder.relative_to(local.root).parts) for folder in inside} - {project.directory}
    return [project.at(each) for each in sorted(folders) if not each or each in project.tree.folders]


def _ignored_products(tree: Tree, local: Repository) -> dict[str, bytes]:
    """Ignored files that a build left among the sources. Other ignored files may hold secrets."""
    ignored = local.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    products = {}
    for path in split_paths(ignored):
        file = local.root / path
        if (
            file.suffix in (".py", ".so")
            and file.is_file()
            and not file.is_symlink()
            and path not in tree.files
        ):
            content = file.read_bytes()
            is_known = any(fnmatch(file.name, pattern) for pattern in ("*.so", "*version*.py", "*_pb2*.py"))
            if is_known or reason_from_content(content) == "generated":
                products[path] = content
    return products


def _native_sources(files: Collection[str], directory: str, extensions: Iterable[str]) -> frozenset[str]:
    modules = {f"{_without_suffixes(path)}.py" for path in extensions}  # Cython and mypyc compile these too
    own = [path for path in files if not directory or path.startswith(f"{directory}/")]
    sources = {path for path in own if path.endswith(_NATIVE_SUFFIXES) or path in modules}
    # With no sources, it is a library that the user got from elsewhere.
    return frozenset(
        sources | {path for path in own if sources and path.rpartition("/")[2] in _NATIVE_BUILD_FILES}
    )


def source_name(path: str) -> str:
    """The name that a product shares with its source."""
    return _without_suffixes(path.rpartition("/")[2]).partition("_pb2")[0]


class _Sources:
    """Finds what a generated module was made from."""

    def __init__(self, tree: Tree, files: Iterable[str]) -> None:
        self._tree = tree
        self._by_name: dict[str, set[str]] = defaultdict(set)
        self._data_by_stem: dict[str, set[str]] = defaultdict(set)
        self._data_by_folder: dict[str, set[str]] = defaultdict(set)
        for path in files:
            folder, _, name = path.rpartition("/")
            if "." in name[1:] and not name.startswith(".") and not is_prose_file(path):
                self._by_name[name].add(path)
                if not name.endswith((".py", ".pyi")):
                    self._data_by_stem[_without_suffixes(name)].add(path)
                    self._data_by_folder[folder].add(path)

    def of(self, path: str, content: bytes) -> frozenset[str]:
        """Its namesakes, the files that its banner names, and those they name; else the data beside it."""
        folder, _, name = path.rpartition("/")
        if fnmatch(name, "*version*.py") and "_pb2" not in name:
            return frozenset()  # made from git's tags
        banner = Source(path, content).lines[:_BANNER_LINES]
        found = self._data_by_stem[source_name(name)] | self._named_in(banner)
        found = found.union(
            *(self._named_in(Source(each, self._tree.read(each) or b"").lines) for each in found)
        )
        return frozenset(found or self._data_by_folder[folder])

    def _named_in(self, lines: Iterable[str]) -> set[str]:
        words = {word.strip(".") for line in lines for word in re.findall(r"[\w.-]+", line)}
        return {path for word in words for path in self._by_name.get(word, ())}


def _times_if_unchanged(tree: Tree, local: Repository, paths: Collection[str]) -> dict[str, float]:
    """When each was last written in the user's clone, for those that hold there what the tree holds."""
    present = [path for path in paths if path in tree.files and (local.root / path).is_file()]
    if not present:
        return {}
    index = local.new_index_path()
    local.git("update-index", "--add", "--info-only", "-z", "--stdin", stdin=join_paths(present), index=index)
    lines = (
        line.partition("\t") for line in split_paths(local.git("ls-files", "-z", "--stage", index=index))
    )
    return {
        path: (local.root / path).stat().st_mtime
        for details, _, path in lines
        if details.split()[1] == tree.entries[path].id
    }


def _is_in(path: str, directory: str) -> bool:
    return PurePosixPath(path).is_relative_to(directory)


def _without_suffixes(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.partition(".")[0]
