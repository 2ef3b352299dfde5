"""JavaScript and TypeScript projects, with npm, pnpm, yarn or Bun."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path, PurePosixPath

from semantic_version import NpmSpec, Version

from review.runners.node import NodeRunner
from review.toolchains.cutoff import cutoff_caveat, dated_or_latest
from review.toolchains.node_scripts import expand_scripts, is_one_run_of_jest_or_vitest, test_command
from review.toolchains.npm_registries import cutoff_variables
from review.toolchains.programs import ask_program, find_program, use_program
from review.toolchains.project import Project, SetupError, dig
from review.toolchains.recipe import Install, Step, SuiteRecipe, Tool, in_directory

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
_VERSION_MANAGERS = (
    ".nvm/versions/node/*/bin/node",
    ".local/share/mise/installs/node/*/bin/node",
    ".asdf/installs/nodejs/*/bin/node",
    ".volta/tools/image/node/*/bin/node",
)
_EXTENSIONS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_OLDEST_WITH_REPORTERS = Version("18.15.0")


def plan(recipe: SuiteRecipe, project: Project) -> None:
    workspace = project.nearest_with(*_LOCKS) or project
    scripts = project.table("package.json").get("scripts", {})
    recipe.command = test_command(project, _manager(workspace))
    if not (recipe.command or project.settings.command):
        return
    version = _use_node(recipe, project, workspace)
    recipe.programs[:0] = [each.root / "node_modules" / ".bin" for each in (project, workspace)]
    recipe.variables |= {"CI": "true", "npm_config_update_notifier": "false"}
    command = project.settings.command or recipe.command or ""
    steps = list(expand_scripts(command, scripts))
    expanded = " && ".join(steps)
    recipe.runner = NodeRunner(
        can_select=is_one_run_of_jest_or_vitest(steps),
        can_add_reporter=version >= _OLDEST_WITH_REPORTERS
        and not _hides_reporter(project, command, expanded),
    )
    _plan_manager(recipe, workspace, version, f"{command} {expanded}")
    _plan_dependencies(recipe, workspace, version)
    _plan_tools(recipe, project, workspace)


def _hides_reporter(project: Project, command: str, expanded: str) -> bool:
    """Whether node is given a reporter outside the command: in a script of its own, or of a member's."""
    runs_members = re.search(r"\b(p?npm|yarn|lerna|turbo|nx) ", expanded)
    members = project.contents("*/**/package.json").values() if runs_members else ()
    is_in_own_script = "--test-reporter" in expanded and "--test-reporter" not in command
    return is_in_own_script or any(b"--test-reporter" in manifest for manifest in members)


def _use_node(recipe: SuiteRecipe, project: Project, workspace: Project) -> Version:
    pinned = (workspace.text(".nvmrc") or workspace.text(".node-version")).strip().removeprefix("v")
    wanted = (
        pinned.partition(".")[0]
        if pinned[:1].isdigit()
        else dig(project.table("package.json"), "engines", "node")
    )
    programs = [
        find_program(project, "node"),
        *(p for each in _VERSION_MANAGERS for p in sorted(Path.home().glob(each))),
    ]
    found = []
    for program in filter(None, programs):
        if answer := ask_program(program, "-p", "process.versions.node + ' ' + process.execPath"):
            number, _, path = answer.partition(" ")
            found.append((Version(number), Path(path)))
    if not found:
        raise SetupError("Node.js is not installed on this host")
    matching = found
    with suppress(ValueError):  # a range that npm would not understand either
        matching = [each for each in found if each[0] in NpmSpec(re.sub(r"(?<=[<>=])\s+", "", wanted or "*"))]
    version, program = (matching or found)[0]
    if not matching:
        recipe.caveats.append(f"on Node.js {version}, as no {wanted} is installed")
    use_program(recipe, program)
    return version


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
    # An install script often downloads a browser or the like, which the tests may well not need.
    script = f"{script} || {script} {without_scripts}"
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
    for name in ("postinstall", "prepare"):
        if (own := dig(manifest, "scripts", name)) and not re.search("husky|hook", own):
            recipe.steps.append(
                Step(f"run the {name} script", in_directory(workspace.directory, own), True, True)
            )


def _without_scripts(content: bytes) -> bytes:
    """The project's own scripts need its sources, which the cached step must not see."""
    try:
        return json.dumps(
            {key: value for key, value in json.loads(content).items() if key != "scripts"}
        ).encode()
    except (ValueError, AttributeError):
        return content


def _plan_tools(recipe: SuiteRecipe, project: Project, workspace: Project) -> None:
    manifests = [workspace.table("package.json"), project.table("package.json")]
    packages = {name for manifest in manifests for name in manifest.get("devDependencies", {})}
    scripts = [script for manifest in manifests for script in manifest.get("scripts", {}).values()]
    used = packages.intersection(re.findall(r"\w+", " ".join([*scripts, project.automation])))
    if "prettier" in used:
        recipe.formatters.append(Tool("prettier", "prettier --write {files}", _EXTENSIONS))
    if "eslint" in used:
        recipe.linters.append(Tool("eslint", "eslint {files}", _EXTENSIONS))
    if "typescript" in packages and project.has("tsconfig.json"):
        recipe.linters.append(Tool("tsc", "tsc --noEmit --pretty false", _EXTENSIONS))
