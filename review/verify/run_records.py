"""What a suite did on a tree, kept between reviews.

A record is written only by a run of its own tree, in an environment that was built from that tree, and read
only for that tree and its descendants. So no pull request can write what another reads.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError

from review.common.lazy import lazy_property
from review.llm.client import Cache, cache_key
from review.runners.calls import CallMap, joined
from review.runners.results import CheckRun, Outcome
from review.toolchains.project import Tree
from review.verify.matching import failure_of
from review.verify.suite import Suite
from review.verify.tool_caches import ToolCaches

FORMAT = 1
_RUN = "test run"
MAX_ANCESTORS = 200
MAX_UPDATES = 20  # after that many, the whole suite is run again


class RunRecord(BaseModel, frozen=True):
    tree: str
    seconds: float  # of the whole suite
    outcomes: dict[str, Outcome]
    failures: dict[str, str]  # a digest of what each printed
    calls: CallMap | None = None
    updates: int = 0  # by runs of the affected tests alone, since the whole suite ran

    @classmethod
    def of(cls, tree: str, run: CheckRun) -> "RunRecord":
        failures = {test: _digest(run, test) for test in run.having("failed")}
        return cls(
            tree=tree, seconds=run.seconds, outcomes={**run.outcomes}, failures=failures, calls=run.calls
        )

    def updated(self, tree: str, run: CheckRun) -> "RunRecord | None":
        """For a later tree, after a run of all the tests that its differences can reach."""
        if not (self.calls and run.calls) or self.updates >= MAX_UPDATES:
            return None
        new = RunRecord.of(tree, run)
        left = {test: digest for test, digest in self.failures.items() if test not in new.outcomes}
        return RunRecord(
            tree=tree,
            seconds=self.seconds,
            outcomes=self.outcomes | new.outcomes,
            failures=left | new.failures,
            calls=joined([self.calls, run.calls]),
            updates=self.updates + 1,
        )

    def has_failures_of(self, run: CheckRun) -> bool:
        """Whether each test that fails in that run failed here, and in the same way."""
        return all(self.failures.get(test) == _digest(run, test) for test in run.having("failed"))


class RunRecords:
    """Of one suite, as seen from one tree."""

    def __init__(self, cache: Cache, tree: Tree, suite: Suite, sandbox: object) -> None:
        """`sandbox` is all that the operator provides and that may bear on a result."""
        self._cache, self._tree, recipe = cache, tree, suite.recipe
        installed = [(each.script, each.versions, sorted(each.manifests.items())) for each in recipe.installs]
        own = suite.name, suite.preamble, recipe.settings_variables, sorted(map(str, set(recipe.readable)))
        self._environment = cache_key(sandbox, own, installed, [step.purpose for step in recipe.steps])

    def keep(self, record: RunRecord) -> None:
        assert record.tree == self._tree.id
        self._cache[self._key(_RUN, record.tree)] = record.model_dump(mode="json")

    @property
    def tool_caches(self) -> ToolCaches:
        def keep(name: str, value: Any) -> None:
            self._cache[self._key(name, self._tree.id)] = value

        return ToolCaches(lambda name: next(self._in_history(name, self._head, MAX_ANCESTORS), None), keep)

    @lazy_property
    def of_base(self) -> RunRecord | None:
        return next(self._records_in(self._tree.ancestor, 1), None)

    def nearest(self) -> RunRecord | None:
        """One that has calls, if any has."""
        first = None
        for record in self._records_in(self._head, MAX_ANCESTORS):
            if record.calls:
                return record
            first = first or record
        return first

    @property
    def _head(self) -> str:
        return self._tree.repository.commits.get(self._tree.id) or self._tree.ancestor

    def _records_in(self, commit: str, count: int) -> Iterator[RunRecord]:
        for value in self._in_history(_RUN, commit, count):
            with suppress(ValidationError):
                yield RunRecord.model_validate(value)

    def _in_history(self, kind: str, commit: str, count: int) -> Iterator[Any]:
        listing = self._tree.repository.ask("rev-list", "--format=%T", f"--max-count={count}", commit, "--")
        return filter(
            None, (self._cache.get(self._key(kind, tree)) for tree in (listing or "").splitlines()[1::2])
        )

    def _key(self, kind: str, tree: str) -> str:
        return cache_key(kind, FORMAT, self._environment, tree)


def _digest(run: CheckRun, test: str) -> str:
    return hashlib.sha256(ascii(failure_of(run, test)).encode()).hexdigest()[:16]
