"""Cutting a file's changes into units: the enclosing function or class, or else a window of lines."""

import hashlib
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from review.change.diff import Hunk
from review.change.disclosure import redacted_code
from review.change.notebooks import code_in, code_view, is_notebook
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
    def old_path(self) -> str:
        return self.old.path if self.old else self.path

    @property
    def lines(self) -> list[str]:
        """As a model reads them: of a notebook, only the code that each holds."""
        lines = code_view(self.source) if is_notebook(self.path) else self.source.lines
        return lines[self.start - 1 : self.end]

    @property
    def own_name(self) -> str:
        """Without its class's."""
        return self.name.rpartition(".")[2]

    @property
    def title(self) -> str:
        return f"{self.path}:{self.start}-{self.end}" + (f" ({self.name})" if self.name else "")

    def risk(self) -> tuple[bool, bool, int]:
        """What a budget is spent on first: code before prose, functions before the rest, then by size."""
        is_code = bool(language_of(self.path)) or is_notebook(self.path)
        return is_code, self.is_function, len(self.changed) + len(self.removed)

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
        return f"lines {self.start}-{self.end} are over the limit of {limit} for one definition or block"


def cut_units(source: Source, old: Source | None, hunks: Sequence[Hunk], max_lines: int) -> list[Unit]:
    old = old if old and old.lines else None  # git counts a lone BOM as a line
    structure = outline(source)
    owners = _owner_by_line(structure.definitions)
    by_owner: dict[Definition | None, list[int]] = defaultdict(list)
    for line in _changed_lines(source, old, hunks):
        by_owner[owners.get(line)].append(line)

    units = []
    for owner, lines in by_owner.items():
        for start, end, changed in _spans(owner, lines, len(source.lines), max_lines):
            gone = tuple(_replaced_by(start, end, hunks)) if old else ()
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


def _replaced_by(start: int, end: int, hunks: Sequence[Hunk]) -> Iterator[int]:
    """The old lines in whose place these stand."""
    first = bisect_left(hunks, start, key=lambda hunk: max(hunk.new_start + max(hunk.new_count - 1, 0), 1))
    for hunk in hunks[first : bisect_right(hunks, end, key=lambda hunk: hunk.new_start)]:
        if hunk.new_count and hunk.old_count > MAX_WINDOW_LINES:
            # A long rewrite spans many units, and each takes its share rather than all of it.
            before, through = max(start - hunk.new_start, 0), end - hunk.new_start + 1
            scale = hunk.old_count / hunk.new_count
            yield from hunk.old_lines[math.floor(before * scale) : math.ceil(through * scale)]
        else:
            yield from hunk.old_lines


def cut_cells(source: Source, old: Source | None, max_lines: int) -> list[Unit]:
    """A notebook's changed code cells. Git's hunks are of no use, as they mix code with outputs."""
    code, was = code_in(source) or [], (code_in(old) if old else None) or []
    shown = redacted_code(old) if old and was else []
    changed: dict[int, set[int]] = defaultdict(set)
    removed: dict[int, list[str]] = defaultdict(list)
    matcher = SequenceMatcher(None, [line.text for line in was], [line.text for line in code])
    for tag, i1, i2, j1, j2 in matcher.get_opcodes() if code else ():
        gone, written = shown[i1:i2], [line for line in code[j1:j2] if line.text.strip()]
        if tag != "equal" and (written or any(line.text.strip() for line in gone)):
            # A cell that lost its first lines has no line before them.
            began_cell = 0 < i1 < i2 < len(was) and was[i1 - 1].cell != was[i2 - 1].cell == was[i2].cell
            places = written or [code[min(j1, len(code) - 1) if began_cell else max(j1 - 1, 0)]]
            for line in places:
                changed[line.cell].add(line.number)
            removed[places[0].number] += [line.text for line in gone]

    starts = {line.cell: line.number for line in reversed(code)}
    ends = {line.cell: line.number for line in code}
    spans: dict[tuple[int, int], list[int]] = {}  # cells that share a line of the file are one unit
    for cell, lines in changed.items():
        owner = Definition("", starts[cell], ends[cell], is_function=True)
        for start, end, group in _spans(owner, sorted(lines), len(source.lines), max_lines):
            spans[start, end] = group
    return [
        Unit(source, "", False, *span, tuple(group), tuple(text for n in group for text in removed[n]), ())
        for span, group in sorted(spans.items())
    ]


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
