"""One patch judged on one tree, and the record of such trials."""

import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from review.change.fix import Fix
from review.change.git import Repository, open_repository, run_git
from review.common.deadline import Deadline
from review.policy import ChecksPolicy
from review.sandbox.files import write_files
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier


@dataclass(frozen=True)
class Trial:
    group: str
    case: str
    expected: str
    label: str
    reason: str
    seconds: float


def run_trial(
    group: str,
    case: str,
    expected: str,
    repository: Repository,
    fix: Fix,
    policy: ChecksPolicy,
    sandbox_config: SandboxConfig,
) -> Trial:
    started = time.monotonic()
    verdict = Verifier(repository, fix.tree, None, policy, sandbox_config, Deadline()).verify(fix)
    return Trial(group, case, expected, verdict.label, verdict.reason, round(time.monotonic() - started, 1))


@contextmanager
def repository_of(files: Mapping[str, str]) -> Iterator[Repository]:
    """A scratch repository whose working tree holds these files."""
    with tempfile.TemporaryDirectory(prefix="cupper-bench-") as folder:
        run_git(Path(folder), "init")
        write_files(Path(folder), {path: text.encode() for path, text in files.items()})
        with open_repository(Path(folder)) as repository:
            yield repository
