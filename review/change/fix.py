"""A fix: the exact bytes of each file that it edits, bound to the tree that it was made for."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath

from review.change.diff import PLAIN_MODE
from review.change.source import Source, split_lines
from review.change.syntax import is_prose_file, language_of
from review.common.sequences import shared_length


class Blob(bytes):
    """A file's content with its git mode. Plain bytes keep the mode that the file has on head."""

    mode: str

    @classmethod
    def of(cls, content: bytes, mode: str) -> "Blob":
        blob = cls(content)
        blob.mode = mode
        return blob


@dataclass(frozen=True, order=True)
class Replacement:
    """Old lines `start` to `end` give way to `lines`. An insertion has `end == start - 1`."""

    start: int
    end: int
    lines: tuple[bytes, ...]
    new_start: int = field(compare=False)

    @property
    def new_lines(self) -> range:
        return range(self.new_start, self.new_start + len(self.lines))


@dataclass(frozen=True)
class FileEdit:
    path: str
    before: bytes | None  # None where the file is created
    after: bytes | None  # None where it is deleted
    new_path: str | None = None  # where it is renamed; see `renamed_to`
    mode: str = PLAIN_MODE  # of a file that is created, deleted or renamed; any other keeps its own

    @property
    def target(self) -> str:
        """The file's path with the fix."""
        return self.new_path or self.path

    @property
    def is_in_place(self) -> bool:
        return self.before is not None and self.after is not None and not self.new_path

    @property
    def edits_lines(self) -> bool:
        """Of a file that has some, and that stays under one name or another."""
        return bool(self.before) and self.after is not None and self.before != self.after

    @property
    def changes_nothing(self) -> bool:
        return self.before == self.after and not self.new_path

    @property
    def ends(self) -> tuple["FileEdit", ...]:
        """A rename as a deletion and a creation. Any other edit as it is."""
        if not self.new_path:
            return (self,)
        created = FileEdit(self.new_path, None, self.after, mode=self.mode)
        return FileEdit(self.path, self.before, None, mode=self.mode), created

    def renamed_to(self, path: str) -> tuple["FileEdit", ...]:
        """Lines that another language will read are not merely moved, so there the file counts as new."""
        renamed = replace(self, new_path=path)
        kinds = {(language_of(each), is_prose_file(each)) for each in (self.path, path)}
        return (renamed,) if len(kinds) == 1 else renamed.ends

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
        """What each path holds with the fix: None where its file is gone."""
        return {
            end.path: Blob.of(end.after, end.mode)
            if end.before is None and end.after is not None
            else end.after
            for edit in self.edits
            for end in edit.ends
        }

    @property
    def clash(self) -> str | None:
        """A path that two of its files would need, as their own or as a folder."""
        paths = Counter(edit.target for edit in self.edits if edit.after is not None)
        folders = {str(folder) for path in paths for folder in PurePosixPath(path).parents}
        return next((path for path, count in paths.items() if count > 1 or path in folders), None)

    def sole_edit_of(self, path: str) -> FileEdit | None:
        """Where all that the fix does is to change lines of this file."""
        return self.edits[0] if list(self.files) == [path] and self.edits[0].is_in_place else None

    @property
    def size(self) -> int:
        """Bytes removed and added, between the first and the last that differ in each place, and names."""
        total = sum(len(edit.new_path or "") for edit in self.edits)
        for edit in self.edits:
            lines = split_lines(edit.before or b"")
            for each in edit.replacements:
                old, new = b"".join(lines[each.start - 1 : each.end]), b"".join(each.lines)
                prefix = shared_length(old, new)
                total += (
                    len(old) + len(new) - 2 * (prefix + shared_length(old[prefix:][::-1], new[prefix:][::-1]))
                )
        return total


def rewritten(files: Mapping[str, bytes | None], contents: Mapping[str, bytes]) -> dict[str, bytes | None]:
    """`Fix.files` with other content at these paths. Each keeps its mode."""
    result = dict(files)
    for path, content in contents.items():
        old = files.get(path)
        result[path] = Blob.of(content, old.mode) if isinstance(old, Blob) else content
    return result


def combine(fixes: Sequence[Fix]) -> Fix | None:
    """One fix that makes all the edits, or None where two of them collide."""
    if len({fix.tree for fix in fixes}) != 1:
        raise ValueError("only fixes for one tree can be combined")
    by_path: dict[str, set[FileEdit]] = defaultdict(set)
    for fix in fixes:
        for edit in fix.edits:
            by_path[edit.path].add(edit)
    merged = [_merge(list(edits)) for edits in by_path.values()]
    joined = Fix(fixes[0].tree, tuple(filter(None, merged)))
    return None if None in merged or joined.clash else joined


def _merge(edits: Sequence[FileEdit]) -> FileEdit | None:
    if len(edits) == 1:
        return edits[0]
    renames = {edit.new_path: edit for edit in edits if edit.new_path}
    if len(renames) > 1 or any(edit.before is None or edit.after is None for edit in edits):
        return None
    # Two fixes may make the same replacement, such as of an import.
    replacements = sorted({replacement for edit in edits for replacement in edit.replacements})
    if any(b.start <= a.end or b.start == a.start for a, b in pairwise(replacements)):
        return None
    lines = split_lines(edits[0].before or b"")
    for replacement in reversed(replacements):
        lines[replacement.start - 1 : replacement.end] = replacement.lines
    return replace(next(iter(renames.values()), edits[0]), after=b"".join(lines))
