"""The formatter, linter and type checker that a Python project's own checks run."""

import re
import shlex
from datetime import UTC, datetime

from review.toolchains.interpreters import Interpreter
from review.toolchains.project import Project
from review.toolchains.python_install import new_environment
from review.toolchains.python_requirements import parsed
from review.toolchains.recipe import Install, SuiteRecipe, Tool

_EXTENSIONS = (".py", ".pyi")
# Each tool's package, the sign that the project uses it, and its arguments.
_FORMATTERS = (
    ("ruff", r"ruff[ -]format|\[tool\.ruff\.format\]|^\[format\]", "format -q --force-exclude {files}"),
    ("black", r"\[tool\.black\]|id: black|\bblack (--check|\.)", "-q {files}"),
)
_LINTERS = (
    (
        "ruff",
        r"ruff check|id: ruff(-check)?$|\[tool\.ruff(\.lint.*)?\]|^\[lint\]",
        "check -q --no-fix --force-exclude --output-format concise {files}",
    ),
    ("flake8", r"\[flake8\]|id: flake8", "{files}"),
    (
        "mypy",
        r"\[(tool\.)?mypy\]|id: mypy|run.*\bmypy\b",
        '--python-executable "$(command -v python)" {files}',
    ),
)
_TAKE_PLUGINS = ("flake8", "mypy")
# A plugin comes with one of the project's libraries and may import the project. mypy's packages go first.
_MYPY_WITH_PLUGINS = """\
import subprocess, sys
ask = "import sys; print(*filter(None, sys.path), sep=chr(10))"
sys.path = [*filter(None, sys.path), *subprocess.check_output(["python", "-c", ask], text=True).splitlines()]
from mypy.__main__ import console_entry
console_entry()
"""
_OLDEST_RUFF = datetime(2024, 2, 1, tzinfo=UTC)  # that takes the arguments above
_SETTINGS = ("pyproject.toml", "setup.cfg", "ruff.toml", ".ruff.toml", ".flake8", "mypy.ini", ".mypy.ini")


def plan_tools(recipe: SuiteRecipe, project: Project, interpreter: Interpreter, is_borrowed: bool) -> None:
    signs = "\n".join([project.automation, *map(project.text, _SETTINGS)])
    signs += "\n[lint]" if project.has("ruff.toml", ".ruff.toml") else ""
    formatters = [row for row in _FORMATTERS if re.search(row[1], signs, re.MULTILINE)][:1]
    linters = [row for row in _LINTERS if re.search(row[1], signs, re.MULTILINE)]
    # A type checker that is run on a package reads a module's stub in its place.
    stubbed = frozenset(
        project.path(file.removesuffix("i")) for file in project.files if file.endswith(".pyi")
    )
    missing: set[str] = set()
    for rows, tools, is_wanted in (
        (formatters, recipe.formatters, project.settings.format is None),
        (linters, recipe.linters, project.settings.lint is None),
    ):
        for package, _, arguments in rows if is_wanted else ():
            is_present = is_borrowed and package in interpreter.packages
            program = f"python -m {package}" if is_present else _program(package, is_borrowed)
            tools.append(
                Tool(
                    package,
                    f"{program} {arguments}",
                    _EXTENSIONS,
                    stubbed if package == "mypy" else frozenset(),
                    cache_variable="MYPY_CACHE_DIR" if package == "mypy" else "",
                )
            )
            missing |= set() if is_present else {package}
    if missing:
        pins = {package: _pin(project, package) for package in sorted(missing)}
        unpinned = [package for package, pin in pins.items() if not pin.startswith("==")]
        cutoff = project.cutoff if unpinned else None
        cutoff = max(cutoff, _OLDEST_RUFF) if cutoff and "ruff" in unpinned else cutoff
        # A hook may pin a version that is later than the cutoff.
        exempt = [f"--exclude-newer-package={each}=false" for each in pins if cutoff and each not in unpinned]
        arguments = shlex.join([*exempt, *(package + pin for package, pin in pins.items())])
        script = f"{new_environment(recipe, interpreter, 'linters', cutoff)}install {arguments}"
        recipe.installs.append(
            Install("install the linters", script, {}, str(interpreter.version), is_optional=True)
        )


def _program(package: str, is_borrowed: bool) -> str:
    """Cupper's own copy, unless the tool takes plugins and was installed with the project's dependencies."""
    program = f'"$CUPPER_TOOLS/linters/bin/{package}"'
    if package == "mypy":
        program = f'"$CUPPER_TOOLS/linters/bin/python" -c {shlex.quote(_MYPY_WITH_PLUGINS)}'
    if is_borrowed or package not in _TAKE_PLUGINS:
        return program
    own = f'"$CUPPER_TOOLS/python/bin/{package}"'
    return f'if [ -x {own} ]; then set -- {own}; else set -- {program}; fi; "$@"'


def _pin(project: Project, package: str) -> str:
    """The version that the project's CI runs, as another may have other opinions."""
    locks = project.text("uv.lock") + project.text("poetry.lock")
    found = re.search(rf'^name = "{package}"\nversion = "([\w.]+)"', locks, re.MULTILINE) or re.search(
        rf"repo: \S*{package}\S*\s+rev: (?:\w{{40}}\s+# frozen: )?['\"]?v?(\d+\.[\d.]+)", project.automation
    )
    if found:
        return f"=={found[1]}"
    listed = re.findall(rf"\b{package}\s*[=~<>]=?[^\"'\n]+", project.text("pyproject.toml"))
    return next((str(requirement.specifier) for requirement in parsed(listed)), "")
