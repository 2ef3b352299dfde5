"""PR-Agent's review of one case. It runs nothing, so its comments are scored by their lines alone."""

import os
import tempfile
import time
from pathlib import Path

from review.change.git import run_git
from review.policy import Policy
from training.benchmarks.escaped.cases import EscapedCase, EscapedComment, EscapedResult
from training.benchmarks.speed.pr_agent import PrAgent


def name_with(model: str) -> str:
    return f"PR-Agent with {model}"


def ask_peer(peer: PrAgent, model: str, case: EscapedCase, clone: Path, policy: Policy) -> EscapedResult:
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="cupper-bench-") as scratch:
        folder, plain = Path(scratch), {"GIT_CONFIG_GLOBAL": os.devnull}
        run_git(
            folder, "clone", "--shared", "--no-checkout", "--", str(clone.absolute()), ".", variables=plain
        )
        run_git(folder, "checkout", "-B", "change", case.head, variables=plain)
        run_git(folder, "branch", "--force", "main", case.base, variables=plain)
        said, problems = peer.comments(folder, model)
    comments = [
        EscapedComment(
            label="unverified", is_on_fault=case.is_near_fault(e.path, e.first, e.last), text=e.text
        )
        for e in said
    ]
    return EscapedResult(
        case=case.id,
        model=name_with(model),
        is_suspected=any(each.is_on_fault for each in comments),
        comments=comments,
        problems=problems,
        seconds=round(time.monotonic() - started, 1),
    )
