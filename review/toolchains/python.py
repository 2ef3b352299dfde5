"""Python projects, tested with pytest, unittest or Django's runner."""

import os
import shlex
from contextlib import suppress
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from review.runners.unittest import UnittestRunner
from review.toolchains.interpreters import Interpreter
from review.toolchains.project import Project
from review.toolchains.python_choice import (
    OLDEST_FOR_LENT_PYTEST,
    declared_interpreter,
    is_ready,
    own_environment,
)
from review.toolchains.python_command import detect_command, django_variables
from review.toolchains.python_failures import plan_diagnosis
from review.toolchains.python_install import plan_install
from review.toolchains.python_prebuilt import installed_projects, plan_prebuilt
from review.toolchains.python_requirements import read_needs
from review.toolchains.python_tools import plan_tools
from review.toolchains.recipe import Step, SuiteRecipe, in_directory

_PYTEST_AND_ITS_NEEDS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_OWN_PACKAGES = ("bot", "review", "training")
_FILES_WORTH_COMPILING = 10
# Jobs cannot keep bytecode. Test modules are left out, as pytest compiles them in its own way.
_COMPILE = (
    "git ls-files -z '*.py' ':!:*test_*.py' ':!:*_test.py'"
    " | xargs -0r -n 200 -P 4 {python} -IS -m compileall -qq --invalidation-mode checked-hash"
)


def plan(recipe: SuiteRecipe, project: Project) -> None:
    recipe.command, recipe.runner = detect_command(project), UnittestRunner()
    if project.ci and project.ci.command and project.ci.command.removesuffix(" .") != recipe.command:
        recipe.command, recipe.fallback_command = project.ci.command, recipe.command or ""
        # `-n auto` means four on CI's machines, and the sandbox's memory is sized like theirs.
        workers = min(len(os.sched_getaffinity(0)), 4)
        recipe.settings_variables["PYTEST_XDIST_AUTO_NUM_WORKERS"] = str(workers)
    if not (recipe.command or project.settings.command):
        return
    own = own_environment(recipe, project)
    interpreter = own or declared_interpreter(recipe, project)
    needs = None if own or not project.settings.install else read_needs(project)
    recipe.readable += interpreter.folders
    if needs is None or is_ready(interpreter, project, needs):
        _borrow(recipe, project, interpreter)
        plan_prebuilt(recipe, project, interpreter)
        plan_tools(recipe, project, interpreter, is_borrowed=True)
    else:
        plan_install(recipe, project, interpreter, needs)
        plan_diagnosis(recipe, project, interpreter)
        plan_tools(recipe, project, interpreter, is_borrowed=False)
    recipe.variables["UV_NO_SYNC"] = "1"  # `uv run` must not reach for the network
    import_path = [
        *_source_roots(project, interpreter),
        *([project.places.tools / "lent"] if recipe.tool_links else []),
    ]
    recipe.variables["PYTHONPATH"] = os.pathsep.join(map(str, import_path))
    recipe.variables["PYTHONHASHSEED"] = "0"  # test ids that come from a set must be the same in every run
    recipe.variables |= django_variables(project)
    if sum(file.endswith(".py") for file in project.files) > _FILES_WORTH_COMPILING:
        script = _COMPILE.format(python=shlex.quote(str(interpreter.executable)))
        recipe.steps.append(
            Step("", in_directory(project.directory, script), is_optional=True, uses_installed=False)
        )


def _borrow(recipe: SuiteRecipe, project: Project, interpreter: Interpreter) -> None:
    recipe.programs += [project.places.tools / "bin", interpreter.executable.parent]
    recipe.hidden += [
        site / name for site in interpreter.sites for name in _OWN_PACKAGES if _is_own(site / name)
    ]
    python = shlex.quote(str(interpreter.executable))
    for name, arguments in {"python": "", "python3": "", "pytest": " -m pytest"}.items():
        recipe.tools[f"bin/{name}"] = os.fsencode(f'#!/bin/sh\nexec {python}{arguments} "$@"\n')
    if "pytest" not in interpreter.packages and interpreter.version >= OLDEST_FOR_LENT_PYTEST:
        _lend_pytest(recipe, interpreter)
    recipe.variables["PYTHONUSERBASE"] = os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local")


def _is_own(package: Path) -> bool:
    return package.is_dir() and package.parent.samefile(Path(__file__).parents[3])


def _source_roots(project: Project, interpreter: Interpreter) -> list[Path]:
    """These go first on the import path, so that the tested copy wins over any installed one."""
    roots, others = [], []
    if any(file.startswith("src/") for file in project.files) and not project.has("src/__init__.py"):
        roots.append(project.root / "src")
    if local := project.tree.local:
        for listing in (path for site in interpreter.sites for path in site.glob("*.pth")):
            with suppress(OSError, UnicodeError):
                folders = [Path(line) for line in listing.read_text().splitlines()]
                roots += [
                    project.places.tree / f.relative_to(local.root)
                    for f in folders
                    if f.is_relative_to(local.root)
                ]
        # One that was installed as a copy would not show an edit.
        for other in installed_projects(project, interpreter):
            if not (other.has("__init__.py") or interpreter.extensions_from(local.root / other.directory)):
                others.append(other.root / "src" if other.path("src") in project.tree.folders else other.root)
    # A package's own folder is no root: a module of its called `types` would hide the standard one.
    return list(dict.fromkeys([*roots, *([] if project.has("__init__.py") else [project.root]), *others]))


def _lend_pytest(recipe: SuiteRecipe, interpreter: Interpreter) -> None:
    for name in _PYTEST_AND_ITS_NEEDS:
        if name not in interpreter.packages:
            recipe.tool_links |= {f"lent/{path.name}": path for path in _top_level_of(name)}
    recipe.readable += recipe.tool_links.values()


@cache
def _top_level_of(name: str) -> list[Path]:
    package = distribution(name)
    entries = {file.parts[0] for file in package.files or []} - {"..", "__pycache__"}
    return [Path(str(package.locate_file(entry))) for entry in sorted(entries)]
