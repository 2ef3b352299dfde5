"""Building a Python environment with uv, for a project that has none to borrow."""

import os
import re
import shlex
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from uv import find_uv_bin

from review.toolchains.cutoff import cutoff_caveat, dated_or_latest
from review.toolchains.interpreters import Interpreter
from review.toolchains.project import Project, dig
from review.toolchains.python_indexes import index_script
from review.toolchains.python_requirements import Needs
from review.toolchains.recipe import Install, Step, SuiteRecipe, in_directory
from review.toolchains.uv_workspace import locked_folders, uv_lock_root

_MANIFESTS = (
    "pyproject.toml",
    "uv.lock",
    "uv.toml",
    "*requirements*.txt",
    "*requirements*.in",
    "constraints*.txt",
    "**/requirements/*.txt",
)
WITH_PKG_RESOURCES = "setuptools<81"
_EDITABLE_GIT = r"^ *(-e|--editable)[ =]*git\+"
_NATIVE = r"ext.modules|rust.extensions|cffi.modules|maturin|mesonpy|scikit.build"
_NATIVE_OR_GENERATED = rf"{_NATIVE}|setuptools.scm|hatch-vcs|version.file|entry.points|scripts\]"
# Jobs cannot keep bytecode. Starting pytest compiles what it uses, and not Pygments' hundreds of lexers.
_ADD_PYTEST = """\
if ! {python} -Ic 'import pytest' 2>/dev/null; then
    {install}
    {python} -Im pytest -c /dev/null --noconftest --help >/dev/null 2>&1 || true
fi
"""


def needs_build(project: Project) -> bool:
    """Whether the sources are not enough: a file is generated, or the package asks for its own metadata."""
    return is_package(project) and bool(
        re.search(_NATIVE_OR_GENERATED, _manifest_text(project))
        or project.tree.files_matching(
            r"importlib[._ ](import )?metadata|pkg_resources", project.path("*.py")
        )
    )


def has_extensions(project: Project) -> bool:
    return is_package(project) and bool(re.search(_NATIVE, _manifest_text(project)))


def is_package(project: Project) -> bool:
    manifest = project.table("pyproject.toml")
    if (
        dig(manifest, "tool", "uv", "package") is False
        or dig(manifest, "tool", "poetry", "package-mode") is False
    ):
        return False
    return project.has("setup.py") or "build-system" in manifest or "project" in manifest


def uv_command(recipe: SuiteRecipe) -> str:
    program = Path(find_uv_bin())
    recipe.readable.append(program)
    recipe.variables |= {"UV_NO_CACHE": "1", "UV_PYTHON_DOWNLOADS": "never", "UV_NO_PROGRESS": "1"}
    return shlex.quote(str(program))


def new_environment(recipe: SuiteRecipe, interpreter: Interpreter, name: str, cutoff: datetime | None) -> str:
    """A script that makes it, after which `install` installs into it."""
    uv, folder = uv_command(recipe), f'"$CUPPER_TOOLS/{name}"'
    python = shlex.quote(str(interpreter.executable))
    install = _as_of(cutoff, interpreter, f'{uv} pip install -q --compile-bytecode --python {folder} "$@"')
    return (
        f"set -e\n{uv} venv -q --no-project --relocatable --python {python} {folder}\n"
        f"install() {{ {install}; }}\n"
    )


def plan_install(recipe: SuiteRecipe, project: Project, interpreter: Interpreter, needs: Needs) -> None:
    uv = uv_command(recipe)
    lock_root = uv_lock_root(project)
    is_locked = lock_root or project.has("poetry.lock", "Pipfile.lock")
    has_own_cutoff = dig(project.table("pyproject.toml"), "tool", "uv", "exclude-newer")
    cutoff = None if is_locked or has_own_cutoff else project.cutoff
    recipe.caveats += [cutoff_caveat(_usable_cutoff(cutoff, interpreter))] if cutoff else []
    indexes = index_script(lock_root or project, [] if lock_root else needs.files)
    script = indexes + new_environment(recipe, interpreter, "python", cutoff)
    environment = project.places.tools / "python"
    recipe.programs += [environment / "bin", project.places.tools / "bin"]
    recipe.variables |= {"VIRTUAL_ENV": str(environment), "UV_PROJECT_ENVIRONMENT": str(environment)}
    recipe.tools["bin/uv"] = os.fsencode(f'#!/bin/sh\nexec {uv} "$@"\n')
    manifests = (lock_root or project).contents(*_MANIFESTS)
    local_paths = needs.local_paths
    if lock_root:
        # Exported rather than synced, as the lock's own URLs would pass the operator's mirror by.
        options = [f"--extra={name}" for name in needs.extras] + [f"--group={name}" for name in needs.groups]
        options += ["--frozen", "--no-emit-local", f"--python={interpreter.executable}"]
        if lock_root.directory != project.directory and not (needs.extras or needs.groups):
            options.append("--all-packages")  # the test tools are then among the root's groups
        script += f"{uv} export -q {shlex.join(options)} -o .locked.txt\n"
        script += "install --no-deps --no-config -r .locked.txt\nrm .locked.txt\n"
        local_paths = [
            path for path in locked_folders(lock_root, project, ("editable", "directory")) if path != "."
        ]
    elif needs.requirements or needs.files:
        script += (
            f"printf '%s\\n' {shlex.join(needs.constraints) or chr(39) * 2} >\"$CUPPER_TOOLS/pins.txt\"\n"
        )
        script += _without_editable_git(project)
        files = [argument for file in needs.files for argument in ("-r", file)]
        script += f'install -c "$CUPPER_TOOLS/pins.txt" {shlex.join([*files, "--", *needs.requirements])}\n'
    python = '"$CUPPER_TOOLS/python/bin/python"'
    add_pytest = _as_of(cutoff, interpreter, f"{uv} pip install -q --python {python} pytest")
    script += _ADD_PYTEST.format(install=add_pytest, python=python)
    if project.cutoff and interpreter.version < (3, 12):
        # Such a Python's environments came with it, so packages of the time use it without saying so.
        script += f"{python} -Ic 'import setuptools' 2>/dev/null || install '{WITH_PKG_RESOURCES}' || true\n"
    script += "install pip\n" if project.settings.setup else ""
    script = in_directory(project.directory, script)
    recipe.installs.append(
        Install("install the Python dependencies", script, manifests, str(interpreter.version))
    )

    install = f'{uv} pip install -q --python "$CUPPER_TOOLS/python"'
    extras = ",".join(needs.extras or (["test", "tests", "testing"] if needs.is_dynamic else []))
    targets = [f"--editable {shlex.quote(path)}" for path in local_paths]
    if needs.is_dynamic or needs_build(project):
        targets.append(f"--editable {shlex.quote(f'.[{extras}]' if extras else '.')}")
    if targets:
        follows_dependencies = needs.is_dynamic or (local_paths and not lock_root)
        script = f"{install} {'' if follows_dependencies else '--no-deps'} {' '.join(targets)}"
        script = indexes + _as_of(cutoff, interpreter, script)
        step = Step("build the project", in_directory(project.directory, script), True, not needs.is_dynamic)
        recipe.steps.append(replace(step, is_editable_install=not has_extensions(project)))


def build_in_place(recipe: SuiteRecipe, project: Project, interpreter: Interpreter) -> Step:
    """For a borrowed environment, which stays as it is: an editable build leaves its modules in the tree."""
    python = shlex.quote(str(interpreter.executable))
    build = f'{uv_command(recipe)} pip install -q --python {python} --target "$TMPDIR/built" --no-deps -e .'
    # Without an index, the environment's own build tools may do.
    script = f"{build} --no-build-isolation >/dev/null 2>&1 || {build}"
    return Step("build the project", in_directory(project.directory, script), is_online=True)


def _without_editable_git(project: Project) -> str:
    """uv refuses pip's `-e git+URL`. This drops the `-e` until the script ends."""
    paths = [
        shlex.quote(str(PurePosixPath(path).relative_to(project.directory)))
        for path, content in project.contents(*_MANIFESTS).items()
        if re.search(_EDITABLE_GIT.encode(), content, re.MULTILINE)
    ]
    restore = shlex.quote("; ".join(f"mv ./{path}.original ./{path}" for path in paths))
    edits = "".join(f"sed -i.original -E 's/{_EDITABLE_GIT}/git+/' ./{path}\n" for path in paths)
    return f"trap {restore} EXIT\n{edits}" if paths else ""


def _as_of(cutoff: datetime | None, interpreter: Interpreter, command: str) -> str:
    if cutoff is None:
        return command
    return dated_or_latest(f"UV_EXCLUDE_NEWER={_usable_cutoff(cutoff, interpreter).isoformat()}", command)


def _usable_cutoff(cutoff: datetime, interpreter: Interpreter) -> datetime:
    """Packages from before an interpreter's time have no wheels for it, and often do not run on it.

    Python 3.11 came out in October 2022, as one does each October, and projects catch up by the new year.
    """
    caught_up = datetime(2012 + interpreter.version[1], 1, 1, tzinfo=UTC)
    return max(cutoff, caught_up)


def _manifest_text(project: Project) -> str:
    return project.text("pyproject.toml") + project.text("setup.py") + project.text("setup.cfg")
