"""Real bug fixes: the source half of a commit is undone, and then judged as a patch."""

from pathlib import Path

from review.change.diff import diff_files
from review.change.git import open_repository
from review.change.patch import fix_from_diff
from review.common.errors import InputError
from review.policy import ChecksPolicy
from review.verify.sandbox_config import SandboxConfig
from training.benchmarks.trials import Trial, run_trial
from training.data.history import bug_fixes, source_half, without


def try_project(
    folder: Path, ref: str | None, expected: str, policy: ChecksPolicy, sandbox_config: SandboxConfig
) -> Trial:
    """The fix should be proven where it is missing, and undoing it should be rejected."""
    with open_repository(folder) as repository:
        commit = repository.commit(ref) if ref else next(bug_fixes(repository), None)
        if commit is None:
            raise InputError(f"{folder} has no commit {ref or 'that fixes a bug and changes a test'}")
        fixed = repository.text("rev-parse", f"{commit}^{{tree}}")
        undone = without(repository, fixed, source_half(repository, commit))
        head, patched = (undone, fixed) if expected == "proven" else (fixed, undone)
        fix = fix_from_diff(repository, head, diff_files(repository, head, patched, renames=False))
        return run_trial(
            "projects",
            f"{repository.root.name}@{commit[:10]}",
            expected,
            repository,
            fix,
            policy,
            sandbox_config,
        )
