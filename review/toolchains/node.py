"""JavaScript and TypeScript projects, with npm, pnpm, yarn or Bun."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import PurePosixPath

from semantic_version import Version

from review.runners.node import Member, NodeRunner
from review.toolchains.cutoff import cutoff_caveat, dated_or_latest
from review.toolchains.node_builds import build_steps, lifecycle_steps
from review.toolchains.node_ci import steps_from_ci
from review.toolchains.node_packages import Package, package_at
from review.toolchains.node_scripts import can_select_files, expand_scripts
from review.toolchains.node_tests import Tests, is_test_case, tests_by_ci
from review.toolchains.node_version import use_node
from review.toolchains.npm_registries import cutoff_variables
from review.toolchains.project import Project
from review.toolchains.recipe import Install, SuiteRecipe, Tool, in_directory

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_MANIFESTS = (*_LOCKS, "pnpm-workspace.yaml", ".npmrc", ".yarnrc*", "bunfig.toml", "patches/", ".yarn/")
# These keep to the lock file, and cope with one that the change has left behind.
_INSTALL_COMMANDS = {
    "npm": "npm install --no-audit --loglevel=error",
    "pnpm": 'pnpm install --no-frozen-lockfile --store-dir "$TMPDIR/pnpm"',
    "yarn": "yarn install --ignore-engines",
    "bun": "bun install",
}
_MODERN_YARN = 'YARN_HTTP_PROXY="$HTTP_PROXY" YARN_HTTPS_PROXY="$HTTPS_PROXY" yarn install --no-immutable'
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}
_EXTENSIONS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_ESLINT_SETTINGS = re.compile(r"eslint\.config\.|\.eslintrc")
PARTLY_INSTALLED = "only the members with tests are installed, as another's packages could not be"
_OLDEST_WITH_REPORTERS = Version("18.15.0")
# No task runner may replay a result, leave a daemon, hide variables from a task or stop at a failing member.
_TASK_RUNNER_VARIABLES = {
    "TURBO_FORCE": "true",
    "TURBO_ENV_MODE": "loose",
    "TURBO_DAEMON": "false",
    "TURBO_TELEMETRY_DISABLED": "1",
    "NX_SKIP_NX_CACHE": "true",
    "NX_DAEMON": "false",
    "NX_NO_CLOUD": "true",
    "NX_ISOLATE_PLUGINS": "false",
    "npm_config_bail": "false",
    "pnpm_config_bail": "false",
}


def plan(recipe: SuiteRecipe, project: Project) -> None:
    package, named = package_at(project.tree, project.directory), project.settings.command
    workspace = _installed_from(project, package)
    project.table("package.json")  # says what is wrong with one that cannot be read
    tests = tests_by_ci(package, project.ci.command if project.ci else None)
    recipe.command = _whole_command(package, tests) or None
    if not (recipe.command or named):
        return
    version = use_node(recipe, project, workspace, _manager_package(workspace, _manager(workspace)))
    recipe.programs[:0] = [each.root / "node_modules" / ".bin" for each in (project, workspace)]
    recipe.programs += [project.at(member.folder).root / "node_modules" / ".bin" for member in tests.members]
    recipe.variables |= {
        "CI": "true",
        "npm_config_update_notifier": "false",
        "pnpm_config_verify_deps_before_run": "false",  # or it would install again before a script
    }
    if package.workspace.members or package.workspace.has("nx.json", "turbo.json"):
        recipe.variables |= _TASK_RUNNER_VARIABLES
    command = named or tests.command
    steps = [*expand_scripts(command, package.scripts), *(() if named else tests.members.values())]
    expanded = " && ".join(steps)
    recipe.runner = NodeRunner(
        can_select=can_select_files(steps),
        can_add_reporter=version >= _OLDEST_WITH_REPORTERS
        and not _hides_reporter(project, named or recipe.command or "", expanded),
        members=() if named else tuple(_member(each, its) for each, its in tests.members.items()),
        own_command=tests.command,
    )
    recipe.caveats += [] if named else tests.left_out
    recipe.members = {each.folder: tests.members.get(each, "node") for each in _apart(package, tests)}
    _plan_manager(recipe, workspace, version, f"{command} {expanded}")
    _plan_dependencies(recipe, workspace, version)
    if not project.settings.setup and not (named and re.search(r"\b(turbo|nx)\s", expanded)):
        tested = {package: expanded} | _tested_members(package, tests, bool(named))
        builds = build_steps(package.workspace, tested, tests.tasks, _manager(workspace))
        recipe.steps += [*steps_from_ci(project, package, has_builds=bool(builds)), *builds]
    _plan_tools(recipe, project, package)


def _installed_from(project: Project, package: Package) -> Project:
    """A lock further up is not this package's, unless it is a workspace's or the package asks for nothing."""
    locked = project.nearest_with(*_LOCKS)
    if locked and (package_at(project.tree, locked.directory).members or not package.dependencies):
        return locked
    return project.at(package.workspace.folder)


def _whole_command(package: Package, tests: Tests) -> str:
    """As a person would type it. The runner starts each member's part by itself."""
    folders = {each: PurePosixPath(each.folder).relative_to(package.folder) for each in tests.members}
    parts = [f"(cd {shlex.quote(str(folders[each]))} && {its})" for each, its in tests.members.items()]
    return " && ".join(filter(None, [tests.command, *parts]))


def _member(package: Package, command: str) -> Member:
    return Member(package.folder, command, tuple(map(package.path, filter(is_test_case, package.files))))


def _apart(root: Package, tests: Tests) -> list[Package]:
    """The members whose code the root's own runner does not load."""
    return list(tests.members) if tests.command else root.members


def _tested_members(root: Package, tests: Tests, is_named: bool) -> dict[Package, str]:
    """The root's command may run any member's tests, and where there are none, a probe may load any."""
    members = [each for each in root.members if not each.is_sample and (tests.command or is_named)]
    with_tests = [each for each in members if any(map(is_test_case, each.files))]
    return dict.fromkeys(with_tests or members, "") | tests.members


def _hides_reporter(project: Project, command: str, expanded: str) -> bool:
    """Whether node is given a reporter outside the command: in a script of its own, or of a member's."""
    runs_members = re.search(r"\b(p?npm|yarn|lerna|turbo|nx) ", expanded)
    members = project.contents("*/**/package.json").values() if runs_members else ()
    is_in_own_script = "--test-reporter" in expanded and "--test-reporter" not in command
    return is_in_own_script or any(b"--test-reporter" in manifest for manifest in members)


def _manager(workspace: Project) -> str:
    declared = str(workspace.table("package.json").get("packageManager", "")).partition("@")[0]
    by_lock = next((manager for lock, manager in _LOCKS.items() if workspace.has(lock)), "npm")
    return declared if declared in _LOCKS.values() else by_lock


def _manager_package(workspace: Project, manager: str) -> str:
    declared = re.match(
        rf"{manager}@(\d[\w.-]*)", str(workspace.table("package.json").get("packageManager", ""))
    )
    version = declared[1] if declared else ""
    if manager == "pnpm":
        lock = re.search(r"lockfileVersion: '?(\d)", workspace.text("pnpm-lock.yaml"))
        return f"pnpm@{version or _PNPM_FOR_LOCK.get(lock[1] if lock else '', '10')}"
    if manager == "yarn" and (version[:2] not in ("", "1.") or "__metadata:" in workspace.text("yarn.lock")):
        return f"@yarnpkg/cli-dist@{version or '4'}"
    return f"{manager}@{version or '1'}"


def _plan_manager(recipe: SuiteRecipe, workspace: Project, node: Version, commands: str) -> None:
    """From the registry and at the declared version, as a host's own is often a shim that downloads it."""
    named = set(re.findall(r"\b(pnpm|yarn|bun)x?\s", commands))
    for manager in sorted((named | {_manager(workspace)}) - {"npm"}):
        package = shlex.quote(_manager_package(workspace, manager))
        script = (
            f'npm install --no-audit --no-fund --loglevel=error --prefix "$CUPPER_TOOLS/{manager}" {package}'
        )
        recipe.installs.append(
            Install(f"install {manager}", script, {}, str(node), is_optional=manager not in named)
        )
        recipe.programs.insert(0, workspace.places.tools / manager / "node_modules" / ".bin")


def _plan_dependencies(recipe: SuiteRecipe, workspace: Project, node: Version) -> None:
    manifest = workspace.table("package.json")
    members = [
        str(PurePosixPath(path).parent / "node_modules") for path in workspace.contents("package.json")
    ]
    if workspace.tree.borrowable(workspace.path("node_modules")):
        recipe.copied |= {path: folder for path in members if (folder := workspace.tree.borrowable(path))}
        return
    has_dependencies = any(manifest.get(key) for key in ("dependencies", "devDependencies", "workspaces"))
    is_vendored = any(file.startswith("node_modules/") for file in workspace.files)
    if is_vendored or not (has_dependencies or workspace.has("pnpm-workspace.yaml")):
        return
    manager = _manager(workspace)
    script, without_scripts = _INSTALL_COMMANDS[manager], "--ignore-scripts"
    if "cli-dist" in _manager_package(workspace, manager):
        recipe.variables["YARN_NODE_LINKER"] = "node-modules"
        script, without_scripts = _MODERN_YARN, "--mode=skip-build"
    elif re.match(r"pnpm@(1[1-9]|[2-9]\d)", _manager_package(workspace, manager)):
        # Or it asks the registry about every locked version, and one that is gone stops any install.
        script = f"pnpm_config_trust_lockfile=true {script}"
    # An install script often downloads a browser or the like, which the tests may well not need.
    attempts = [script, f"{script} {without_scripts}"]
    if manager == "npm":  # it refuses peers whose ranges conflict, which other managers only warn of
        attempts.insert(1, f"{script} --legacy-peer-deps")
        attempts[-1] += " --legacy-peer-deps"
    if manager == "pnpm" and (filters := _tested_only(package_at(workspace.tree, workspace.directory))):
        attempts.append(f"{{ echo {shlex.quote(PARTLY_INSTALLED)}; {attempts[-1]} {filters}; }}")
    script = " || ".join(attempts)
    cutoff = None if workspace.has(*_LOCKS) else workspace.cutoff
    if cutoff and (variables := cutoff_variables(_manager_package(workspace, manager), cutoff)):
        script = dated_or_latest(variables, script)
        recipe.caveats.append(cutoff_caveat(cutoff))
    manifests = workspace.contents(*_MANIFESTS)
    manifests |= {
        path: _without_scripts(content) for path, content in workspace.contents("package.json").items()
    }
    tool = f"{node} {_manager_package(workspace, manager)}"
    recipe.installs.append(
        Install(
            "install the packages",
            in_directory(workspace.directory, script),
            manifests,
            tool,
            needs=(f"install {manager}",),
        )
    )
    recipe.steps += lifecycle_steps(package_at(workspace.tree, workspace.directory))


def _tested_only(root: Package) -> str:
    """pnpm's options for the members that have tests, so that no other's missing dependency stops them."""
    tested = [each for each in root.members if not each.is_sample and any(map(is_test_case, each.files))]
    folders = [".", *(f"./{PurePosixPath(each.folder).relative_to(root.folder)}" for each in tested)]
    is_part = 0 < len(tested) < len(root.members)
    return shlex.join(f"--filter={{{folder}}}..." for folder in folders) if is_part else ""


def _without_scripts(content: bytes) -> bytes:
    """The project's own scripts need its sources, which the cached step must not see."""
    try:
        return json.dumps(
            {key: value for key, value in json.loads(content).items() if key != "scripts"}
        ).encode()
    except (ValueError, AttributeError):
        return content


def _plan_tools(recipe: SuiteRecipe, project: Project, package: Package) -> None:
    """A member that has settings of its own for a tool gets its own run of it."""
    root = package.workspace
    for each in (package, *(member for member in package.members if not member.is_sample)):
        installed = each.dependencies | root.dependencies
        scripts = [*each.scripts.values(), *root.scripts.values(), project.automation]
        used = installed.intersection(re.findall(r"\w+", " ".join(scripts)))
        is_member, folder = each != package, each.folder if each != package else None
        if "prettier" in used and not (is_member and "prettier" in root.dependencies):
            recipe.formatters.append(
                Tool("prettier", "prettier --write {files}", _EXTENSIONS, directory=folder)
            )
        if "eslint" in used and not (is_member and not any(map(_ESLINT_SETTINGS.match, each.files))):
            recipe.linters.append(Tool("eslint", "eslint {files}", _EXTENSIONS, directory=folder))
        if "typescript" in installed and each.has("tsconfig.json"):
            recipe.linters.append(Tool("tsc", "tsc --noEmit --pretty false", _EXTENSIONS, directory=folder))
    # The root's run is then for the other files.
    for index, tool in enumerate(recipe.linters):
        own = tuple(
            f"{each.directory}/" for each in recipe.linters if each.name == tool.name and each.directory
        )
        if own and tool.directory is None:
            ignored = frozenset(file for file in project.tree.files if file.startswith(own))
            recipe.linters[index] = replace(tool, ignored=ignored)
