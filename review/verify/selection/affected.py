"""Choosing a suite's tests for a set of edits: by the calls that a run recorded, or else by imports."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate

from review.change.source import Source
from review.change.syntax import is_component, is_prose_file, language_of
from review.common.lazy import lazy_property
from review.runners.calls import EVERYONE
from review.runners.results import function_of, group_of, without_repeat
from review.toolchains.project import Tree
from review.verify.guards.protected import is_test_file, protected_as
from review.verify.run_records import RunRecord
from review.verify.selection import javascript_imports, python_imports
from review.verify.selection.python_edits import function_edits
from review.verify.suite import Suite

Edits = Mapping[str, tuple[bytes | None, bytes | None]]  # each file before and after
NEAREST_SHARE = 0.1  # of the files of tests, by number and by size
_STARTS_PYTHON = r"subprocess|sys\.executable|os\.system|pexpect|pytester"


class AffectedTests:
    """It answers with files of tests, and with tests less their parameters, as the runner names them."""

    def __init__(self, suite: Suite, tree: Tree, record: RunRecord | None) -> None:
        self._suite, self._tree, self.record = suite, tree, record

    @lazy_property
    def test_files(self) -> frozenset[str]:
        return frozenset(filter(self._suite.holds_tests, self._tree.files))

    def affected_by(self, edits: Edits) -> set[str] | None:
        """All the tests that can notice them. None where that may be any test."""
        tests = set[str]()
        for path, (old, new) in edits.items():
            own = self._by_calls(path, old, new)
            if own is None and (own := self._by_imports(path, new is not None)) is None:
                return None
            tests |= own | self._groups({path} & self.test_files)
        return None if EVERYONE in tests else tests

    def calling(self, functions: Iterable[tuple[str, str]]) -> set[str] | None:
        """Each is a path and a name."""
        assert self.record and self.record.calls
        calls = self.record.calls
        tests = {test for path, name in functions for test in calls.callers_of(f"{path}::{name}")}
        tests |= calls.opaque_owners | self._unseen
        return None if EVERYONE in tests else tests

    def nearest_to(self, paths: Collection[str], names: Collection[str]) -> set[str]:
        """The few files likeliest to notice an edit to the functions with these names in these files."""
        distances = self._distances(paths)
        stems = {word for path in paths for word in _words(posixpath.splitext(path)[0].split("/")[-1])}
        words = stems | {word for name in names for word in _words(name)}
        pattern = "|".join(name for name in names if re.fullmatch(r"\w{3,}", name, re.ASCII))
        naming = set(self._tree.files_matching(rf"\b({pattern})\b") if pattern else ())

        def closeness(file: str) -> tuple[float, int]:
            shared = len(words & _words(posixpath.splitext(posixpath.basename(file))[0]))
            score = shared + (file in naming) + (1 / distances[file] if distances.get(file) else 0)
            return score, max(len(posixpath.commonpath([file, path])) for path in paths)

        ranked = sorted(sorted(self.test_files), key=closeness, reverse=True) if paths else []
        count = max(1, round(NEAREST_SHARE * len(ranked)))
        # A few long files can hold most of a suite.
        blobs = {file: self._tree.entries[file].id for file in ranked}
        sizes = self._tree.repository.blob_sizes(blobs.values())
        totals = list(accumulate(sizes[blobs[file]] for file in ranked))
        count = min(count, max(1, sum(total <= NEAREST_SHARE * totals[-1] for total in totals)))
        return self._groups([*ranked[:count], *self.test_files.intersection(paths)])

    def share_of(self, tests: Collection[str]) -> float:
        """Of the suite, roughly."""
        if self.record and (known := self.record.outcomes):
            return sum(function_of(each) in tests or group_of(each) in tests for each in known) / len(known)
        return len(set(map(group_of, tests))) / max(len(self.test_files), 1)

    def _by_calls(self, path: str, old: bytes | None, new: bytes | None) -> set[str] | None:
        calls = self.record.calls if self.record else None
        if calls is None or new is None or not path.endswith(".py"):
            return None
        if old is None:  # whatever imports it has changed too
            return set() if self._importers.get(path) and path not in self.test_files else None
        edits = function_edits(Source(path, old), Source(path, new))
        if edits is None or f"{path}::<module>" not in calls.calls:
            return None
        if any(f"{path}::{name}" not in calls.calls for name in edits.decorated):
            return {EVERYONE}
        functions = {f"{path}::{name}" for name in edits.edited}
        if edits.added_methods and path not in self.test_files:
            neighbours = {each for each in calls.calls if each.startswith(f"{path}::") and each[-1] != ">"}
            functions |= neighbours | {f for f in calls.calls if f.rpartition("::")[2] in edits.added_methods}
        tests = {test for function in functions for test in calls.callers_of(function)}
        # A call with the wrong arguments never enters the function.
        pattern = "|".join(name for name in edits.redeclared if name.isascii() and not name.startswith("__"))
        naming = self._tree.files_matching(rf"\b({pattern})\(", "*.py") if pattern else []
        own_doctests = self._groups([path]) & self._known_groups
        return (
            tests
            | self._groups({*naming} & self.test_files)
            | own_doctests
            | calls.opaque_owners
            | self._unseen
        )

    def _by_imports(self, path: str, exists: bool) -> set[str] | None:
        if is_prose_file(path):
            readers = self._tree.files_matching(posixpath.basename(path), is_literal=True)
            return self._joined([each for each in readers if language_of(each) and not protected_as(each)])
        is_code = path.endswith(".py") if self._suite.is_python else language_of(path) or is_component(path)
        if not (exists and is_code) or protected_as(path, self._tree) not in (None, "a test or a fixture"):
            return None
        return self._joined([path])

    def _joined(self, paths: Collection[str]) -> set[str] | None:
        """The tests that import any of these files, however indirectly."""
        users = self._distances(paths).keys()
        # What nothing imports is loaded in some other way, by whichever test.
        if any(not self._importers.get(each) for each in users - self.test_files if self._suite.is_python):
            return None
        if paths and users.isdisjoint(self.test_files):
            return None
        return self._groups(users & self.test_files) | (self._hidden_users if paths else self._other_groups)

    def _distances(self, paths: Iterable[str]) -> dict[str, int]:
        distances = dict.fromkeys(paths, 0)
        pending = list(distances)
        for file in pending:
            for user in self._importers.get(file, ()):
                if user not in distances:
                    distances[user] = distances[file] + 1
                    pending.append(user)
        return distances

    def _groups(self, paths: Iterable[str]) -> set[str]:
        return set(map(self._suite.group_for, paths))

    @lazy_property
    def _importers(self) -> Mapping[str, Collection[str]]:
        return (python_imports.importers if self._suite.is_python else javascript_imports.importers)(
            self._tree
        )

    @lazy_property
    def _known_groups(self) -> set[str]:
        return set(map(group_of, self.record.outcomes if self.record else ()))

    @lazy_property
    def _other_groups(self) -> set[str]:
        """Such as doctests, whose imports are not followed."""
        return self._known_groups - self._groups(self.test_files)

    @lazy_property
    def _hidden_users(self) -> set[str]:
        """Tests that can run code without importing it."""
        pattern = _STARTS_PYTHON if self._suite.is_python else "child_process|execa|worker_threads"
        users = self._distances(
            each for each in self._tree.files_matching(pattern) if is_test_file(each, self._tree)
        )
        return self._groups(users.keys() & self.test_files) | self._other_groups

    @lazy_property
    def _unseen(self) -> set[str]:
        """Tests that ran, and of which no process left a record."""
        assert self.record and self.record.calls
        ran = (test for test, outcome in self.record.outcomes.items() if outcome != "skipped")
        return {function_of(without_repeat(test)) for test in ran} - set(self.record.calls.owners)


def _words(name: str) -> set[str]:
    return set(map(str.lower, re.findall(r"[A-Z]?[a-z]{3,}", name))) - {
        "test",
        "tests",
        "init",
        "spec",
        "index",
    }
