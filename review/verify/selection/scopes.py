"""Which part of a suite to run, for each purpose."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import NamedTuple

from review.change.fix import Fix
from review.change.git import GitError
from review.change.units import Unit
from review.common.lazy import lazy_property
from review.runners.results import CheckRun, function_of
from review.toolchains.project import Tree
from review.verify.guards.protected import protected_as
from review.verify.preparation.checkout import base_as_edits
from review.verify.run_records import RunRecord, RunRecords
from review.verify.selection.affected import AffectedTests, Edits
from review.verify.suite import Files, Suite

QUICK_SECONDS = 3  # such a suite is not worth taking in parts
FEWEST_FILES = 4  # of tests, for a suite that has not been timed to be taken in parts
MAX_FIRST_SHARE = 0.25  # of the suite, for the tests that run ahead of it
MAX_SHARE = 0.75  # for any part


class Scope(NamedTuple):
    tests: frozenset[str]
    is_complete: bool  # no other test can reach the change; otherwise these are only the likeliest


class Scopes:
    """Each answer of None stands for the whole suite. `units` are those that are yet to be reviewed."""

    def __init__(
        self, suite: Suite, tree: Tree, base_files: Callable[[], Files | None], records: RunRecords
    ) -> None:
        self._suite, self._tree, self._base_files, self._records = suite, tree, base_files, records

    @lazy_property
    def affected(self) -> AffectedTests:
        return AffectedTests(self._suite, self._tree, self._records.nearest())

    @property
    def can_select(self) -> bool:
        return self._suite.runner.can_select and bool(self.affected.test_files)

    def to_run_first(self, units: Collection[Unit]) -> Scope | None:
        affected, changed = self.affected, self._base_files()
        record = affected.record
        may_be_slow = record.seconds >= QUICK_SECONDS if record else len(affected.test_files) >= FEWEST_FILES
        if not (changed and self.can_select and may_be_slow):
            return None
        # Settings and fixtures bear on every test, and on whether the change weakens any.
        if any(protected_as(path, self._tree) and not self._suite.holds_tests(path) for path in changed):
            return None
        if (scope := self.reaching(units)) and affected.share_of(scope.tests) <= MAX_FIRST_SHARE:
            return scope
        # The record may be out of date, which is no matter for a guess.
        tests = affected.affected_by(self._edits(changed))
        if not tests or affected.share_of(tests) > MAX_FIRST_SHARE:
            tests = self._nearest_to(units)
        return Scope(frozenset(tests), False) if affected.share_of(tests) <= MAX_SHARE else None

    def in_place_of_suite(self, units: Collection[Unit], record_base: Callable[[], None]) -> Scope | None:
        """`record_base` runs the whole suite on the base, which then serves every change from there."""
        changed, record = self._base_files(), self.affected.record
        if changed is None or not self.can_select:
            return None
        would_help = self._suite.is_python and all(path.endswith((".py", ".md", ".rst")) for path in changed)
        if would_help and not (record and record.calls and self._is_current(units, changed)):
            record_base()
            del self.affected
        return self.reaching(units)

    def reaching(self, units: Collection[Unit]) -> Scope | None:
        """The tests that can reach these units, or can fare otherwise than in the nearest record."""
        record, changed, tests = self.affected.record, self._base_files() or {}, None
        if record and record.calls:
            own = {unit.path: changed[unit.path] for unit in units if unit.path in changed}
            with suppress(GitError):
                since = base_as_edits(self._tree, record.tree)
                first, second = (self.affected.affected_by(self._edits(each)) for each in (since, own))
                if first is not None and second is not None:
                    tests = first | second | set(map(function_of, record.failures))
        else:
            tests = self.affected.affected_by(self._edits(changed))
        # With no test at all, nothing would show that the suite runs here.
        return None if tests is None else Scope(frozenset(tests or self._nearest_to(units)), True)

    def reaching_fix(self, fix: Fix) -> set[str] | None:
        return self.affected.affected_by(
            {path: (self._tree.read(path), new) for path, new in fix.files.items()}
        )

    def executing(self, units: Collection[Unit], head: CheckRun) -> frozenset[str] | None:
        """All the tests that execute these functions, given the whole suite's run on head."""
        affected = AffectedTests(self._suite, self._tree, RunRecord.of(self._tree.id, head))
        if head.calls:
            tests = affected.calling((unit.path, unit.own_name) for unit in units)
        else:
            tests = set(scope.tests) if (scope := self.reaching(units)) else None
        if tests is None or affected.share_of(tests) > MAX_SHARE:
            return None
        return frozenset(tests or self._nearest_to(units))

    def _is_current(self, units: Collection[Unit], changed: Files) -> bool:
        """Not where the edits between the record and the base are all that makes every test count."""
        is_of_base = self._records.of_base is not None and self._records.of_base.calls is not None
        return (
            is_of_base
            or bool(self.reaching(units))
            or self.affected.affected_by(self._edits(changed)) is None
        )

    def _nearest_to(self, units: Collection[Unit]) -> set[str]:
        names = {unit.own_name for unit in units if unit.is_function}
        return self.affected.nearest_to(list(self._base_files() or ()), names)

    def _edits(self, old: Files) -> Edits:
        return {path: (content, self._tree.read(path)) for path, content in old.items()}
