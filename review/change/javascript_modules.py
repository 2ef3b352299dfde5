"""Which files a JavaScript or TypeScript import can mean."""

import posixpath
import re
from collections.abc import Container

ENDINGS = (".js", ".ts", ".jsx", ".tsx", ".mjs", ".cjs", ".mts", ".cts")
SOURCES = (*ENDINGS, ".vue", ".svelte", ".css", ".scss", ".less")
_IMPLIED = (*ENDINGS, ".d.ts", ".json", ".vue", ".svelte", ".node", ".coffee")
_IMPORTED = re.compile(
    r"""(?:from|import|require|glob|resolve|[mM]ock|Actual|Module)\s*(?:<.{0,200}?>)?"""
    r"""[(\[\s]*(?:/\*[^*]{0,200}\*/\s*)*['"`]([^'"`\n]{1,300})['"`](\s*\+)?"""
)


def specifiers_in(text: str) -> set[str]:
    """What a source imports, requires or mocks, found without parsing. A `*` stands for a computed end."""
    return {specifier + "*" * bool(is_joined) for specifier, is_joined in _IMPORTED.findall(text)}


def path_from(user: str, specifier: str) -> str:
    """Where a relative specifier in the file `user` points. A bundler's `?raw` is no part of that."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(user), specifier.partition("?")[0]))


def files_at(path: str, files: Container[str]) -> list[str]:
    """Those that an import of this path can load, the likeliest first."""
    folder = "" if path == "." else f"{path}/"
    stems = dict.fromkeys([path, re.sub(r"\.[cm]?jsx?$", "", path), f"{folder}index"])
    options = [path, *(stem + ending for stem in stems for ending in _IMPLIED), f"{folder}package.json"]
    return [each for each in dict.fromkeys(options) if each in files]
