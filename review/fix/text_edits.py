"""From a model's edits, which quote the lines that they replace or move whole files, to a fix."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches

from review.change.disclosure import redacted_lines
from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.prompts.change.replies import Move, TextEdit


class EditError(Exception):
    """The message is for the model that wrote the edit."""


def apply_edits(
    edits: Sequence[TextEdit],
    moves: Sequence[Move],
    tree: str,
    read: Callable[[str], Source | None],
    can_create: Callable[[str], bool],
) -> Fix:
    """An edit to a renamed file may use either of its names."""
    sources = filter(None, map(read, dict.fromkeys(each.path for each in (*edits, *moves))))
    before = {source.path: source.content for source in sources}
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
    changed = (FileEdit(path, before.get(path), after.get(path)) for path in before | after)
    return Fix(tree, tuple(each for each in changed if each.before != each.after))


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
