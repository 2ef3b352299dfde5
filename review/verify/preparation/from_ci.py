"""Following the project's CI where the policy names no command.

CI is read from the base, so that a change cannot weaken its own tests by editing a workflow.
"""

import posixpath
import re
from dataclasses import astuple, replace

from review.change.syntax import language_of
from review.toolchains.ci.choice import job_for
from review.toolchains.ci.containers import kinds_in
from review.toolchains.ci.job import WORKSPACE, CiJob, Installs
from review.toolchains.ci.workflows import ci_files
from review.toolchains.detection import Toolchain
from review.toolchains.project import Project, Tree
from review.verify.preparation.services import SERVERS

PLACEHOLDER = "placeholder-" * 5  # as long as a framework wants a key to be
_READ_BY_RUNNERS = re.compile(r"PYTEST|PYTHON|DJANGO_SETTINGS|NODE_|JEST|VITEST|MOCHA")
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
    caveats = []
    if any(head.entries.get(path) != base.entries.get(path) for path in {*ci_files(head), job.source}):
        edited = job_for(head, toolchain, project.directory, installed) or CiJob("")
        job = _with_safe_edits(job, edited, base, head)
        if (edited.command, edited.variables, edited.steps) != (job.command, job.variables, job.steps):
            caveats.append(f"as the base's {job.source} says, without this change's edits to CI")
    services = job.services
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


def _with_safe_edits(job: CiJob, edited: CiJob, base: Tree, head: Tree) -> CiJob:
    """What the change's own code may need, and which hides no failure that the code could not hide itself."""

    def is_read_in(tree: Tree, name: str) -> bool:
        return any(map(language_of, tree.files_matching(name, is_literal=True)))

    def is_own_and_new(name: str) -> bool:
        return not _READ_BY_RUNNERS.match(name) and is_read_in(head, name) and not is_read_in(base, name)

    named = {
        posixpath.normpath(posixpath.join(test.directory, spelling))
        for test in job.tests
        for word in test.arguments
        for spelling in (word, word.replace(".", "/"), word.replace(".", "/") + ".py")
    }
    names_what_is_gone = (named & (base.files | base.folders)) - head.files - head.folders
    lists = zip(astuple(job.installs), astuple(edited.installs), strict=True)
    return replace(
        job,
        command=None if names_what_is_gone else job.command,
        installs=Installs(*(list(dict.fromkeys(old + new)) for old, new in lists)),
        services=list(dict.fromkeys([*job.services, *edited.services])),
        secrets=[*job.secrets, *filter(is_own_and_new, edited.secrets)],
        variables={name: edited.variables[name] for name in filter(is_own_and_new, edited.variables)}
        | job.variables,
    )


def _placeholders(job: CiJob, tree: Tree) -> dict[str, str]:
    """For secrets that the code may insist on. One that a test looks up says whether that test can run."""
    return {
        name: PLACEHOLDER
        for name in job.secrets
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _NEEDS_A_REAL_VALUE.search(name)
        if not tree.files_matching(f"env.*{name}", "*test*.[pjt][ys]")
    }
