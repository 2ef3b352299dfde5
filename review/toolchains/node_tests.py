"""Which commands test a JavaScript package, or a whole workspace.

A workspace is one suite, with one installation. Cupper runs each member's tests itself, so no task runner
can replay a result, filter the environment or stop at a member that fails.
"""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from review.change.javascript_modules import SOURCES
from review.toolchains.node_packages import Package, package_holding
from review.toolchains.node_scripts import has_readable_runner, needs_browser, runs_members, without_linters
from review.toolchains.project import Tree

_TEST_FILE = re.compile(r"(^|/)((test|__tests__)/.*|test|test-.*|.*[._-](test|spec))\.[cm]?[jt]sx?$")
_USUAL_NAMES = ("test", "test:unit", "test:ci", "test:run", "unit")
_TEST_TASK = re.compile("test|spec|unit|cov")
_BROWSER_PACKAGES = {"@playwright/test", "cypress", "karma", "webdriverio", "testcafe", "nightwatch"}
_OTHER_FOLDER = re.compile(r"(?:\bcd|\s(?:--prefix|--cwd|--dir|-C))[ =]([\w./@-]+)")
_PROJECT_MANIFESTS = ("package.json", "pyproject.toml", "requirements.txt", "go.mod")
_ASSIGNMENTS = re.compile(r"""(?:cross-env )?((?:\w+=(?:"[^"]*"|'[^']*'|\S*) )+)""")


@dataclass
class Tests:
    command: str = ""  # for the package's own folder
    members: dict[Package, str] = field(default_factory=dict)  # each with the command for its folder
    tasks: list[str] = field(default_factory=list)  # those that the root's script hands to the members
    left_out: list[str] = field(default_factory=list)  # a sentence on each that cannot be run


@lru_cache(maxsize=64)
def tests_of(package: Package, command: str = "") -> Tests:
    """By its scripts, or by what this command does with them."""
    members = [member for member in package.members if not member.is_sample]
    known = {task for member in members for task in member.tasks}
    tests, exports, own = Tests(), "", []
    for step in without_linters(command, package.tasks) if command else _steps(package, ()):
        if runs_members(step) and not has_readable_runner(step) and (tasks := _tasks_in(step, known)):
            tests.tasks += tasks
            exports = f"export {found[1]}&& " if (found := _ASSIGNMENTS.match(step)) else exports
        elif not (members and re.search(r"\bnx\s", step)) and not _is_for_another_project(step, package):
            own.append(step)
    tests.command = _command(package, own, tests)
    if not (tests.command or package.has("nx.json")) and _lists_projects(package):
        tests.command = _installed_runner(package) or ""

    others = list(filter(_TEST_FILE.search, package.files))  # test files that no member's command runs
    for member in members:
        command = _command(member, _steps(member, list(filter(_TEST_TASK.search, tests.tasks))), tests)
        if not command and (_installed_runner(member) or not (tests.command or _installed_runner(package))):
            command = _default_command(member)
        if has_readable_runner(command):
            tests.members[member] = exports + command
        elif command and not member.has("package.json") and any(map(is_test_case, member.files)):
            tests.left_out.append(f"the tests in ./{member.folder} need a command in .cupper.toml")
        elif not (command or _steps(member, ()) or member.dependencies & _BROWSER_PACKAGES):
            inner = posixpath.relpath(member.folder, package.folder or ".")
            others += [f"{inner}/{file}" for file in member.files if is_test_case(file)]
    if not (tests.command or tests.members):
        tests.command = _default_command(package)
    elif not tests.command and others and (runner := _default_command(package)):
        tests.command = f"{runner} {shlex.join(others)}"
    return tests


def tests_by_ci(package: Package, command: str | None) -> Tests:
    """As CI runs them, unless the package's own script gives more results, or spares measuring coverage."""
    own = tests_of(package)
    stated = tests_of(package, command) if command else own
    if not (own.command or own.members):
        return stated if stated.command or stated.members else own
    if stated.members or has_readable_runner(stated.command):
        is_measured = re.search(r"cov|\b(nyc|c8)\b", " ".join([stated.command, *stated.tasks]))
        return own if is_measured and (own.members or has_readable_runner(own.command)) else stated
    return own


def is_test_case(path: str) -> bool:
    """Whether every runner takes it for a file of tests, and not for a helper."""
    return bool(re.search(r"\.(test|spec)\.[cm]?[jt]sx?$", path))


def suite_folder(tree: Tree, path: str) -> str | None:
    """Where this file is tested from, if its package's manifests say.

    In a workspace that is the root, but for a member whose runner gives only an exit code.
    """
    package = package_holding(tree, path)
    root = package.workspace
    if package.is_sample or not root.members:
        has_tests = any(map(is_test_case, package.files)) and _steps(package, ())
        return package.folder if has_tests else None
    if package == root or package in tests_of(root).members or not package.has("package.json"):
        return root.folder
    is_apart = _steps(package, ()) or not (tests_of(root).command or _installed_runner(root))
    return package.folder if is_apart and tests_of(package).command else root.folder


def unrun_tests(tree: Tree, paths: Iterable[str]) -> list[str]:
    """What to say of the packages that hold these files and have no tests which can run here."""
    packages = dict.fromkeys(package_holding(tree, path) for path in paths if path.endswith(SOURCES))
    found = (tests_of(package) for package in packages if package.has("package.json"))
    unrun = (tests for tests in found if not (tests.command or tests.members))
    return list(dict.fromkeys(text for tests in unrun for text in tests.left_out))


def _steps(package: Package, wanted: Collection[str]) -> list[str]:
    """Of those tasks, or else of the usual one."""
    tasks = {name: each for name, each in package.tasks.items() if not _is_placeholder(each)}
    usual = [name for name in _USUAL_NAMES if name in tasks][:1]
    names = [name for name in dict.fromkeys(wanted) if name in tasks] or usual
    return [step for name in names for step in without_linters(f"npm run {name}", tasks)]


def _is_placeholder(script: str) -> bool:
    return bool(re.fullmatch(r"(echo [^&|;]*|true|exit \d)?( *(&&|;) *exit \d)?", script.strip()))


def _command(package: Package, steps: list[str], tests: Tests) -> str:
    kept = [step for step in steps if not _needs_browser(step, package)]
    if len(kept) < len(steps):
        tests.left_out.append(f"the browser tests in ./{package.folder} cannot run in the sandbox")
        # What is left may only have prepared for them.
        kept = kept if any(has_readable_runner(step) or " test" in step for step in kept) else []
    return " && ".join(kept)


def _needs_browser(step: str, package: Package) -> bool:
    has_karma = "karma" in package.dependencies | package.workspace.dependencies
    return needs_browser(step) or (has_karma and step.startswith("ng test")) or "playwright install" in step


def _tasks_in(step: str, known: Collection[str]) -> list[str]:
    """Turborepo also writes `member#task`, and Nx `member:task`."""
    words = re.split(r"""[\s,="'#()]+""", step.partition(" -- ")[0])
    return [
        task
        for word in words
        for task in [word if word in known else word.partition(":")[2]]
        if task in known
    ]


def _is_for_another_project(step: str, package: Package) -> bool:
    """As `cd frontend && npm test` is. That project is a suite of its own, with its own installation."""
    folders = (posixpath.normpath(package.path(each)) for each in _OTHER_FOLDER.findall(step))
    manifests = (f"{folder}/{name}" for folder in folders for name in _PROJECT_MANIFESTS)
    return not has_readable_runner(step) and any(each in package.tree.files for each in manifests)


def _lists_projects(package: Package) -> bool:
    """Whether the root's Vitest or Jest is set up to run the members' tests."""
    settings = (name for name in package.files if re.match(r"(vite(st)?|jest)\.(config|workspace)\.", name))
    lists = (
        ".workspace." in name or re.search(r"\b(projects|workspace)\W*:", package.text(name))
        for name in settings
    )
    return bool(package.members) and any(lists)


def _installed_runner(package: Package) -> str | None:
    return next((runner for runner in ("vitest", "jest") if runner in package.dependencies), None)


def _default_command(package: Package) -> str:
    """For a package with no script that tests it here."""
    root, runner = package.workspace, _installed_runner(package)
    has_browser_tests = bool((package.dependencies | root.dependencies) & _BROWSER_PACKAGES)
    has_browser_tests |= any(map(needs_browser, package.tasks.values()))
    if not any(map(_TEST_FILE.search, package.files)):
        return runner if runner and package == root else ""
    if runner or has_browser_tests:
        return runner or ""
    uses_bun = root.has("bun.lock", "bun.lockb") or str(root.manifest.get("packageManager")).startswith("bun")
    return "bun test" if uses_bun else "node --test"
