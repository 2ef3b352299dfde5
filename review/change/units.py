"""Cutting a file's changes into units: the enclosing function or class, or else a window of lines."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from review.change.diff import Hunk
from review.change.source import Source
from review.change.syntax import Definition, language_of, outline
from review.policy import Limits

WINDOW_MARGIN = 5
MAX_WINDOW_LINES = 60


@dataclass(frozen=True)
class Unit:
    source: Source
    name: str
    is_function: bool
    start: int
    end: int
    changed: tuple[int, ...]  # a deletion counts as the line before it
    removed: tuple[str, ...]
    imports: tuple[str, ...]
    # Where the removed lines stood: alone, they may show too little to recognise a secret by.
    old: Source | None = field(default=None, compare=False, repr=False)
    old_lines: tuple[int, ...] = field(default=(), compare=False)

    @property
    def path(self) -> str:
        return self.source.path

    @property
    def lines(self) -> list[str]:
        return self.source.between(self.start, self.end)

    @property
    def title(self) -> str:
        return f"{self.path}:{self.start}-{self.end}" + (f" ({self.name})" if self.name else "")

    def risk(self) -> tuple[bool, bool, int]:
        """What a budget is spent on first: code before prose, functions before the rest, then by size."""
        return bool(language_of(self.path)), self.is_function, len(self.changed) + len(self.removed)

    def digest(self, failing: Iterable[str] = ()) -> str:
        """Names the unit and the tests that fail in it by content, so that it survives a rebase."""
        identity = (self.path, self.name, self.lines, self.removed, sorted(failing))
        return hashlib.sha256(ascii(identity).encode()).hexdigest()[:12]

    def over_limit(self, limits: Limits) -> str | None:
        if len(self.lines) > limits.unit_lines:
            limit = f"{limits.unit_lines:,} lines"
        elif sum(map(len, self.lines)) > limits.unit_characters:
            limit = f"{limits.unit_characters:,} characters"
        else:
            return None
        return f"lines {self.start}-{self.end} are over the limit of {limit} for one unit"


def cut_units(source: Source, old: Source | None, hunks: Sequence[Hunk], max_lines: int) -> list[Unit]:
    structure = outline(source)
    owners = _owner_by_line(structure.definitions)
    by_owner: dict[Definition | None, list[int]] = defaultdict(list)
    for line in _changed_lines(source, old, hunks):
        by_owner[owners.get(line)].append(line)

    units = []
    for owner, lines in by_owner.items():
        for start, end, changed in _spans(owner, lines, len(source.lines), max_lines):
            gone = tuple(
                number
                for hunk in hunks
                if old and any(start <= line <= end for line in hunk.new_lines or [max(hunk.new_start, 1)])
                for number in hunk.old_lines
            )
            removed = tuple(old.lines[number - 1] for number in gone) if old else ()
            name, is_function = (owner.name, owner.is_function) if owner else ("", False)
            units.append(
                Unit(
                    source,
                    name,
                    is_function,
                    start,
                    end,
                    tuple(changed),
                    removed,
                    structure.imports,
                    old,
                    gone,
                )
            )
    return sorted(units, key=lambda unit: unit.start)


def unit_around(source: Source, start: int, end: int, max_lines: int) -> Unit:
    """For lines that someone points at, which need not have changed."""
    structure = outline(source)
    owner = _owner_by_line(structure.definitions).get(start)
    if owner and owner.is_function and end <= owner.end and owner.end - owner.start < max_lines:
        first, last, name = owner.start, owner.end, owner.name
    else:
        first, last, name = max(1, start - WINDOW_MARGIN), min(len(source.lines), end + WINDOW_MARGIN), ""
    return Unit(source, name, bool(name), first, last, tuple(range(start, end + 1)), (), structure.imports)


def _changed_lines(source: Source, old: Source | None, hunks: Sequence[Hunk]) -> list[int]:
    lines: set[int] = set()
    for hunk in hunks:
        written = [line for line in hunk.new_lines if source.lines[line - 1].strip()]
        lines.update(written)
        if not written and old and any(old.lines[line - 1].strip() for line in hunk.old_lines):
            lines.add(max(hunk.new_start, 1))
    return sorted(lines)


def _owner_by_line(definitions: Sequence[Definition]) -> dict[int, Definition]:
    """The outermost function around each line, or else the innermost class."""
    owners: dict[int, Definition] = {}
    for definition in definitions:
        for line in range(definition.start, definition.end + 1):
            if line not in owners or not owners[line].is_function:
                owners[line] = definition
    return owners


def _spans(
    owner: Definition | None, lines: list[int], file_length: int, max_lines: int
) -> Iterator[tuple[int, int, list[int]]]:
    if owner:
        # A class is mostly its methods, which are units of their own, so only a short one is shown whole.
        room = max_lines if owner.is_function else min(max_lines, MAX_WINDOW_LINES)
        # Pieces of a function that was rewritten throughout make no sense alone.
        if owner.end - owner.start < room or (owner.is_function and len(lines) > max_lines):
            yield owner.start, owner.end, lines
            return
    first, last = (owner.start, owner.end) if owner else (1, file_length)
    margin = min(WINDOW_MARGIN, max_lines // 4)
    width = min(MAX_WINDOW_LINES, max_lines) - 2 * margin
    groups: list[list[int]] = []
    for line in lines:
        if groups and line - groups[-1][-1] <= 2 * margin and line - groups[-1][0] < width:
            groups[-1].append(line)
        else:
            groups.append([line])
    for group in groups:
        yield max(first, group[0] - margin), min(last, group[-1] + margin), group
