"""The changes that were merged into a branch, and who wrote the lines that each replaces. Git alone."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import PurePosixPath

from review.change.diff import FileDiff, Hunk, diff_files, diff_hunks
from review.change.git import Repository
from review.change.source import Source
from review.change.syntax import code_tokens, lines_of, parse, prose_lines, text_of
from review.common.errors import InputError
from review.common.texts import as_text
from review.policy import Limits
from review.verify.guards.protected import is_test_file
from training.data.history import source_half

_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) (\d+) \d+ (\d+)\n.*?^filename ([^\n]*)", re.MULTILINE | re.DOTALL)
_WORD = re.compile(r"[^\W\d]\w{2,}")


@dataclass(frozen=True)
class Origin:
    """Lines as they stood in the change that wrote them."""

    commit: str
    path: str
    lines: range


@dataclass(frozen=True)
class Edit:
    old: Source
    new: Source
    hunks: list[Hunk]

    @cached_property
    def added_lines(self) -> set[int]:
        return {line for hunk in self.hunks for line in hunk.new_lines}

    @cached_property
    def added_code(self) -> set[int]:
        return self.added_lines - prose_lines(self.new)

    @cached_property
    def corrected_code(self) -> set[int]:
        """The old lines that it replaces. Where it only inserts, the line on each side stands for them."""
        code = set(range(1, len(self.old.lines) + 1)) - prose_lines(self.old)
        corrected = set[int]()
        for hunk in self.hunks:
            if replaced := code.intersection(hunk.old_lines):
                corrected |= replaced
            elif self.added_code.intersection(hunk.new_lines):
                corrected.update(sorted(line for line in code if line <= hunk.old_start)[-1:])
                corrected.update(sorted(line for line in code if line > hunk.old_start)[:1])
        return corrected

    @cached_property
    def added_tokens(self) -> set[str]:
        """Less the comments. In a file that is not code, each line is one."""
        if (root := parse(self.new)) is None:
            return {text for line, text in enumerate(self.new.lines, 1) if line in self.added_lines}
        return {text_of(each) for each in code_tokens(root) if lines_of(each)[0] in self.added_lines}


@dataclass(frozen=True, eq=False)
class MergedChange:
    """One step along a branch's first parents: a commit, or all that a merge brought in."""

    repository: Repository
    base: str
    head: str
    merged_at: datetime

    @cached_property
    def files(self) -> list[FileDiff]:
        return diff_files(self.repository, self.base, self.head, renames=False)

    @cached_property
    def sources(self) -> list[Edit]:
        return self._edits(source_half(self.repository, self.head))

    @cached_property
    def tests(self) -> list[Edit]:
        """Their data too."""
        return self._edits([each for each in self.files if is_test_file(each.path) and not each.deleted])

    @property
    def size(self) -> int:
        """The lines of source that it adds, comments included."""
        return sum(len(edit.added_lines) for edit in self.sources)

    @property
    def description(self) -> str:
        """A merge's own message comes first, as it holds the pull request's title."""
        options = ("--no-show-signature", "--encoding=UTF-8", "--format=%B")
        return as_text(self.repository.git("log", *options, f"{self.base}..{self.head}", "--")).strip()

    def origins_of_corrected_lines(self) -> list[Origin]:
        return [
            origin
            for edit in self.sources
            for origin in blame(self.repository, self.base, edit.old.path, edit.corrected_code)
        ]

    def new_names_among(self, words: Collection[str]) -> set[str]:
        """Those that its source has as a name or a whole string, and that no code in its language had."""
        used = {token for edit in self.sources for token in edit.added_tokens if token in words}
        patterns = [part for word in sorted(used) for part in ("-e", word)]
        kinds = sorted({f"*{PurePosixPath(edit.new.path).suffix}" for edit in self.sources})
        options = ("-I", "-F", "-w", "-h", "-o", "--no-color", "--no-line-number", "--no-column")
        found = self.repository.ask("grep", *options, *patterns, self.base, "--", *kinds) if used else None
        return used - set((found or "").split())

    @cached_property
    def _hunks(self) -> dict[tuple[str, str], list[Hunk]]:
        return diff_hunks(self.repository, self.base, self.head, Limits().file_bytes)

    def _edits(self, files: Iterable[FileDiff]) -> list[Edit]:
        """Of the text files whose lines it changes."""
        changed = [each for each in files if self._hunks.get((each.old_blob, each.new_blob))]
        sizes = self.repository.blob_sizes(blob for e in changed for blob in (e.old_blob, e.new_blob))
        blobs = self.repository.read_blobs(sizes)  # an absent file and a submodule have none
        return [
            Edit(
                Source(each.path, blobs.get(each.old_blob, b"")),
                Source(each.path, blobs.get(each.new_blob, b"")),
                self._hunks[each.old_blob, each.new_blob],
            )
            for each in changed
        ]


def merged_changes(repository: Repository) -> dict[str, MergedChange]:
    """Those that lead to `HEAD`, by commit, the newest first."""
    if repository.text("rev-parse", "--is-shallow-repository") == "true":
        raise InputError(
            f"{repository.root} is a shallow clone, and mining needs its history: run `git fetch --unshallow`"
        )
    if repository.commit("HEAD") is None:
        raise InputError(f"{repository.root} has no commits")
    options = ("--first-parent", "--min-parents=1", "--no-show-signature", "--format=%H %cI %P")
    rows = map(str.split, repository.text("log", *options, "HEAD", "--").splitlines())
    return {
        head: MergedChange(repository, base, head, datetime.fromisoformat(date))
        for head, date, base, *_ in rows
    }


def blame(
    repository: Repository, commit: str, path: str, lines: Collection[int] | None = None
) -> list[Origin]:
    """Along first parents, past changes that only moved or indented them. None stands for every line."""
    if lines is not None and not lines:
        return []
    options = ("--incremental", "--first-parent", "-w", "-M", "--no-textconv", "--no-ignore-revs-file")
    ranges = [f"-L{line},{line}" for line in sorted(lines or ())]
    output = repository.git(
        "blame", *options, *ranges, commit, "--", path, settings={"core.quotePath": "false"}
    )
    return [
        Origin(origin.decode(), os.fsdecode(name), range(int(start), int(start) + int(count)))
        for origin, start, count, name in _BLAMED.findall(output)
    ]


def words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in _WORD.findall(text)}
