"""One patch judged on one tree, and the record of such trials."""

import time
from dataclasses import dataclass

from review.change.fix import Fix
from review.change.git import Repository
from review.common.deadline import Deadline
from review.policy import ChecksPolicy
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
