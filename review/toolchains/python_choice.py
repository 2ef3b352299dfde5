"""Which interpreter a Python project's tests get, and whether it can be used as it is."""

import os
import re
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from review.toolchains.interpreters import Interpreter, inspect_interpreter, installed_interpreters
from review.toolchains.programs import programs_in, search_path
from review.toolchains.project import Project, SetupError, dig
from review.toolchains.python_install import needs_build
from review.toolchains.python_requirements import Needs, parsed, poetry_range
from review.toolchains.recipe import SuiteRecipe
from review.toolchains.uv_workspace import uv_lock_root

OLDEST_FOR_LENT_PYTEST = (3, 11)
_LOCAL_ENVIRONMENTS = (".venv", "venv", "env", ".env")


def own_environment(recipe: SuiteRecipe, project: Project) -> Interpreter | None:
    """The one that the command names, or the one in the user's clone. Either is used as it is."""
    programs = [
        Path(word) if Path(word).name.startswith("python") else Path(word).with_name("python3")
        for word in programs_in(project.settings.command or "")
        if Path(word).is_absolute() and Path(word).name.startswith(("python", "pytest"))
        if not project.tree.holds(Path(word))
    ]
    for path in dict.fromkeys(path for name in _LOCAL_ENVIRONMENTS for path in (project.path(name), name)):
        folder = project.tree.borrowable(path)
        if folder and (folder / "pyvenv.cfg").is_file():
            recipe.borrowed[path] = folder
            programs.append(folder / "bin" / "python")
    return next(filter(None, map(inspect_interpreter, programs)), None)


def declared_interpreter(recipe: SuiteRecipe, project: Project) -> Interpreter:
    manifest = project.table("pyproject.toml")
    poetry = poetry_range(dig(manifest, "tool", "poetry", "dependencies", "python") or "*")
    legacy = re.search(
        r"python_requires\s*=\s*['\"]?([<>=!~][^'\"\n]+)",
        project.text("setup.cfg") + project.text("setup.py"),
    )
    required = dig(manifest, "project", "requires-python") or poetry or (legacy[1] if legacy else "")
    pinned = re.match(r"3\.\d+", project.text(".python-version"))
    active = Path(os.environ.get("VIRTUAL_ENV") or "/none", "bin")
    path = search_path(project) if project.tree.holds(active) else f"{active}:{search_path(project)}"

    def first(versions: str) -> Interpreter | None:
        try:
            return next(
                (each for each in installed_interpreters(path) if each.number in SpecifierSet(versions)), None
            )
        except InvalidSpecifier as error:
            raise SetupError(f"the project's Python version cannot be read: {error}") from error

    if pinned and (interpreter := first(f"=={pinned[0]}.*")):
        return interpreter
    if (interpreter := first(required)) is None:
        raise SetupError(f"the project needs Python {required}, which is not installed on this host")
    if pinned:
        recipe.caveats.append(f"on Python {interpreter.number}, as the pinned {pinned[0]} is not installed")
    return interpreter


def is_ready(interpreter: Interpreter, project: Project, needs: Needs) -> bool:
    """Whether it has all that the project asks for, as a workflow's has after its own install step."""
    if "pytest" not in interpreter.packages and interpreter.version < OLDEST_FOR_LENT_PYTEST:
        return False
    if project.tree.local and interpreter.has_installed(project.tree.local.root / project.directory):
        return "pytest" in interpreter.packages
    lines = [line.strip() for file in needs.files for line in project.text(file).splitlines()]
    is_member = not project.has("uv.lock") and uv_lock_root(project)  # its root may list the test tools
    is_locked = is_member or (project.has("uv.lock", "poetry.lock") and needs.requirements)
    names_files_or_urls = needs.local_paths or any(re.match(r"-[er]|[./]|\w+\+\w+:", line) for line in lines)
    runs_pip = any(re.search(r"\b(pip|uv|poetry)\b", command) for command in project.settings.setup)
    if is_locked or names_files_or_urls or runs_pip or needs.is_dynamic or needs_build(project):
        return False
    return all(_satisfies(interpreter, requirement) for requirement in parsed([*needs.requirements, *lines]))


def _satisfies(interpreter: Interpreter, requirement: Requirement) -> bool:
    markers = {
        "python_full_version": interpreter.number,
        "python_version": interpreter.number.rpartition(".")[0],
    }
    if requirement.marker and not requirement.marker.evaluate(markers):
        return True
    installed = ({"pytest": version("pytest")} | interpreter.packages).get(
        canonicalize_name(requirement.name)
    )
    is_plain = not requirement.url and not requirement.extras
    return is_plain and installed is not None and requirement.specifier.contains(installed, prereleases=True)
