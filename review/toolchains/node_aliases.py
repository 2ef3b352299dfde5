"""What the bare names in a repository's JavaScript imports stand for."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from review.change.javascript_modules import SOURCES, path_from
from review.toolchains.project import Tree

_SETTINGS = re.compile(r"(^|/)(package|[tj]sconfig[\w.-]*|jest[\w.-]*)\.json$")
BUNDLER_SETTINGS = re.compile(
    r"(^|/)((vite|vitest|jest|webpack|svelte|babel)[\w.-]*\.(config|workspace)[\w.-]*|\.mocharc)\.[cm]?[jt]s$"
)
# A key and the path that it leads to: `"@/*": ["src/*"]`, `"@": resolve(here, "src")`, `"^@/(.*)$": "./$1"`.
# tsconfig.json has comments and the others are programs, so no parser would serve.
_ALIAS = re.compile(
    r"""(?:['"]([^'"\s]+)['"]|\b(\w+))\s*(?::|,\s*replacement:)"""
    r"""\s*(\[[^\]]{0,1000}\]|[^'"\n{}:]{0,80}['"][^'"\n]*['"])"""
)
_STARTS_ALIASES = re.compile(r"""\b(alias|paths|imports|moduleNameMapper)['"]?\s*[:=]""")


def read_sources(tree: Tree) -> dict[str, str]:
    """In one request: the files that can import others, and the settings that name aliases."""
    paths = (path for path, entry in tree.entries.items() if entry.is_file)
    wanted = {
        path: tree.entries[path].id for path in paths if path.endswith(SOURCES) or _SETTINGS.search(path)
    }
    blobs = tree.repository.read_blobs(wanted.values())
    return {path: blobs[blob].decode(errors="replace") for path, blob in wanted.items()}


class Aliases:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._paths = defaultdict[str, list[tuple[str, str]]](list)  # where each is defined, and leads
        self._manifests = defaultdict[str, list[str]](list)
        self._dependencies = set[str]()
        for path, text in texts.items():
            if _SETTINGS.search(path) or BUNDLER_SETTINGS.search(path):
                for name, target in _aliases_in(path, text):
                    self._paths[name].append((path[: path.rfind("/") + 1], target))
            if posixpath.basename(path) == "package.json":
                with suppress(ValueError, AttributeError, TypeError):
                    manifest = json.loads(text.lstrip("\ufeff"))
                    self._manifests[manifest.get("name", "")].append(path)
                    self._dependencies.update(*(v for k, v in manifest.items() if "ependencies" in k))
        self.targets = {target for found in self._paths.values() for _, target in found}

    def paths_for(self, specifier: str, user: str) -> list[str]:
        """By every alias that is defined in a folder above the user."""
        parts = specifier.split("/")
        return [
            posixpath.normpath(posixpath.join(target, *parts[length:]))
            for length in range(1, len(parts) + 1)
            for folder, target in self._paths.get("/".join(parts[:length]), ())
            if user.startswith(folder)
        ]

    def manifests_named(self, specifier: str) -> list[str]:
        return self._manifests.get(package_of(specifier), [])

    def is_dependency(self, specifier: str) -> bool:
        return specifier.startswith("node:") or package_of(specifier) in self._dependencies


def _aliases_in(path: str, text: str) -> Iterator[tuple[str, str]]:
    start = _STARTS_ALIASES.search(text)
    base = re.search(r'"baseUrl"\s*:\s*"([^"]*)"', text)
    for quoted, bare, value in _ALIAS.findall(text, start.end()) if start else ():
        if bare.lower().startswith(("setup", "global")) or quoted.lower().startswith(("setup", "global")):
            continue  # set-up files, which the settings do load
        name = re.sub(r"^\^|/?(\*|\(\.[*+]\))?\$?$", "", quoted or bare)
        for target in re.findall(r"""['"]([^'"]*)['"]""", value):
            inner = re.sub(r"^<rootDir>/|^/|/?(\*|\$1).*", "", target)
            yield name, path_from(path, posixpath.join(base[1] if base else "", inner))


def package_of(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 2 if specifier.startswith("@") else 1])
