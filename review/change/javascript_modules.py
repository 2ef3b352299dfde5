"""Which files a JavaScript or TypeScript import can mean."""

import posixpath
import re
from collections.abc import Container

ENDINGS = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".mts", ".cts")
_IMPLIED = (*ENDINGS, ".d.ts", ".json", ".vue", ".svelte", ".node", ".coffee")


def path_from(user: str, specifier: str) -> str:
    """Where a relative specifier in the file `user` points. A bundler's `?raw` is no part of that."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(user), specifier.partition("?")[0]))


def files_at(path: str, files: Container[str]) -> list[str]:
    """Those that an import of this path can load, the likeliest first."""
    folder = "" if path == "." else f"{path}/"
    stems = dict.fromkeys([path, re.sub(r"\.[cm]?jsx?$", "", path), f"{folder}index"])
    options = [path, *(stem + ending for stem in stems for ending in _IMPLIED), f"{folder}package.json"]
    return [each for each in dict.fromkeys(options) if each in files]
