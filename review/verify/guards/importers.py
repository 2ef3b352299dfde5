"""Which of a tree's files a name comes from, and which files import a given one."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from review.change.source import Source
from review.change.syntax import language_of
from review.toolchains.project import Tree
from review.verify.guards.names import CALLS, Names, names_in

_JS_ENDINGS = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".mts", ".cts")
_FAMILIES = ((".py",), _JS_ENDINGS, (".go",))
_MAX_FILES_PARSED = 100


def has_traceable_imports(path: str) -> bool:
    """In Python and JavaScript, no file uses another without importing it."""
    return path.endswith((".py", *_JS_ENDINGS))


def importers_of(path: str, tree: Tree, among: Callable[[str], bool] = bool) -> Iterator[Names]:
    file = PurePosixPath(path)
    family = next((endings for endings in _FAMILIES if file.suffix in endings), ())
    word = file.parent.name if file.stem in ("__init__", "index") or file.suffix == ".go" else file.stem
    pattern = rf"(^|[^[:alnum:]_]){posix_escape(word)}([^[:alnum:]_]|$)" if word else "require|import"
    found = [each for each in tree.files_matching(pattern) if each.endswith(family) and each != path]
    # The nearest are the likeliest.
    found.sort(key=lambda each: -len(posixpath.commonpath([each, path])))
    for each in list(filter(among, found))[:_MAX_FILES_PARSED]:
        names = names_in(Source(each, tree.read(each) or b""))
        if path in imported_files(names, tree):
            yield names


def imported_files(names: Names, tree: Tree) -> set[str]:
    return {file for module in imported_names(names) for file in files_of(module, names.path, tree)}


def imported_names(names: Names) -> set[str]:
    modules = {each.suffix for each in names.imports}
    modules |= {
        name for node in names.nodes if node.type in CALLS for name in names.of(node) if "(" not in name
    }
    exports = (node.child_by_field_name("source") for node in names.nodes if node.type == "export_statement")
    return modules | set(map(names.string, filter(None, exports)))


def files_of(name: str, user: str, tree: Tree) -> set[str]:
    """Where a name, as the file `user` has it resolved, is defined. Nowhere, if not in the project."""
    name = re.split(r"[(\[]", name)[0]
    if user.endswith(".py"):
        return _python_files(name, user, tree.files)
    if user.endswith(".go"):
        folders = {name.split("/", depth)[-1] for depth in range(1, name.count("/") + 1)}
        return {file for file in tree.files if file.endswith(".go") and posixpath.dirname(file) in folders}
    return _javascript_files(name, user, tree.files)


def _python_files(name: str, user: str, files: frozenset[str]) -> set[str]:
    parts, modules = name.lstrip(".").split("."), _python_modules(files)
    if level := len(name) - len(name.lstrip(".")):
        parts = [*user.split("/")[:-level], *parts]
    for length in range(len(parts), 0, -1):
        if found := modules.get(".".join(parts[:length])):
            on_path = {file for root, file in found if user.startswith(root) or root.endswith("src/")}
            return on_path or {file for _, file in found}
    return set()


@lru_cache(maxsize=4)
def _python_modules(files: frozenset[str]) -> dict[str, list[tuple[str, str]]]:
    """By each name that it can be imported under: the folder that has to be on the path, and the file."""
    modules = defaultdict(list)
    for file in files:
        parts = file.removesuffix(".py").removesuffix("/__init__").split("/") if file.endswith(".py") else []
        for depth in range(len(parts)):
            root = "".join(f"{part}/" for part in parts[:depth])
            if not depth or f"{root}__init__.py" not in files:
                modules[".".join(parts[depth:])].append((root, file))
    return dict(modules)


def _javascript_files(name: str, user: str, files: frozenset[str]) -> set[str]:
    if name.startswith("."):
        name = posixpath.normpath(posixpath.join(posixpath.dirname(user), name))
    elif name.startswith(("@/", "~/")):  # the usual aliases of the nearest `src`
        name = f"{user.rpartition('src/')[0]}src/{name[2:]}"
    else:
        return set()
    folder, last = posixpath.split(name)
    words = last.split(".")
    for length in range(len(words), -1, -1):  # the rest are members
        stem = posixpath.join(folder, ".".join(words[:length]))
        options = {each + ending for each in (stem, posixpath.join(stem, "index")) for ending in _JS_ENDINGS}
        if (length or not words[0]) and (found := ({stem} | options) & files):
            return set(filter(language_of, found))
    return set()


def posix_escape(text: str) -> str:
    return re.sub(r"([\\.^$*+?()[{|])", r"\\\1", text)
