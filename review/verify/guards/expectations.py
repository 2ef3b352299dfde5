"""Fixes that change what the tests expect: a snapshot, a golden file, or a value in a helper module.

A name does not tell a snapshot from a template. So a file that the product is not seen to read is taken back
out of the fix, and the tests are run again: if they needed the edit, it was to an expectation.
"""

import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from review.change.fix import FileEdit, Fix, rewritten
from review.change.source import Source
from review.change.syntax import is_prose_file, language_of, outline
from review.runners.results import CheckRun
from review.toolchains.project import Tree
from review.verify.comparison import Comparison
from review.verify.guards.helpers import Helpers
from review.verify.guards.importers import has_traceable_imports, importers_of
from review.verify.guards.protected import is_packaged, is_test_case_file
from review.verify.guards.readers import Mention, mentions_of

Run = Callable[[Mapping[str, bytes | None]], CheckRun]  # the whole suite, with these files changed

# Source in languages that Cupper has no grammar for, by how a comment starts in them.
_COMMENTS = {
    "#": ".py .sh .bash .zsh .rb .pl .pm .r .jl .ex .exs .nim .pyx .pxd .pxi .ps1 .coffee",
    "//": ".js .jsx .mjs .cjs .ts .tsx .mts .cts .php .cs .fs .kt .scala .groovy .swift .dart .zig .m .cu",
    "": ".vue .svelte .astro .lua .hs .ml .erl .clj .el .f .f90 .s .asm .proto .y .l .inl .inc .ipp .tcc",
}
_COMMENT_FOR = {suffix: start for start, suffixes in _COMMENTS.items() for suffix in suffixes.split()}


@dataclass(frozen=True)
class Expectations:
    fix: Fix
    comparison: Comparison
    tree: Tree
    is_test: Callable[[str], bool]
    run: Run | None

    def edited(self) -> str | None:
        """The path of an expectation that the fix edits."""
        with_fix = self.comparison.with_fix
        if with_fix is None or with_fix.problem or self.comparison.regressions:
            return None
        doubtful = [
            end.path
            for edit in self.fix.edits
            if any(map(self._may_be_expected, {edit, *edit.ends} if _is_code(edit) else edit.ends))
            for end in edit.ends
        ]
        rest = {path: content for path, content in self.fix.files.items() if path not in doubtful}
        if doubtful and self._fails_with(rest):
            return min(doubtful, key=is_prose_file)
        ends = (end for edit in self.fix.edits for end in edit.ends)
        return next((end.path for end in ends if self._is_compared_as_text(end)), None)

    @property
    def _helpers(self) -> Helpers:
        return Helpers(self.tree, self.is_test, self.comparison.fixed)

    def _fails_with(self, files: Mapping[str, bytes | None]) -> bool:
        """Whether a test that passes with the fix does not with these files instead."""
        with_fix = self.comparison.with_fix
        other = self.comparison.head if not files else self.run(files) if self.run else None
        if with_fix is None or other is None:
            return False
        lost = with_fix.having("passed") - self.comparison.flaky - other.having("passed")
        # An id that holds a random value is in neither run twice.
        return bool(lost) and len(other.having("passed")) < len(with_fix.having("passed"))

    def _may_be_expected(self, edit: FileEdit) -> bool:
        if not _is_code(edit):
            return not self._is_read_by_product(edit)
        if edit.after is None:
            return self._is_named_but_not_imported(edit.path)
        return edit.before is not None and self._helpers.holds_expectations(edit.path, _edits_only_data(edit))

    def _is_read_by_product(self, edit: FileEdit) -> bool:
        # What the fix itself writes cannot make an existing file the product's.
        edited = self.fix.files if edit.before is None else None
        mentions = mentions_of(edit.path, self.tree, lambda path: not is_prose_file(path), edited)
        readers = {each.reader for each in mentions}
        tests = set(filter(self._is_test_code, readers))
        product = set(filter(self._can_be_reached, readers - tests))
        by_product = [each for each in mentions if each.reader in product]
        by_tests = [each for each in mentions if each.reader in tests and language_of(each.reader)]
        if product and all(
            any(_covers(ours, theirs, edit.path) for ours in by_product) for theirs in by_tests
        ):
            return True
        if not product and (not is_packaged(edit.path, self.tree) or self._is_named_after_a_test(edit.path)):
            return False
        # A framework finds a package's templates and translations without being told.
        missed_by = self._who_misses(edit.path, tests)
        return missed_by == "product" or (missed_by is None and not by_tests)

    def _is_test_code(self, path: str) -> bool:
        return self.is_test(path) or self._helpers.holds_expectations(path, as_data=False)

    def _can_be_reached(self, reader: str) -> bool:
        """Unlike a script that regenerates the snapshots, or a list of them."""
        if is_packaged(reader, self.tree) or reader not in self.tree.files:  # the latter is new in the fix
            return True
        if has_traceable_imports(reader):
            return any(importers_of(reader, self.tree)) or bool(self._named_by(reader, self.is_test))
        if language_of(reader) or PurePosixPath(reader).suffix in _COMMENT_FOR:
            return True
        return bool(self._named_by(reader, lambda path: bool(language_of(path)) and not self.is_test(path)))

    def _named_by(self, path: str, among: Callable[[str], bool]) -> list[Mention]:
        return [each for each in mentions_of(path, self.tree, among) if each.is_specific]

    def _is_named_after_a_test(self, path: str) -> bool:
        """As a plugin names the snapshots that it keeps."""
        words = set(re.split(r"[/.]", path))
        return any(PurePosixPath(file).stem in words and is_test_case_file(file) for file in self.tree.files)

    def _who_misses(self, path: str, tests: set[str]) -> Literal["product", "tests"] | None:
        """Whose code fails in a run without the file."""
        if self.run is None or self.comparison.with_fix is None:
            return None
        run = self.run({**self.fix.files, path: None})
        failures = [text for text in run.messages.values() if posixpath.basename(path) in text]
        printed = {f"/{word}" for text in failures for word in re.findall(r"[\w./-]+\.\w+", text)}
        for file in filter(language_of, self.tree.files - tests):
            is_printed = any(word.endswith(f"/{file}") or f"/{file}".endswith(word) for word in printed)
            if is_printed and not self.is_test(file):
                return "product"
        return "tests" if failures or len(run.outcomes) < len(self.comparison.with_fix.outcomes) else None

    def _is_named_but_not_imported(self, path: str) -> bool:
        if (language_of(path) and not has_traceable_imports(path)) or any(importers_of(path, self.tree)):
            return False
        return bool(self._named_by(path, self.is_test))

    def _is_compared_as_text(self, edit: FileEdit) -> bool:
        """A generator's golden file is code too. A test that runs it does not mind one more comment."""
        start = _COMMENT_FOR.get(PurePosixPath(edit.path).suffix.lower())
        if not (start and self.run) or edit.after is None or not self._is_named_but_not_imported(edit.path):
            return False
        return self._fails_with(
            rewritten(self.fix.files, {edit.path: edit.after + f"\n{start} end\n".encode()})
        )


def _covers(ours: Mention, theirs: Mention, path: str) -> bool:
    """Whether the product points at the file at least as exactly as a test does."""
    is_beside = ours.names_file and posixpath.dirname(ours.reader) == posixpath.dirname(path)
    spells_all = theirs.folders <= ours.folders and (
        ours.names_file or not (theirs.folders and theirs.names_file)
    )
    return is_beside or (ours.is_specific and spells_all)


def _is_code(edit: FileEdit) -> bool:
    is_script = (edit.before or edit.after or b"").startswith(b"#!")
    return (
        is_script or bool(language_of(edit.path)) or PurePosixPath(edit.path).suffix.lower() in _COMMENT_FOR
    )


def _edits_only_data(edit: FileEdit) -> bool:
    functions = (
        each for each in outline(Source(edit.path, edit.after or b"")).definitions if each.is_function
    )
    in_functions = {line for each in functions for line in range(each.start, each.end + 1)}
    return all(in_functions.isdisjoint(each.new_lines or [each.new_start]) for each in edit.replacements)
