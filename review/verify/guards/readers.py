"""Which code spells out the path of a file: by its name, its folder, a glob or a computed name."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.source import Source
from review.change.syntax import language_of, text_of
from review.toolchains.project import Tree
from review.verify.guards.importers import posix_escape
from review.verify.guards.names import (
    CALLS,
    HOLE,
    STRINGS,
    Names,
    arguments_of,
    method_of,
    names_in,
    operator_of,
    receiver_of,
)

_JOINS = re.compile(r"(?i)join(path)?|resolve|(Pure)?Path|File|[ri]?glob|with_name|get|of|new|from")
_KEEPS_RECEIVER = ("format", "formatted", "absolute")
_PLACEHOLDER = re.compile(rf"\{{[^{{}}]*\}}|%[sdv]|[*?{HOLE}]")
_NOT_A_PATH = re.compile(r"subscript|comparison|case")
_MAX_FILES_PARSED = 100
_MAX_DEPTH = 12


@dataclass(frozen=True)
class Mention:
    reader: str
    folders: frozenset[str]  # those of the file's own that it spells out
    names_file: bool  # by more than its extension

    @property
    def is_specific(self) -> bool:
        return bool(self.folders) or self.names_file


def mentions_of(
    path: str,
    tree: Tree,
    among: Callable[[str], bool] = bool,
    edited: Mapping[str, bytes | None] | None = None,
) -> list[Mention]:
    """`edited` holds files to be read as a fix leaves them."""
    file, edited = PurePosixPath(path), edited or {}
    words = "|".join(map(posix_escape, [*file.parts, file.stem]))
    quoted = rf"""["'`/ ]({words})["'`/]|{posix_escape(file.name)}"""
    found = tree.files_matching(quoted)
    if file.suffix:  # such as f"{name}.json", which counts only beside the file
        beside = tree.files_matching(file.suffix, is_literal=True)
        found += [each for each in beside if PurePosixPath(each).parent == file.parent]
    readers = [each for each in dict.fromkeys([*edited, *found]) if each != path and among(each)]
    readers.sort(key=lambda each: (not language_of(each), -len(posixpath.commonpath([each, path]))))
    sources = (
        Source(each, edited.get(each) or tree.read(each) or b"") for each in readers[:_MAX_FILES_PARSED]
    )
    return [
        mention
        for source in sources
        for pattern in set(_patterns(source, file.name))
        if (mention := _match(pattern, file, source.path))
    ]


def _match(pattern: str, file: PurePosixPath, reader: str) -> Mention | None:
    parts = [part for part in re.split(r"[/\\]+", _PLACEHOLDER.sub("*", pattern)) if part.strip("*.")]
    remaining = iter(file.parts)  # in order, with any folders between them
    if not parts or not all(any(fnmatchcase(each, part) for each in remaining) for part in parts):
        return None
    folders = frozenset(parts).intersection(file.parts[:-1])
    is_file = fnmatchcase(file.name, parts[-1])
    mention = Mention(
        reader, folders, is_file and bool(re.search(r"\w", parts[-1].removesuffix(file.suffix)))
    )
    is_beside = is_file and PurePosixPath(reader).parent == file.parent
    return mention if mention.is_specific or is_beside else None


def _patterns(source: Source, name: str) -> Iterator[str]:
    """Whole paths only: `DATA / "rates.json"` says nothing of the other files in DATA."""
    names = names_in(source)
    if names.root is None:  # a template, a script or a manifest
        yield from (word for line in source.lines if name in line for word in re.findall(r"[\w./-]+", line))
        return
    parts: set[int] = set()
    found = {node.id: text for node in names.nodes if (text := _whole_path(node, names, parts))}
    yield from (text for node, text in found.items() if node not in parts)
    if names.language == "go":
        for line in source.lines:
            yield from line.split()[1:] if line.startswith("//go:embed ") else ()


def _whole_path(node: Node, names: Names, parts: set[int]) -> str:
    if node.id in parts or not (
        node.type in STRINGS or node.type in CALLS or operator_of(node) in ("+", "/")
    ):
        return ""
    text = _path(node, names, parts, 0)
    if node.type in STRINGS and (parent := node.parent):
        is_key = parent.child_by_field_name("key") == node
        return "" if is_key or _NOT_A_PATH.search(parent.type) else text
    return text.strip(HOLE) and text


def _path(node: Node, names: Names, parts: set[int], depth: int) -> str:
    """Adds to `parts` each expression that it is built from."""

    def of(part: Node) -> str:
        value = names.value_of(part)
        parts.add(value.id)
        return _path(value, names, parts, depth + 1) if depth < _MAX_DEPTH else HOLE

    operator, method = operator_of(node), method_of(node)
    if operator in ("+", "/"):
        return operator.strip("+").join(map(of, node.named_children))[:300]
    if node.type in STRINGS:
        holes = (
            each for each in node.named_children if each.type in ("interpolation", "template_substitution")
        )
        text = names.string(node)
        for hole in holes:
            if hole.named_children and (inner := of(hole.named_children[0])) != HOLE:
                text = text.replace(HOLE, inner, 1) if HOLE in names.string(hole.named_children[0]) else text
        return text
    receiver = receiver_of(node) if method else None
    if receiver and method in _KEEPS_RECEIVER:
        return of(receiver)
    if _JOINS.fullmatch(method):
        if method == "get" and (receiver is None or text_of(receiver) != "Paths"):  # a look-up by key
            parts.update(each.id for each in arguments_of(node)[:1])
            return HOLE
        return "/".join(map(of, [*filter(None, [receiver]), *arguments_of(node)]))[:300]
    return HOLE
