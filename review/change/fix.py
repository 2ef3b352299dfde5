"""A fix: the exact bytes of each file that it edits, bound to the tree that it was made for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise

from review.change.source import Source, split_lines
from review.common.sequences import shared_length


@dataclass(frozen=True, order=True)
class Replacement:
    """Old lines `start` to `end` give way to `lines`. An insertion has `end == start - 1`."""

    start: int
    end: int
    lines: tuple[bytes, ...]
    new_start: int

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + len(self.lines))


@dataclass(frozen=True)
class FileEdit:
    path: str
    before: bytes | None  # None where the file is created
    after: bytes | None  # None where it is deleted

    @cached_property
    def replacements(self) -> list[Replacement]:
        old, new = split_lines(self.before or b""), split_lines(self.after or b"")
        # Trimming the shared ends first keeps the matcher fast, and its answer small, on long files.
        prefix = shared_length(old, new)
        suffix = shared_length(old[prefix:][::-1], new[prefix:][::-1])
        old, new = old[prefix : len(old) - suffix], new[prefix : len(new) - suffix]
        return [
            Replacement(prefix + i1 + 1, prefix + i2, tuple(new[j1:j2]), prefix + j1 + 1)
            for tag, i1, i2, j1, j2 in SequenceMatcher(None, old, new).get_opcodes()
            if tag != "equal"
        ]

    @property
    def span(self) -> tuple[int, int]:
        """The shortest range of old lines that holds the whole edit; an insertion takes a neighbour."""
        start, end = self.replacements[0].start, self.replacements[-1].end
        return (start, end) if start <= end else (max(end, 1), max(end, 1))

    def lines_for(self, start: int, end: int) -> list[str]:
        """What stands in place of old lines that hold the whole edit."""
        old, new = (Source(self.path, content or b"").lines for content in (self.before, self.after))
        return new[start - 1 : len(new) - len(old) + end]


@dataclass(frozen=True)
class Fix:
    tree: str
    edits: tuple[FileEdit, ...]

    @property
    def files(self) -> dict[str, bytes | None]:
        return {edit.path: edit.after for edit in self.edits}

    @property
    def size(self) -> int:
        """Bytes removed and added, between the first and the last that differ in each place."""
        total = 0
        for edit in self.edits:
            lines = split_lines(edit.before or b"")
            for each in edit.replacements:
                old, new = b"".join(lines[each.start - 1 : each.end]), b"".join(each.lines)
                prefix = shared_length(old, new)
                total += (
                    len(old) + len(new) - 2 * (prefix + shared_length(old[prefix:][::-1], new[prefix:][::-1]))
                )
        return total


def combine(fixes: Sequence[Fix]) -> Fix | None:
    """One fix that makes all the edits, or None where two of them collide."""
    if len({fix.tree for fix in fixes}) != 1:
        raise ValueError("only fixes for one tree can be combined")
    by_path: dict[str, set[FileEdit]] = defaultdict(set)
    for fix in fixes:
        for edit in fix.edits:
            by_path[edit.path].add(edit)
    merged = [_merge(list(edits)) for edits in by_path.values()]
    if None in merged:
        return None
    return Fix(fixes[0].tree, tuple(filter(None, merged)))


def _merge(edits: Sequence[FileEdit]) -> FileEdit | None:
    if len(edits) == 1:
        return edits[0]
    if any(edit.before is None or edit.after is None for edit in edits):
        return None
    replacements = sorted(replacement for edit in edits for replacement in edit.replacements)
    if any(b.start <= a.end or b.start == a.start for a, b in pairwise(replacements)):
        return None
    lines = split_lines(edits[0].before or b"")
    for replacement in reversed(replacements):
        lines[replacement.start - 1 : replacement.end] = replacement.lines
    return FileEdit(edits[0].path, edits[0].before, b"".join(lines))
