"""Which Python files import each file. In doubt, more of them do.

Sources are scanned rather than parsed, which is quicker, and also finds modules that are named in strings.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from review.toolchains.project import Tree
from review.verify.guards.importers import files_of

_FROM = re.compile(r"\bfrom[ \t]+([\w.]+)[ \t]+import\b[ \t]*(\([^)]*|(?:\\\r?\n|[^\n])*)")
_IMPORT = re.compile(r"(?:^|[;:>\"'])[ \t]*import[ \t]+((?:\\\r?\n|[\w., \t])+)", re.MULTILINE)
_DOTTED_STRING = re.compile(r"""["'](\.*\w+(?:\.\w+)+|\.+\w+)[:"']""")
_BY_COMPUTED_NAME = re.compile(
    r"""\b(import_module|__import__|import_string|iter_modules|walk_packages|run_module|run_path"""
    r"""|spec_from_file_location)\((?!\s*["'][\w.]+\.\w+["']\s*[,)])"""
)


def importers(tree: Tree) -> Mapping[str, Collection[str]]:
    """For each file, those that import it directly. A conftest.py is imported by the files below it."""
    texts, found = python_sources(tree), defaultdict[str, set[str]](set)
    for user, text in texts.items():
        imported = {file for name in set(_names_in(text)) for file in files_of(name, user, tree)}
        if _BY_COMPUTED_NAME.search(text):
            top = min(_packages_around(user, tree), key=len, default="").removesuffix("__init__.py")
            imported.update(file for file in texts if file.startswith(top) and not _is_test(file))
        imported |= {package for file in (*imported, user) for package in _packages_around(file, tree)}
        imported |= set(_above(user, "conftest.py")) & tree.files if _is_test(user) else set()
        for file in imported - {user}:
            found[file].add(user)
    return found


def python_sources(tree: Tree) -> dict[str, str]:
    wanted = {path: each.id for path, each in tree.entries.items() if each.is_file and path.endswith(".py")}
    blobs = tree.repository.read_blobs(wanted.values())
    return {path: blobs[blob].decode(errors="replace") for path, blob in wanted.items()}


def _names_in(text: str) -> Iterator[str]:
    for module, names in _FROM.findall(text):
        yield module
        yield from (f"{module}{'' if module[-1] == '.' else '.'}{name}" for name in re.findall(r"\w+", names))
    for names in _IMPORT.findall(text):
        yield from re.findall(r"[\w.]+", names)
    yield from _DOTTED_STRING.findall(text)


def _is_test(path: str) -> bool:
    return "test" in posixpath.basename(path)


def _packages_around(path: str, tree: Tree) -> list[str]:
    return [file for file in _above(path, "__init__.py") if file in tree.files]


def _above(path: str, name: str) -> Iterator[str]:
    folders = path.split("/")[:-1]
    return ("/".join([*folders[:depth], name]) for depth in range(len(folders) + 1))
