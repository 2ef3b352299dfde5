"""Which JavaScript, TypeScript, Vue and Svelte files import each file. In doubt, more of them do.

Sources are scanned for string literals rather than parsed, which is many times quicker and also finds
`vi.mock`, `new URL("./worker.js", ...)` and the fixtures that a test reads.
"""

import posixpath
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from itertools import takewhile

from review.change.javascript_modules import ENDINGS, SOURCES, files_at, path_from, specifiers_in
from review.toolchains.node_aliases import BUNDLER_SETTINGS, Aliases, read_sources
from review.toolchains.project import Tree

_LITERAL = re.compile(r"""['"`](?=([^'"`\s]{1,300})['"`])""")
_WILDCARD = re.compile(r"\$?\{|\*")
_TAG = re.compile(r"<([A-Za-z][\w-]*)")
_MAY_BE_TEST = re.compile(r"test|spec", re.IGNORECASE)
_SURELY_TEST = re.compile(r"\.(test|spec)\.|^tests?/|\b__tests__/")


def importers(tree: Tree) -> Mapping[str, Collection[str]]:
    """For each file, those that import it directly.

    Two kinds of file stand between others. A package.json imports all of its package but the tests, and is
    imported where the package is, or its built output. A test runner's settings are imported by the tests
    below them, so its set-up files reach those too.
    """
    if not (texts := read_sources(tree)):
        return {}
    resolver, found = _Resolver(tree.files, texts), defaultdict[str, set[str]](set)
    for user, text in texts.items():
        for file in resolver.imported_by(user, text) if user.endswith(SOURCES) else ():
            found[file].add(user)
    for file in tree.files:
        if _MAY_BE_TEST.search(file) and file.endswith(ENDINGS):
            for settings in resolver.settings_above(file):
                found[settings].add(file)
        if (manifest := resolver.manifest_of(file)) and not BUNDLER_SETTINGS.search(file):
            inner = file.removeprefix(manifest.removesuffix("package.json"))
            found[file].update(() if _SURELY_TEST.search(inner) else [manifest])
    return {file: users - {file} for file, users in found.items() if users - {file}}


class _Resolver:
    def __init__(self, files: frozenset[str], texts: Mapping[str, str]) -> None:
        self._files, self._sorted = files, sorted(files)
        self._aliases = Aliases(texts)
        self._files_at = cache(lambda path: files_at(path, files))
        self._by_tail = defaultdict[str, list[str]](list)
        self._components = defaultdict[str, list[str]](list)
        self._settings = defaultdict[str, list[str]](list)
        for file in files:
            stem = posixpath.splitext(file)[0].removesuffix("/index")
            for parts in (file.split("/"), stem.split("/")):
                for start in range(len(parts)):
                    self._by_tail["/".join(parts[start:])].append(file)
            if file.endswith(".vue"):
                self._components[_tag_name(posixpath.basename(stem))].append(file)
            if BUNDLER_SETTINGS.search(file):
                self._settings[posixpath.dirname(file)].append(file)

    def imported_by(self, user: str, text: str) -> Iterator[str]:
        imported = specifiers_in(text)
        for specifier in imported:
            yield from self._resolve(specifier, user)
        for literal in set(_LITERAL.findall(text)) - imported:
            if BUNDLER_SETTINGS.search(user):  # its patterns and aliases name much that it does not load
                if (path := path_from(user, literal.removeprefix("<rootDir>/"))) not in self._aliases.targets:
                    yield from self._files_at(path)
            elif literal.startswith(("./", "../")) or "." in posixpath.basename(literal)[1:-1]:
                yield from self._named(literal, user)
        # Vue's plugins register components, which then need no import.
        for tag in set(_TAG.findall(text)) if user.endswith(".vue") else ():
            yield from self._components.get(_tag_name(tag), ())

    def manifest_of(self, path: str) -> str | None:
        manifests = (posixpath.join(folder, "package.json") for folder in _folders_above(path))
        return next((each for each in manifests if each in self._files), None)

    def settings_above(self, path: str) -> Iterator[str]:
        for folder in _folders_above(path):
            yield from self._settings.get(folder, ())

    def _resolve(self, specifier: str, user: str) -> list[str]:
        specifier = specifier.partition("?")[0]
        is_relative = specifier.startswith(".")
        paths = [path_from(user, specifier)] if is_relative else self._aliases.paths_for(specifier, user)
        if found := [file for path in paths for file in self._matching(path)]:
            return found
        if is_relative:  # built or generated, from any source of that package
            return list(filter(None, [self.manifest_of(f"{paths[0]}/any")]))
        return self._aliases.manifests_named(specifier) or self._guess(specifier, user)

    def _named(self, literal: str, user: str) -> list[str]:
        """A path in a string is from the file's own folder, or from wherever the tests start."""
        if literal.startswith(("./", "../")) and literal.strip("./"):
            path = path_from(user, literal)
            if found := self._matching(path) or self._matching(f"{path}/*"):
                return found
        return self._ending_with(literal.lstrip("./"), user)

    def _guess(self, specifier: str, user: str) -> list[str]:
        """For an alias that no settings spell out, such as `~/`, `$lib/` or a `baseUrl`."""
        if self._aliases.is_dependency(specifier):
            return []
        if (prefix := _WILDCARD.split(specifier)[0]) != specifier:
            return list(filter(None, [self.manifest_of(user)])) if prefix else []
        tails = (specifier.lstrip("@~#$/"), specifier.partition("/")[2])
        stems = dict.fromkeys(re.sub(r"\.[cm]?jsx?$", "", tail) for tail in tails)
        return [file for stem in stems for file in self._ending_with(stem, user)]

    def _ending_with(self, tail: str, user: str) -> list[str]:
        """Those of the user's own package, if it has any."""
        found = self._by_tail.get(tail, [])
        package = (self.manifest_of(user) or "").removesuffix("package.json") if found else ""
        return [file for file in found if file.startswith(package)] or found

    def _matching(self, path: str) -> list[str]:
        """A glob or a template matches whatever starts and ends as it does."""
        start, *rest = _WILDCARD.split(path)
        if not rest:
            return self._files_at(path)
        ending = re.search(r"\.(?![cm]?jsx?$)\w+$|$", rest[-1])
        later = (self._sorted[index] for index in range(bisect_left(self._sorted, start), len(self._sorted)))
        inside = takewhile(lambda file: file.startswith(start), later)
        return [file for file in inside if ending and file.endswith(ending[0])]


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = path.rpartition("/")[0]
        yield path


def _tag_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()
