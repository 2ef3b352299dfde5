"""A change with a known answer, and a real git repository that holds it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel

from review.change.fix import FileEdit, Fix
from review.change.git import Repository, open_repository
from review.change.revisions import Change, Head
from review.policy import Policy
from review.verify.verifier import Verifier
from training.scratch import repository_of

Kind = Literal["failing", "example", "hidden", "refactoring", "new-code", "sound-refactoring", "bug-fix"]
Part = Literal["tuning", "reporting"]
Texts = Mapping[str, str]

KINDS: tuple[Kind, ...] = get_args(Kind)
CONTROLS: tuple[Kind, ...] = ("new-code", "sound-refactoring", "bug-fix")
TASKS = "humanevalpack"
_TIMEOUT = {True: 180, False: 20}


class Case(BaseModel, frozen=True):
    name: str
    kind: Kind
    origin: str  # TASKS, or a project's name
    source: Literal["hand-made", "mutant", "history", "none"]  # of the fault or the fix
    description: str
    path: str
    function: tuple[int, int]  # its lines on head
    fault: tuple[int, int] | None = None
    base: Texts  # these three are written over `commit`'s files
    head: Texts
    hidden: Texts  # the full tests
    right: str  # the file with no fault
    folder: Path | None = None
    commit: str | None = None
    command: str | None = None

    @property
    def id(self) -> str:
        return f"{self.kind} {self.name}"

    @property
    def is_real(self) -> bool:
        return self.origin != TASKS

    @property
    def policy(self) -> Policy:
        """The default, less the mutants that only the summary reports, as they are dear and not scored."""
        policy = Policy().with_tests(command=self.command, timeout=_TIMEOUT[self.is_real])
        return policy.with_values("probes", mutants=0)


def part_of(problem: int) -> Part:
    """By problem, so that no function is in both."""
    return "tuning" if problem % 3 == 0 else "reporting"


def span_of_fault(faulty: str, right: str) -> tuple[int, int]:
    return FileEdit("", faulty.encode(), right.encode()).span


@contextmanager
def open_change(case: Case) -> Iterator[Change]:
    with ExitStack() as stack:
        repository = stack.enter_context(open_repository(case.folder) if case.folder else repository_of({}))
        base = _commit(repository, case.commit, case.base)
        head = _commit(repository, case.commit, case.head, base)
        yield Change(
            repository, base, Head(repository.text("rev-parse", f"{head}^{{tree}}"), head), case.description
        )


def _commit(repository: Repository, start: str | None, texts: Texts, *parents: str) -> str:
    index = repository.index_of(start or "--empty")
    for path, text in texts.items():
        blob = repository.git("hash-object", "-w", "--stdin", stdin=text.encode()).decode().strip()
        repository.git("update-index", "--add", "--cacheinfo", "100644", blob, path, index=index)
    identity = {"user.name": "Cupper bench", "user.email": "bench@example.invalid", "commit.gpgSign": "false"}
    links = [part for parent in parents for part in ("-p", parent)]
    tree = repository.text("write-tree", index=index)
    return os.fsdecode(repository.git("commit-tree", tree, *links, "-m", "wip", settings=identity)).strip()


def passes_hidden_tests(case: Case, fix: Fix, verifier: Verifier) -> bool:
    files = {path: text.encode() for path, text in case.hidden.items()} | fix.files
    runs = [baseline.suite.run(files) for baseline in verifier.baselines_for(case.path)]
    return bool(runs) and all(run.having("passed") and not (run.exit_code or run.problem) for run in runs)
