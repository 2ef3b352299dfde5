"""The steps before the tests in CI that a JavaScript project's tests need."""

import re
from collections.abc import Iterator

from review.toolchains.node_packages import Package
from review.toolchains.project import Project
from review.toolchains.recipe import Step, in_directory

_PACKAGE_COMMAND = r"(?=(npm|pnpm|yarn|bun|turbo|nx|tsc|prisma|nux[it]|svelte-kit|astro|next)\b)[^$`]*"
_GENERATES = re.compile(rf"{_PACKAGE_COMMAND}\b(generate|codegen|typegen|prepare|sync)\b[^$`]*")
_BUILDS = re.compile(rf"{_PACKAGE_COMMAND}\b(build|compile|tsc)\b(?!.*--noEmit)[^$`]*")
_OUTPUT_FOLDERS = ("dist", "build", "out", "lib", ".next", ".output")


def steps_from_ci(project: Project, package: Package, has_builds: bool) -> Iterator[Step]:
    """Code generators, and a build whose output a test names. CI's other builds are only checks."""
    for command in project.ci.left_out if project.ci else ():
        is_build = _BUILDS.fullmatch(command.script) and not (has_builds or package.members)
        if _GENERATES.fullmatch(command.script) or (is_build and _tests_name_output(package)):
            script = in_directory(command.directory, command.script)
            yield Step(f"run CI's `{command.script}`", script, is_online=True, is_optional=True)


def _tests_name_output(package: Package) -> bool:
    absent = [re.escape(name) for name in _OUTPUT_FOLDERS if package.path(name) not in package.tree.folders]
    pattern = f"""['"`](\\.\\.?/)*({"|".join(absent)})['"`/]"""
    files = package.tree.files_matching(pattern, package.path("*.*[jt]s")) if absent else []
    return any(re.search(r"\.(test|spec)\.|(^|/)(tests?|__tests__)/", file) for file in files)
