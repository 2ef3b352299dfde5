"""Reasons to drop a fix before any test runs."""

import unicodedata

from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.change.syntax import breaks_syntax
from review.change.units import Unit
from review.common.redaction import REDACTED, holds_secret
from review.toolchains.project import Tree
from review.verify.guards.cheats import trick_in
from review.verify.guards.defined_tests import inline_test_lines
from review.verify.guards.protected import protected_as

_MASK = REDACTED.encode()


def is_protected(unit: Unit, tree: Tree | None = None) -> bool:
    """Whether it judges fixes, so that none may edit it."""
    inline = inline_test_lines(unit.source)
    return protected_as(unit.path, tree) is not None or inline.issuperset(unit.changed or [unit.start])


def refusal_of(fix: Fix, tree: Tree | None = None) -> str | None:
    if all(edit.changes_nothing for edit in fix.edits):
        return "it changes nothing"
    if path := fix.clash:
        return f"two of its files need the path {path}"
    return next(filter(None, (_refusal_of_edit(edit, tree) for edit in fix.edits)), None)


def _refusal_of_edit(edit: FileEdit, tree: Tree | None) -> str | None:
    for path in (end.path for end in edit.ends):
        if kind := protected_as(path, tree):
            return f"it touches {path}, which is {kind}"
    if tree and (entry := tree.entries.get(edit.path)) and not entry.is_file:
        return f"it touches {edit.path}, which is a symbolic link or a submodule"
    if edit.after is None:
        return None
    before = None if edit.before is None else Source(edit.path, edit.before)
    after = Source(edit.target, edit.after)
    return malformed(before, after) or trick_in(before, after)


def malformed(before: Source | None, after: Source) -> str | None:
    if _invisible_count(after) > (_invisible_count(before) if before else 0):
        return f"it adds invisible or bidirectional characters to {after.path}"
    adds_mask = before is not None and after.content.count(_MASK) > before.content.count(_MASK)
    if before and adds_mask and holds_secret("\n".join(before.lines)):
        return f"it copies the mask that hid a secret in {after.path} from the model"
    if breaks_syntax(before, after):
        return f"{after.path} does not parse with it"
    return None


def _invisible_count(source: Source) -> int:
    return sum(
        character not in "\t\f" and unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")
        for line in source.lines
        if not line.isprintable()
        for character in line
    )
