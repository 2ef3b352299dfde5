"""From a model's edits, which quote the lines that they replace or move whole files, to a fix."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches

from review.change.disclosure import redacted_lines
from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.prompts.change.replies import Move, TextEdit
from review.toolchains.project import Tree


class EditError(Exception):
    """The message is for the model that wrote the edit."""


def apply_edits(
    edits: Sequence[TextEdit],
    moves: Sequence[Move],
    tree: Tree,
    read: Callable[[str], Source | None],
    can_create: Callable[[str], bool],
) -> Fix:
    """An edit to a renamed file may use either of its names."""
    paths = dict.fromkeys([edit.path for edit in edits] + [move.path for move in moves])
    before = {path: source.content for path in paths if (source := read(path))}
    after, new_names = dict(before), dict[str, str]()
    for move in moves:
        if move.path not in before or move.path not in after:
            raise EditError(f"there is no file {move.path!r} that can be deleted or renamed")
        content = after.pop(move.path)
        if move.new_path:
            if move.new_path in after or not can_create(move.new_path):
                raise EditError(f"{move.path} cannot be given the name {move.new_path!r}")
            after[move.new_path], new_names[move.path] = content, move.new_path
    for edit in edits:
        path = new_names.get(edit.path, edit.path) if edit.old else edit.path
        if path in after:
            after[path] = _edited(Source(path, after[path]), edit)
        elif not edit.old and (path in before or can_create(path)):
            after[path] = "".join(f"{line}\n" for line in edit.new).encode(errors="replace")
        else:
            raise EditError(f"there is no file {edit.path!r} that can be edited")
    return Fix(tree.id, tuple(_differences(before, after, new_names, tree)))


def _differences(
    before: Mapping[str, bytes], after: Mapping[str, bytes], new_names: Mapping[str, str], tree: Tree
) -> Iterator[FileEdit]:
    for path, old in before.items():
        new_path, mode = new_names.get(path), tree.entries[path].mode
        if path in after:
            yield from [FileEdit(path, old, after[path])] if after[path] != old else ()
            # Another file takes the old name, so the renamed one is a copy.
            yield from [FileEdit(new_path, None, after[new_path], mode=mode)] if new_path else ()
        elif new_path:
            yield from FileEdit(path, old, after[new_path], mode=mode).renamed_to(new_path)
        else:
            yield FileEdit(path, old, None, mode=mode)
    known = {*before, *new_names.values()}
    yield from (FileEdit(path, None, content) for path, content in after.items() if path not in known)


def _edited(source: Source, edit: TextEdit) -> bytes:
    start = _place_of(edit, source)
    try:
        return source.replaced(start, start + len(edit.old) - 1, edit.new)
    except UnicodeEncodeError as error:
        raise EditError(f"{edit.path} is in {source.encoding}, which lacks a character of it") from error


def _place_of(edit: TextEdit, source: Source) -> int:
    if not edit.old:
        raise EditError(f"{edit.path} exists, so the edit must quote lines of it")
    # As the model saw them, so that a wrong guess at a masked secret tells it nothing.
    lines, old = [line.rstrip() for line in redacted_lines(source)], [line.rstrip() for line in edit.old]
    starts = [n + 1 for n, line in enumerate(lines) if line == old[0] and lines[n : n + len(old)] == old]
    if len(starts) > 1:
        raise EditError(f"its old lines match at lines {', '.join(map(str, starts[:5]))} of {edit.path}")
    if not starts:
        absent = next((line for line in old if line not in lines), None)
        nearest = get_close_matches(absent, lines, n=1) if absent else []
        hint = f": it has {nearest[0]!r}, and not {absent!r}" if nearest else ""
        raise EditError(f"its old lines are not in {edit.path}{hint}")
    return starts[0]
