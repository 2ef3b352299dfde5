"""Python projects, tested with pytest, which also runs unittest's cases."""

import os
import re
import shlex
from contextlib import suppress
from fnmatch import fnmatch
from importlib.metadata import distribution, version
from pathlib import Path, PurePosixPath

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from review.change.git import split_paths
from review.change.skips import reason_from_content
from review.verify.runners.pytest import PytestRunner
from review.verify.toolchains.interpreters import Interpreter, inspect_interpreter, installed_interpreters
from review.verify.toolchains.programs import programs_in, search_path
from review.verify.toolchains.project import Project, SetupError, dig
from review.verify.toolchains.python_install import needs_build, plan_install
from review.verify.toolchains.python_requirements import Needs, parsed, poetry_range, read_needs
from review.verify.toolchains.python_tools import plan_tools
from review.verify.toolchains.recipe import Recipe, Step, in_directory

_LOCAL_ENVIRONMENTS = (".venv", "venv", "env", ".env")
_PYTEST_AND_ITS_NEEDS = ("pytest", "pluggy", "iniconfig", "packaging", "pygments")
_OWN_PACKAGES = ("bot", "review", "training")
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_OLDEST_FOR_LENT_PYTEST = (3, 11)
_FILES_WORTH_COMPILING = 10
_BUILD_PRODUCTS = ("*.so", "*version*.py", "*_pb2*.py")


def plan(recipe: Recipe, project: Project) -> None:
    recipe.command, recipe.runner = _test_command(project), PytestRunner()
    if not (recipe.command or project.settings.command):
        return
    own = _own_environment(recipe, project)
    interpreter = own or _declared_interpreter(recipe, project)
    needs = None if own or not project.settings.install else read_needs(project)
    recipe.readable += interpreter.folders
    if needs is None or _is_ready(interpreter, project, needs):
        _borrow(recipe, project, interpreter)
        recipe.generated |= _generated_files(project)
        plan_tools(recipe, project, interpreter, is_borrowed=True)
    else:
        plan_install(recipe, project, interpreter, needs)
        recipe.programs.append(project.places.tools / "python" / "bin")
        recipe.variables["VIRTUAL_ENV"] = str(project.places.tools / "python")
        plan_tools(recipe, project, interpreter, is_borrowed=False)
    import_path = [
        *_source_roots(project, interpreter),
        *([project.places.tools / "lent"] if recipe.tool_links else []),
    ]
    recipe.variables["PYTHONPATH"] = os.pathsep.join(map(str, import_path))
    recipe.variables["PYTHONHASHSEED"] = "0"  # test ids that come from a set must be the same in every run
    if recipe.command and sum(file.endswith(".py") for file in project.files) > _FILES_WORTH_COMPILING:
        compile_once = in_directory(
            project.directory, f"{recipe.command} --collect-only -q -p no:cacheprovider"
        )
        recipe.steps.append(Step("", compile_once, is_optional=True))


def _test_command(project: Project) -> str | None:
    names = {PurePosixPath(file).name for file in project.files}
    if any(fnmatch(name, "test_*.py") or fnmatch(name, "*_test.py") for name in names):
        return "python -m pytest"
    if any(re.search(r"^\[.*pytest", project.text(name), re.M) for name in _PYTEST_SETTINGS):
        return "python -m pytest"
    if any(fnmatch(name, "test*.py") for name in names):
        return "python -m pytest -o 'python_files=test*.py'"  # unittest's own pattern
    return None


def _own_environment(recipe: Recipe, project: Project) -> Interpreter | None:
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


def _declared_interpreter(recipe: Recipe, project: Project) -> Interpreter:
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


def _is_ready(interpreter: Interpreter, project: Project, needs: Needs) -> bool:
    """Whether it has all that the project asks for, as a workflow's has after its own install step."""
    if "pytest" not in interpreter.packages and interpreter.version < _OLDEST_FOR_LENT_PYTEST:
        return False
    lines = [line.strip() for file in needs.files for line in project.text(file).splitlines()]
    if project.tree.local and interpreter.has_installed(project.tree.local.root / project.directory):
        return "pytest" in interpreter.packages
    is_locked = project.has("uv.lock", "poetry.lock") and needs.requirements
    has_options = any(re.match(r"-[er]|[./]|\w+\+\w+:", line) for line in lines)
    if (
        is_locked
        or has_options
        or needs.is_dynamic
        or needs.local_paths
        or project.settings.setup
        or needs_build(project)
    ):
        return False
    lendable = {"pytest": version("pytest")} if interpreter.version >= _OLDEST_FOR_LENT_PYTEST else {}
    installed = lendable | interpreter.packages
    markers = {
        "python_full_version": interpreter.number,
        "python_version": interpreter.number.rpartition(".")[0],
    }
    return all(
        not each.url
        and not each.extras
        and (found := installed.get(canonicalize_name(each.name)))
        and each.specifier.contains(found, prereleases=True)
        for each in parsed([*needs.requirements, *lines])
        if each.marker is None or each.marker.evaluate(markers)
    )


def _borrow(recipe: Recipe, project: Project, interpreter: Interpreter) -> None:
    recipe.programs += [project.places.tools / "bin", interpreter.executable.parent]
    recipe.hidden += [
        site / name for site in interpreter.sites for name in _OWN_PACKAGES if _is_own(site / name)
    ]
    python = shlex.quote(str(interpreter.executable))
    for name, arguments in {"python": "", "python3": "", "pytest": " -m pytest"}.items():
        recipe.tools[f"bin/{name}"] = os.fsencode(f'#!/bin/sh\nexec {python}{arguments} "$@"\n')
    if "pytest" not in interpreter.packages and interpreter.version >= _OLDEST_FOR_LENT_PYTEST:
        _lend_pytest(recipe, interpreter)
    recipe.variables["PYTHONUSERBASE"] = os.environ.get("PYTHONUSERBASE") or str(Path.home() / ".local")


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
