"""Which of CI's jobs tests a given project."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from review.toolchains.ci.containers import kinds_in
from review.toolchains.ci.job import WORKSPACE, CiJob, Installs, TestCommand
from review.toolchains.ci.workflows import ci_files, jobs_in
from review.toolchains.detection import Toolchain, folder_of
from review.toolchains.project import Tree

# These set up CI's machine, terminal and installers, for which Cupper has its own settings.
_NOT_FOR_TESTS = re.compile(
    r"(?i)PATH|HOME|TMPDIR|TERM|VIRTUAL_ENV|PYTEST_PLUGINS|PYTHONHASHSEED|\w*(COLORS?|_PROXY)"
    r"|(UV|PIP|POETRY|NPM_CONFIG|YARN|GITHUB|CUPPER|LD)_\w+"
)


def job_for(tree: Tree, toolchain: Toolchain, directory: str, installed: Collection[str]) -> CiJob | None:
    """Of those that test the project, the one that asks least of this host. `installed` are its services."""
    jobs = [job for path in ci_files(tree) for rows in jobs_in(tree, path) for job in _trimmed(rows)]
    jobs = [own for job in jobs if (own := _for_project(job, tree, toolchain, directory))]
    jobs = [job for job in jobs if job.is_gate] or jobs
    if not jobs:
        return None
    # Where jobs share the tests out, one job's command would leave the others' tests unrun.
    selections = {_selection(job) for job in jobs if job.command}
    widest = [job for job in jobs if job.command and all(_selection(job) <= each for each in selections)]
    if any(not job.command for job in jobs):
        widest = [job for job in widest if not _narrows(job)]

    def demands(job: CiJob) -> tuple[int, ...]:
        lacking = len(job.other_services) + sum(name not in installed for name in job.services)
        return lacking, len(job.services), len(job.left_out), len(job.secrets)

    best = min(widest or jobs, key=demands)
    alike = [job for job in jobs if _needs(job) == _needs(best)]
    versions = {
        language: tuple(dict.fromkeys(each for job in alike for each in job.versions.get(language, ())))
        for language in best.versions
    }
    return replace(best, versions=versions, command=best.command if widest else None)


def _needs(job: CiJob) -> object:
    """Rows that pin a package may each need an interpreter of their own."""
    return job.command, job.services, [each for each in job.installs.requirements if "=" in each]


def _trimmed(rows: Sequence[CiJob]) -> Iterator[CiJob]:
    """A job's services start for all of its rows, of which only some may point the tests to each."""
    named = [set(kinds_in(" ".join(" ".join(test.variables.values()) for test in row.tests))) for row in rows]
    for row, own in zip(rows, named, strict=True):
        unused = set().union(*named) - own
        variables = {name: value for name, value in row.variables.items() if not unused & {*kinds_in(name)}}
        yield replace(
            row, services=[each for each in row.services if each not in unused], variables=variables
        )


def _for_project(job: CiJob, tree: Tree, toolchain: Toolchain, directory: str) -> CiJob | None:
    def is_inside(test: TestCommand) -> bool:
        name = "any.py" if test.language == "python" else "any"
        return folder_of(tree, posixpath.join(test.directory, name), toolchain) == directory

    # A runner that is started twice alike differs in what was installed or set in between.
    distinct = {(test.script, test.directory): test for test in reversed(job.tests)}.values()
    in_language = [
        test
        for test in job.tests
        if test in distinct and test.language in toolchain.languages.split()
        if not test.directory or test.directory in tree.folders
    ]
    tests = [test for test in in_language if is_inside(test)]
    # From further up it tests other projects too, so only its environment is of use.
    above = [
        test for test in in_language if f"/{directory}".startswith(f"/{test.directory}/".replace("//", "/"))
    ]
    if not (tests or above):
        return None
    variables = _usable(job.variables | (tests or above)[0].variables)
    is_known = tests and all(test.script for test in tests)
    lines = dict.fromkeys(_line(test, directory, variables) for test in tests)
    command = " && ".join(
        f"({line})" if len(lines) > 1 and line.startswith("cd ") else line for line in lines
    )
    steps = [
        replace(step, variables=dict(sorted(_usable(step.variables).items() - variables.items())))
        for step in job.steps
    ]
    job = replace(job, tests=tests, steps=steps, variables=variables)
    return replace(job, command=command) if is_known else replace(job, installs=Installs())


def _usable(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and not _NOT_FOR_TESTS.fullmatch(name)
        if not re.search(r"\$[\w({]|[`\0]", value.replace(WORKSPACE, ""))
    }


def _line(test: TestCommand, directory: str, common: Mapping[str, str]) -> str:
    own = sorted(_usable(test.variables).items() - common.items())
    line = " ".join([*(f"{name}={shlex.quote(value)}" for name, value in own), test.script])
    folder = posixpath.relpath(f"/{test.directory}", f"/{directory}")
    return line if folder == "." else f"cd {shlex.quote(folder)} && {line}"


def _selection(job: CiJob) -> frozenset[str]:
    """The fewer its arguments, the more tests a runner runs."""
    return frozenset(word for test in job.tests for word in (*test.arguments, f"{test.directory}/")) - {"run"}


def _narrows(job: CiJob) -> bool:
    return any(not word.startswith("-") and word != "." for test in job.tests for word in test.arguments)
