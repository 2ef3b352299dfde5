"""Python projects, tested with pytest, which also runs unittest's cases."""

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from importlib.metadata import distribution
from pathlib import Path, PurePosixPath

from review.change.git import split_paths
from review.change.skips import reason_from_content
from review.verify.toolchains.interpreters import Interpreter, inspect_interpreter
from review.verify.toolchains.programs import find_program, programs_in
from review.verify.toolchains.project import Project, Recipe

_LOCAL_ENVIRONMENTS = (".venv", "venv", "env", ".env")
_PYTEST_AND_ITS_NEEDS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_OWN_PACKAGES = ("bot", "review", "training")
_BUILD_PRODUCTS = ("*.so", "*version*.py", "*_pb2*.py")


def plan(project: Project) -> Recipe:
    recipe = Recipe(command=_test_command(project))
    _use(recipe, project, next(_existing_interpreters(project, recipe)))
    recipe.generated |= _generated_files(project)
    return recipe


def _test_command(project: Project) -> str | None:
    names = {PurePosixPath(file).name for file in project.files}
    if any(fnmatch(name, "test_*.py") or fnmatch(name, "*_test.py") for name in names):
        return "python -m pytest"
    if any(re.search(r"^\[.*pytest", project.text(name), re.M) for name in _PYTEST_SETTINGS):
        return "python -m pytest"
    if any(fnmatch(name, "test*.py") for name in names):
        return "python -m pytest -o 'python_files=test*.py'"  # unittest's own pattern
    return None


_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")


def _existing_interpreters(project: Project, recipe: Recipe) -> Iterator[Interpreter]:
    """The one that the command names, the project's own, the one on PATH, and last of all Cupper's."""
    local = project.tree.local
    programs = [
        Path(word).with_name("python3")
        for word in programs_in(project.command or "")
        if Path(word).is_absolute()
        and Path(word).name.startswith(("python", "pytest"))
        and not (local and Path(word).parent.resolve().is_relative_to(local.root))
    ]
    for path in dict.fromkeys(path for name in _LOCAL_ENVIRONMENTS for path in (project.path(name), name)):
        folder = project.tree.borrowable(path)
        if folder and (folder / "pyvenv.cfg").is_file():
            recipe.borrowed[path] = folder
            programs.append(folder / "bin" / "python")
    if active := os.environ.get("VIRTUAL_ENV"):
        programs += (
            [] if local and Path(active).is_relative_to(local.root) else [Path(active, "bin", "python")]
        )
    programs += filter(None, [find_program(project, "python3"), Path(sys.executable)])
    return filter(None, map(inspect_interpreter, programs))


def _use(recipe: Recipe, project: Project, interpreter: Interpreter) -> None:
    tools = project.places.tools
    recipe.readable += interpreter.folders
    recipe.programs += [tools / "bin", interpreter.executable.parent]
    recipe.hidden += [
        site / name for site in interpreter.sites for name in _OWN_PACKAGES if _is_own(site / name)
    ]
    python = shlex.quote(str(interpreter.executable))
    for name, arguments in {"python": "", "python3": "", "pytest": " -m pytest"}.items():
        recipe.tools[f"bin/{name}"] = os.fsencode(f'#!/bin/sh\nexec {python}{arguments} "$@"\n')
    import_path = _source_roots(project, interpreter)
    if "pytest" not in interpreter.packages and interpreter.version >= (3, 11):
        _lend_pytest(recipe, interpreter)
        import_path.append(tools / "lent")
    recipe.variables |= {
        "PYTHONPATH": os.pathsep.join(map(str, import_path)),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local"),
        "PYTHONHASHSEED": "0",  # test ids that come from a set must be the same in every run
    }


def _is_own(package: Path) -> bool:
    return package.is_dir() and package.parent.samefile(Path(__file__).parents[3])


def _source_roots(project: Project, interpreter: Interpreter) -> list[Path]:
    """These go first on the import path, so that the tested copy wins over any installed one."""
    roots = []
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
    # A package's own folder is no root: a module of its called `types` would hide the standard one.
    return list(dict.fromkeys(roots if project.has("__init__.py") else [*roots, project.root]))


def _lend_pytest(recipe: Recipe, interpreter: Interpreter) -> None:
    for name in _PYTEST_AND_ITS_NEEDS:
        if name not in interpreter.packages:
            package = distribution(name)
            for entry in {file.parts[0] for file in package.files or []} - {"..", "__pycache__"}:
                recipe.tool_links[f"lent/{entry}"] = Path(str(package.locate_file(entry)))
    recipe.readable += recipe.tool_links.values()


def _generated_files(project: Project) -> dict[str, bytes]:
    """Ignored files that a build left among the sources. Other ignored files may hold secrets."""
    local = project.tree.local
    if local is None:
        return {}
    ignored = split_paths(
        local.git("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    )
    generated = {}
    for path in ignored:
        file = local.root / path
        if file.suffix in (".py", ".so") and file.is_file() and not file.is_symlink():
            content = file.read_bytes()
            is_product = any(fnmatch(file.name, pattern) for pattern in _BUILD_PRODUCTS)
            if path not in project.tree.files and (is_product or reason_from_content(content) == "generated"):
                generated[path] = content
    return generated
