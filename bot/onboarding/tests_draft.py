"""The `[tests]` table that `cupper init` writes: CI's way of testing, once it has been seen to work here."""

import re
import shlex
from dataclasses import dataclass, field
from posixpath import relpath
from typing import Any

from bot.onboarding.trial import Candidate, Trials
from review.common.errors import OutOfTime, SandboxError
from review.common.texts import as_text
from review.toolchains.ci.choice import job_for
from review.toolchains.ci.job import WORKSPACE, CiJob
from review.toolchains.ci.workflows import ci_files
from review.toolchains.project import Tree
from review.verify.preparation.services import SERVERS

# Their values are not copied to another file.
_SECRET_NAME = re.compile(r"SECRET|TOKEN|PASS|KEY|CREDENTIAL", re.IGNORECASE)
_NAMED_LIKE_TESTS = re.compile(r"\bmake (test|check)(?![\w-])|(\b(ba)?sh |\./)[\w/-]*test[\w/-]*\.sh\b")


@dataclass(frozen=True)
class TestsDraft:
    note: str
    settings: dict[str, Any] = field(default_factory=dict)
    is_tried: bool = False  # otherwise the settings are only shown


def draft_tests(trials: Trials) -> TestsDraft:
    candidate, *others = trials.candidates()
    toolchain = candidate.spec.toolchains[0][0]
    tree = Tree.at(trials.repository, trials.tree)
    job = job_for(tree, toolchain, candidate.folder, SERVERS)
    if job is None and not candidate.path:
        job = _with_unknown_runner(tree)
    if others or not (job and job.command):
        found = "There are several suites" if others else "CI has no one test command to take over"
        return TestsDraft(f"{found}, so each review finds the tests by itself.")
    settings = _settings_of(job, candidate)
    if "javascript" in toolchain.languages:
        # A named command would give up a workspace's members, its builds and the choice of single files.
        return TestsDraft(f"From {job.source}, and not needed: each review finds the tests.", settings)
    try:
        if isinstance(trials.sandbox_config.sandbox, SandboxError):
            raise trials.sandbox_config.sandbox
        if (trial := trials.run(candidate, settings)) is None:
            raise SandboxError("there are no tests")
        trial, settings = trials.repaired(candidate, trial, settings)
    except (OutOfTime, SandboxError) as error:
        return TestsDraft(f"From {job.source}, and not tried: {error}.", settings)
    if trial.fault:
        return TestsDraft(
            f"From {job.source}. It does not work here as it stands: {trial.summary}.", settings
        )
    return TestsDraft(f"From {job.source}, and tried: {trial.summary}.", settings, is_tried=True)


def _with_unknown_runner(tree: Tree) -> CiJob | None:
    """Only its name suggests that it runs tests, so it is for the trial to tell."""
    for path in ci_files(tree):
        if found := _NAMED_LIKE_TESTS.search(as_text(tree.read(path) or b"")):
            return CiJob(path, command=found[0])
    return None


def _settings_of(job: CiJob, candidate: Candidate) -> dict[str, Any]:
    folders = (relpath(f"/{step.directory}", f"/{candidate.folder}") for step in job.steps)
    settings = {
        "command": job.command,
        "directory": candidate.folder,
        "services": job.services,
        "setup": [
            step.script if folder == "." else f"cd {shlex.quote(folder)} && {step.script}"
            for step, folder in zip(job.steps, folders, strict=True)
        ],
        "env": {
            name: value
            for name, value in job.variables.items()
            if not (_SECRET_NAME.search(name) or WORKSPACE in value or re.search(r"//[^/]*:[^/]*@", value))
        },
    }
    return {key: value for key, value in settings.items() if value}
