"""The command that tests a Python project, judged by its files."""

import re
import shlex
from fnmatch import fnmatch
from functools import lru_cache
from pathlib import PurePosixPath

from review.change.syntax import language_of
from review.common.texts import as_text
from review.toolchains.project import Project, Tree

MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini"),
    *("requirements.txt", "requirements/base.txt", "Pipfile"),
)
_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_REQUIREMENTS = (
    "*requirements*.txt",
    "requirements/",
    "/pyproject.toml",
    "/setup.cfg",
    "/setup.py",
    "/Pipfile",
)
_SETTINGS_MODULE = "DJANGO_SETTINGS_MODULE"


def suite_folder(tree: Tree, path: str) -> str | None:
    """A lock file or settings beside `backend/` are tested from there."""
    return None if language_of(path) or "/" in path else _only_project(tree)


def detect_command(project: Project) -> str | None:
    if not project.directory and _only_project(project.tree):
        return None  # from here its tests would run without its dependencies and settings
    names = {PurePosixPath(file).name for file in project.files}
    has_unittest_files = any(fnmatch(name, "test*.py") for name in names)
    manage = _django_script(project)
    if manage and has_unittest_files and not _sets_django_up_for_pytest(project):
        # Django looks for tests below the working folder.
        folder = manage.rpartition("/")[0]
        return f"cd {shlex.quote(folder)} && python manage.py test" if folder else "python manage.py test"
    if any(fnmatch(name, "test_*.py") or fnmatch(name, "*_test.py") for name in names):
        return "python -m pytest"
    if any(re.search(r"^\[.*pytest", project.text(name), re.M) for name in _PYTEST_SETTINGS):
        return "python -m pytest"
    return "python -m pytest -o 'python_files=test*.py'" if has_unittest_files else None


def django_variables(project: Project) -> dict[str, str]:
    """manage.py's settings, for a pytest-django that the project leaves to its developers' shells."""
    manage = _django_script(project)
    if not manage or not _uses_pytest_django(project):
        return {}
    own = b"".join(project.contents(*_PYTEST_SETTINGS, "conftest.py").values()).decode(errors="replace")
    default = re.search(rf"{_SETTINGS_MODULE}['\"],\s*['\"]([\w.]+)['\"]", project.text(manage))
    is_configured = re.search(rf"{_SETTINGS_MODULE}|--ds\b|settings\.configure", own)
    return {_SETTINGS_MODULE: default[1]} if default and not is_configured else {}


@lru_cache(maxsize=4)
def _only_project(tree: Tree) -> str | None:
    """The top folder that has a manifest, every test and most of the code, where the root has no say."""
    modules = [file for file in tree.files if file.endswith(".py")]
    folders = {file.partition("/")[0] for file in modules if re.search(r"(^|/)test|_test\.py$", file)}
    if len(folders) != 1:
        return None
    [folder] = folders
    is_project = any(f"{folder}/{name}" in tree.files for name in MANIFESTS) and "test" not in folder
    holds_the_code = 2 * sum(file.startswith(f"{folder}/") for file in modules) > len(modules)
    if not (is_project and holds_the_code) or f"{folder}/__init__.py" in tree.files:
        return None
    settings = "\n".join(as_text(tree.read(name) or b"") for name in _PYTEST_SETTINGS)
    return None if re.search(r"^\[.*pytest", settings, re.M) else folder


def _django_script(project: Project) -> str | None:
    """An application's. A library's example project is not what its tests run in."""
    scripts = [file for file in project.files if re.fullmatch(r"([^/]+/)?manage\.py", file)]
    for script in sorted(scripts, key=len):
        folder = script.removesuffix("manage.py")
        tests = [file for file in project.files if fnmatch(PurePosixPath(file).name, "test*.py")]
        holds_the_tests = 2 * sum(file.startswith(folder) for file in tests) >= len(tests)
        if holds_the_tests and "django" in project.text(script):
            return script
    return None


def _sets_django_up_for_pytest(project: Project) -> bool:
    plugins = project.contents("conftest.py").values()
    return _uses_pytest_django(project) or any(b"django" in text.lower() for text in plugins)


def _uses_pytest_django(project: Project) -> bool:
    return any(
        re.search(rb"(?i)pytest[-_]django", text) for text in project.contents(*_REQUIREMENTS).values()
    )
