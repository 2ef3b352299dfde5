"""Whose built output a package's tests load. Each build is repeated for every edit, so no other is made."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from review.change.javascript_modules import SOURCES, files_at, path_from, specifiers_in
from review.toolchains.node_aliases import BUNDLER_SETTINGS, Aliases, package_of, read_sources
from review.toolchains.node_packages import Package, package_holding

_TYPE_IMPORT = re.compile(r"""(?:import|export) type\b[^'"]{0,2000}['"][^'"]*['"]""")
_READS_TSCONFIG = re.compile(r"(?i)ts-?(config-?)?paths|pathsToModuleNameMapper|jest\.preset|next/jest")
_STARTS_TESTS = re.compile(r"(^|[/._-])(test|spec)s?[/._-]")


def missing_output(package: Package) -> set[str]:
    """The first part of the path of each entry point that the tree lacks, such as `dist`."""
    entries = _strings_in([package.manifest.get(key) for key in ("main", "module", "exports", "bin")])
    paths = {posixpath.normpath(each) for each in entries if not re.search(r"\.d\.[cm]?ts$", each)}
    tree = package.tree
    return {
        start
        for path in paths
        if "*" not in (start := path.partition("/")[0]) and package.path(start) not in tree.folders
        if not files_at(package.path(path), tree.files)
    }


class Imports:
    """Among the packages of one workspace. Nothing is read where none of them lacks its output."""

    def __init__(self, root: Package) -> None:
        packages = [root, *root.members]
        self._tree, self._missing = root.tree, {each: missing_output(each) for each in packages}
        self.by_name = {each.name: each for each in packages if each.name}
        self.used_by = cache(self._used_by)
        self._specifiers = cache(lambda path: specifiers_in(_TYPE_IMPORT.sub("", self._texts.get(path, ""))))

    def _used_by(self, package: Package) -> list[Package]:
        """npm and Nx let a member import another that it does not declare."""
        files = (package.path(file) for file in package.files if not _STARTS_TESTS.search(file))
        names = {package_of(each) for file in files for each in self._specifiers(file)} | package.dependencies
        return [self.by_name[name] for name in sorted(names & self.by_name.keys()) if name != package.name]

    def loaded_by_tests_of(self, package: Package) -> Iterator[Package]:
        """Those without their output that its tests reach, other than by an alias for the sources."""
        settings = [
            path for path in self._settings if package.path("").startswith(path[: path.rfind("/") + 1])
        ]
        reads_tsconfig = any(_READS_TSCONFIG.search(self._texts[path]) for path in settings)
        aliases = self._aliases[reads_tsconfig]
        files = [*settings, *(package.path(file) for file in package.files if _STARTS_TESTS.search(file))]
        seen = set(files)
        for file in files:
            for specifier in sorted(self._specifiers(file)):
                is_relative = specifier.startswith(".")
                paths = (
                    [path_from(file, specifier)]
                    if is_relative
                    else aliases.paths_for(specifier, package.path(""))
                )
                found = [each for path in paths for each in files_at(path, self._tree.files)[:1]]
                if other := self._owner(specifier, paths, found):
                    if self._missing.get(other):
                        yield other
                    else:  # it is loaded from its sources
                        found = [other.path(each) for each in other.files if not _STARTS_TESTS.search(each)]
                files += [each for each in found if each.endswith(SOURCES) and each not in seen]
                seen.update(found)

    def _owner(self, specifier: str, paths: list[str], found: list[str]) -> Package | None:
        """The package, where the import is of its entry points rather than of one source file."""
        if not paths:
            return self.by_name.get(package_of(specifier))
        owner = package_holding(self._tree, f"{paths[0]}/any")
        if found:
            return owner if paths[0] == (owner.folder or ".") and found[0].endswith("package.json") else None
        start = paths[0].removeprefix(owner.path("")).partition("/")[0]
        return owner if start in self._missing.get(owner, ()) else None

    @cached_property
    def _texts(self) -> Mapping[str, str]:
        return read_sources(self._tree) if any(self._missing.values()) else {}

    @cached_property
    def _settings(self) -> list[str]:
        return sorted(filter(BUNDLER_SETTINGS.search, self._texts))

    @cached_property
    def _aliases(self) -> tuple[Aliases, Aliases]:
        """Without and with those of tsconfig.json, which a test runner follows only if it is told to."""
        own = {path: text for path, text in self._texts.items() if not re.search("[tj]sconfig", path)}
        return Aliases(own), Aliases(self._texts)


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(each)
