"""Cases from a repository's own history, the newest first."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path

from pydantic import BaseModel

from review.change.git import Repository, open_repository
from review.change.revisions import Change, find_head
from review.common.deadline import Deadline
from review.common.progress import Progress
from review.policy import Policy
from review.toolchains.project import SetupError
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from training.benchmarks.escaped.cases import EscapedCase, Kind
from training.benchmarks.escaped.changes import MergedChange, Origin, blame, merged_changes
from training.benchmarks.escaped.confirming import FixTrial, OpenVerifier, Suspect, require_passing_tests
from training.benchmarks.quality.results import read_rows, write_rows
from training.context import LeftOut

MAX_FIX_LINES = 60
MAX_CHANGE_LINES = 400
MIN_CONTROL_LINES = 5
MAX_SUSPECTS = 2
MAX_SETUP_FAILURES = 5  # in a row
# A fix that lands sooner is a part of the same work, as in a pull request that was rebased.
MIN_TIME_TO_FIX = timedelta(hours=1)
MIN_CONTROL_AGE = timedelta(days=30)


class Rejection(BaseModel):
    commit: str
    role: str  # `fix` or `control`
    reason: str


class CaseFile:
    """The cases, and beside them the commits that gave none, so that nothing is run twice."""

    def __init__(self, path: Path) -> None:
        self.path, self._rejected_path = path, path.with_name(f"{path.name}.rejected")
        self.cases = read_rows(path, EscapedCase)
        self.rejected = read_rows(self._rejected_path, Rejection)

    def add(self, row: EscapedCase | Rejection) -> None:
        if isinstance(row, EscapedCase):
            self.cases.append(row)
            write_rows(self.path, self.cases)
        else:
            self.rejected.append(row)
            write_rows(self._rejected_path, self.rejected)


@dataclass
class CaseMiner:
    repository: Repository
    file: CaseFile
    policy: Policy
    sandbox_config: SandboxConfig
    deadline: Deadline
    progress: Progress
    limit: int
    since: date = date.min
    setup_errors: list[str] = field(default_factory=list, init=False)  # since the last set-up that worked

    @cached_property
    def _changes(self) -> dict[str, MergedChange]:
        changes = merged_changes(self.repository)
        return {head: each for head, each in changes.items() if each.merged_at.date() >= self.since}

    @property
    def bugs(self) -> list[EscapedCase]:
        return [case for case in self._cases if case.kind != "sound"][: self.limit]

    @property
    def controls(self) -> list[EscapedCase]:
        return [case for case in self._cases if case.kind == "sound"][: len(self.bugs)]

    @property
    def rejections(self) -> Counter[str]:
        return Counter(e.reason for e in self.file.rejected if e.role == "fix" and e.commit in self._changes)

    @property
    def _cases(self) -> list[EscapedCase]:
        """One file may serve many projects."""
        return [case for case in self.file.cases if case.head in self._changes]

    def mine(self) -> None:
        """Up to `limit` bugs, and a control for each. Each is in the file as soon as it is found."""
        tried = {(each.role, each.commit) for each in self.file.rejected}
        tried |= {("fix", case.fix or "") for case in self._cases}
        blamed, waiting = set[str](), list[MergedChange]()
        for listed in self._changes.values():
            if len(self.controls) == self.limit or len(self.setup_errors) >= MAX_SETUP_FAILURES:
                return
            self.deadline.check()
            change = replace(listed)  # a copy, so that the files that it reads do not pile up
            origins = change.origins_of_corrected_lines() if _may_be_fix(change) else []
            blamed |= {each.commit for each in origins}
            if len(self.bugs) < self.limit and ("fix", change.head) not in tried:
                self._try_fix(change, origins)
            # All later fixes have been seen by now.
            if change.head not in blamed and ("control", change.head) not in tried:
                waiting.append(listed)
            while waiting and len(self.controls) < len(self.bugs):
                self._try_control(replace(waiting.pop()))

    def _try_fix(self, fix: MergedChange, origins: list[Origin]) -> None:
        if suspects := list(self._suspects(fix, origins)):
            with self._trial(fix, "fix") as open_verifier:
                bug = FixTrial(fix, open_verifier).bug_among(suspects)
                origin = bug.suspect.origin
                case = self._case(bug.suspect.change, bug.kind, origin.path)
                lines = (origin.lines[0], origin.lines[-1])
                self._add(case.model_copy(update={"fix": fix.head, "test": bug.test, "lines": lines}))

    def _suspects(self, fix: MergedChange, origins: list[Origin]) -> Iterator[Suspect]:
        """Those that wrote most of the corrected lines, if they can be cases."""
        written = Counter(each.commit for each in origins for _ in each.lines)
        for commit, _ in written.most_common(MAX_SUSPECTS):
            if commit in self._changes and not self._is_case(commit):
                change = replace(self._changes[commit])
                if fix.merged_at - change.merged_at >= MIN_TIME_TO_FIX and change.size <= MAX_CHANGE_LINES:
                    own = (each for each in origins if each.commit == commit)
                    yield Suspect(change, max(own, key=lambda each: len(each.lines)))

    def _try_control(self, change: MergedChange) -> None:
        self.deadline.check()
        newest = next(iter(self._changes.values()))
        if self._is_case(change.head) or newest.merged_at - change.merged_at < MIN_CONTROL_AGE:
            return
        if change.size <= MAX_CHANGE_LINES and _has_lasted(change, newest.head):
            with self._trial(change, "control") as open_verifier:
                path = max(change.sources, key=lambda edit: len(edit.added_code)).new.path
                require_passing_tests(change, open_verifier, path)
                self._add(self._case(change, "sound", path))

    @contextmanager
    def _trial(self, change: MergedChange, role: str) -> Iterator[OpenVerifier]:
        """It notes why the block gave no case, and removes the checkouts that it made."""
        title = f"{change.head[:8]} of {change.merged_at.date()}"
        self.progress(f"Trying {title} as a {role}")
        try:
            with open_repository(self.repository.root) as repository:
                yield partial(self._verifier, repository)
        except LeftOut as reason:
            self.progress(f" No case: {reason}")
            self.file.add(Rejection(commit=change.head, role=role, reason=str(reason)))
        except SetupError as error:  # not kept, as another policy may get past it
            self.progress(f" Its tests cannot be set up: {error}")
            self.setup_errors.append(str(error))
            return
        self.setup_errors.clear()

    def _verifier(self, repository: Repository, merged: MergedChange) -> Verifier:
        change = Change(repository, merged.base, find_head(repository, merged.head))
        return Verifier.for_change(change, self.policy.tests, self.sandbox_config, self.deadline)

    def _is_case(self, commit: str) -> bool:
        return any(case.head == commit for case in self.file.cases)

    def _case(self, change: MergedChange, kind: Kind, path: str) -> EscapedCase:
        return EscapedCase(
            id=f"{self.repository.root.name.removesuffix('.git')}-{change.head[:8]}",
            kind=kind,
            base=change.base,
            head=change.head,
            path=path,
            date=str(change.merged_at.date()),
            description=change.description,
        )

    def _add(self, case: EscapedCase) -> None:
        self.progress(f" Case {case.id} ({case.kind})")
        self.file.add(case)


def _may_be_fix(change: MergedChange) -> bool:
    return (
        any(edit.added_lines for edit in change.tests)
        and bool(change.sources)
        and change.size <= MAX_FIX_LINES
    )


def _has_lasted(change: MergedChange, newest: str) -> bool:
    """Whether it adds code, and every line of that is still there."""
    if not change.tests or sum(len(edit.added_code) for edit in change.sources) < MIN_CONTROL_LINES:
        return False
    for edit in (each for each in change.sources if each.added_code):
        path = edit.new.path
        if change.repository.read_file(newest, path) is None:
            return False
        # Blame passes over a line that it only moved, so the two sides are counted in the same way.
        then, now = (
            {
                line
                for e in blame(change.repository, commit, path)
                if e.commit == change.head
                for line in e.lines
            }
            for commit in (change.head, newest)
        )
        if not then & edit.added_code <= now:
            return False
    return True
