"""Reasons to drop a fix before any test runs."""

import unicodedata

from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.change.syntax import breaks_syntax
from review.verify.cheats import trick_in
from review.verify.protected import protected_as


def refusal_of(fix: Fix) -> str | None:
    if all(edit.before == edit.after for edit in fix.edits):
        return "it changes nothing"
    return next(filter(None, map(_refusal_of_edit, fix.edits)), None)


def _refusal_of_edit(edit: FileEdit) -> str | None:
    if kind := protected_as(edit.path):
        return f"it touches {edit.path}, which is {kind}"
    if edit.after is None:
        return None
    before = None if edit.before is None else Source(edit.path, edit.before)
    after = Source(edit.path, edit.after)
    if _invisible_count(after) > (_invisible_count(before) if before else 0):
        return f"it adds invisible or bidirectional characters to {edit.path}"
    if breaks_syntax(before, after):
        return f"{edit.path} does not parse with it"
    return trick_in(before, after)


def _invisible_count(source: Source) -> int:
    return sum(
        character not in "\t\f" and unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")
        for line in source.lines
        if not line.isprintable()
        for character in line
    )
