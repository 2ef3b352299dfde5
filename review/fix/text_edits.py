"""From edits that quote the lines that they replace to a fix."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches

from review.change.disclosure import redacted_lines
from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.prompts.change.replies import TextEdit


class EditError(Exception):
    """The message is for the model that wrote the edit."""


def apply_edits(
    edits: Sequence[TextEdit],
    tree: str,
    read: Callable[[str], Source | None],
    can_create: Callable[[str], bool],
) -> Fix:
    before = {edit.path: read(edit.path) for edit in edits}
    after = dict(before)
    for edit in edits:
        source = after[edit.path]
        if source is None:
            if edit.old or not can_create(edit.path):
                raise EditError(f"there is no file {edit.path!r} that can be edited")
            content = "".join(f"{line}\n" for line in edit.new).encode(errors="replace")
        else:
            start = _place_of(edit, source)
            try:
                content = source.replaced(start, start + len(edit.old) - 1, edit.new)
            except UnicodeEncodeError as error:
                raise EditError(
                    f"{edit.path} is in {source.encoding}, which lacks a character of it"
                ) from error
        after[edit.path] = Source(edit.path, content)
    changed = (
        FileEdit(path, old.content if old else None, new.content)
        for path, old in before.items()
        if (new := after[path])
    )
    return Fix(tree, tuple(each for each in changed if each.before != each.after))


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
