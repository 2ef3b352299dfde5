"""Following the project's CI where the policy names no command.

CI is read from the base, so that a change cannot weaken its own tests by editing a workflow.
"""

import re
from dataclasses import replace

from review.toolchains.ci.choice import job_for
from review.toolchains.ci.containers import kinds_in
from review.toolchains.ci.job import WORKSPACE, CiJob
from review.toolchains.ci.workflows import ci_files
from review.toolchains.detection import Toolchain
from review.toolchains.project import Project, Tree
from review.verify.preparation.services import SERVERS

PLACEHOLDER = "placeholder-" * 5  # as long as a framework wants a key to be
_NEEDS_A_REAL_VALUE = re.compile(r"UR[LI]|DSN|HOST|SERVER|PORT|ENDPOINT|^(GITHUB|GH|NPM|NODE_AUTH)_")


def following_ci(project: Project, toolchain: Toolchain) -> tuple[Project, list[str]]:
    """The project with CI's job, variables and services, and in what its tests will differ from CI's."""
    settings, head = project.settings, project.tree
    installed = [name for name, server in SERVERS.items() if server.find(project)]
    base = head.base
    job = job_for(base, toolchain, project.directory, installed) if settings.ci else None
    if job is None:
        return project, []
    if settings.command:
        return replace(project, ci=CiJob(job.source, versions=job.versions, installs=job.installs)), []
    caveats, services = [], job.services
    if any(head.entries.get(path) != base.entries.get(path) for path in {*ci_files(head), job.source}):
        edited = job_for(head, toolchain, project.directory, installed) or CiJob("")
        services = list(dict.fromkeys([*services, *edited.services]))  # one more can hide no failure
        if (edited.command, edited.variables, edited.steps) != (job.command, job.variables, job.steps):
            caveats.append(f"as the base's {job.source} says, without this change's edits to CI")
    if not all(isinstance(each, str) for each in settings.services):
        services = []  # the policy's own may be on the same ports
    absent = {name for name in services if name not in installed}
    caveats += [f"without a service that CI has, as {SERVERS[name].absence}" for name in sorted(absent)]
    caveats += [f"without CI's service {image}" for image in job.other_services]

    # Where nothing needs a service, the variables of a compiled language's job are mostly compiler flags.
    takes_variables = services or not {"python", "javascript"}.isdisjoint(toolchain.languages.split())
    variables = {
        name: value.replace(WORKSPACE, str(project.places.tree))
        for name, value in (_placeholders(job, base) | job.variables).items()
        if takes_variables and absent.isdisjoint(kinds_in(value))
    }
    if services and not absent:  # settings often pick their database by these
        variables = {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_WORKFLOW": "CI"} | variables
    added = [name for name in services if name not in absent and name not in settings.services]
    merged = {"env": variables | settings.env, "services": [*settings.services, *added]}
    job = replace(job, services=added, steps=job.steps if takes_variables else [])
    return replace(project, ci=job, settings=settings.model_copy(update=merged)), caveats


def _placeholders(job: CiJob, tree: Tree) -> dict[str, str]:
    """For secrets that the code may insist on. One that a test looks up says whether that test can run."""
    return {
        name: PLACEHOLDER
        for name in job.secrets
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _NEEDS_A_REAL_VALUE.search(name)
        if not tree.files_matching(f"env.*{name}", "*test*.[pjt][ys]")
    }
