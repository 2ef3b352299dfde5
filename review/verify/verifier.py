"""Judging fixes for one tree. Review, `verify` and `fix` all label through here."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from review.change.diff import SUBMODULE_MODE, SYMLINK_MODE, diff_files
from review.change.fix import Fix
from review.change.git import Repository
from review.change.patch import fix_from_diff
from review.deadline import Deadline
from review.errors import SandboxError
from review.policy import ChecksPolicy
from review.progress import Progress, silent
from review.verify.baseline import Baseline
from review.verify.evidence import Evidence, Verdict, judge
from review.verify.guards import refusal_of
from review.verify.preparation import Preparer
from review.verify.sandbox.protocol import Sandbox
from review.verify.suite import Files
from review.verify.toolchains.project import SetupError, Tree

NO_TESTS = "no tests were found; name a command with --test-command or in .cupper.toml"


@dataclass(frozen=True)
class Lab:
    """What the operator provides for running a repository's code."""

    sandbox: Sandbox | SandboxError  # the error says why there is none
    local: Repository | None = None  # a clone whose installed environment may be borrowed


class Verifier:
    def __init__(
        self,
        repository: Repository,
        tree: str,
        base: str | None,
        policy: ChecksPolicy,
        lab: Lab,
        deadline: Deadline,
        progress: Progress = silent,
    ) -> None:
        self._tree = Tree(repository, tree, frozenset(repository.list_files(tree)), lab.local)
        self._base, self._policy, self._lab = base, policy, lab
        self._deadline, self._progress = deadline, progress

    @property
    def tree(self) -> str:
        return self._tree.id

    @property
    def sandbox_name(self) -> str | None:
        return None if isinstance(self._lab.sandbox, SandboxError) else self._lab.sandbox.name

    def baseline_for(self, path: str) -> Baseline | None:
        """None where no tests cover the path. Raises SetupError or SandboxError where they cannot run."""
        if isinstance(self._prepared, Exception):
            raise self._prepared
        return self._prepared

    def verify(self, fix: Fix, aimed_at: Collection[str] = ()) -> Verdict:
        """`aimed_at` names failing tests that the fix is meant for; one that mends none is not pursued."""
        if fix.tree != self._tree.id:
            raise ValueError("the fix was made for another tree")
        return judge(self._gather(fix, aimed_at))

    def _gather(self, fix: Fix, aimed_at: Collection[str]) -> Evidence:
        if refusal := refusal_of(fix):
            return Evidence(refusal=refusal)
        try:
            baselines = dict.fromkeys(filter(None, map(self.baseline_for, fix.files)))
            comparisons = tuple(baseline.compare(fix, aimed_at) for baseline in baselines)
        except (SetupError, SandboxError) as error:
            return Evidence(obstacle=str(error))
        return Evidence(comparisons, obstacle=None if comparisons else NO_TESTS, sandbox=self.sandbox_name)

    @cached_property
    def _prepared(self) -> Baseline | SetupError | SandboxError | None:
        sandbox = self._lab.sandbox
        if isinstance(sandbox, SandboxError):
            return sandbox
        try:
            suite = Preparer(self._tree, self._policy, sandbox, self._deadline, self._progress).prepare()
        except SetupError as error:
            return error
        return Baseline(suite, self._base_files, self._policy.reruns) if suite else None

    def _base_files(self) -> Files | None:
        """The base as edits to head, so that it needs no second checkout."""
        if self._base is None:
            return None
        repository, special = self._tree.repository, {SYMLINK_MODE, SUBMODULE_MODE}
        files = diff_files(repository, self._tree.id, self._base, renames=False)
        plain = [file for file in files if not special & {file.old_mode, file.new_mode}]
        return fix_from_diff(repository, self._tree.id, plain).files
