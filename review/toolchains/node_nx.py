"""An Nx project's targets, as plain commands for its own folder.

Nx's executors start Jest and Vitest inside Nx's process, where they cannot be asked for a report.
"""

import posixpath
import re
import shlex
from collections.abc import Callable, Collection, Mapping
from typing import Any

from review.toolchains.project import dig

_RUNNERS = {"jest:jest": "jest", "vite:test": "vitest", "vitest:test": "vitest"}
_BROWSER_EXECUTORS = {"karma": "karma", "cypress": "cypress run", "playwright": "playwright test"}
_SETTINGS = re.compile(r"(jest|vitest|vite)\.config\.[cm]?[jt]s(on)?")


def nx_tasks(
    folder: str,
    project: Mapping[str, Any],
    settings: Mapping[str, Any],
    scripts: Mapping[str, str],
    files: Collection[str],
    read: Callable[[str], str],
) -> dict[str, str]:
    """`folder` is the project's, from the workspace's root. `settings` is nx.json."""
    tasks = {name: script for name, script in scripts.items() if not script.startswith("nx ")}
    # What Nx's plugins infer. An end-to-end project's runner would wait for a server.
    for found in () if folder.endswith("e2e") else filter(None, map(_SETTINGS.fullmatch, files)):
        if found[1] != "vite" or re.search(r"\btest\s*:", read(found[0])):
            tasks.setdefault("test", f"{'jest' if found[1] == 'jest' else 'vitest'} --passWithNoTests")
    targets = project.get("targets")
    for name, own in targets.items() if isinstance(targets, dict) else ():
        levels = (dig(settings, "targetDefaults", name), own)
        if command := _command(name, levels, folder):
            tasks[name] = command
    return tasks


def _command(name: str, levels: tuple[Any, Any], folder: str) -> str | None:
    def setting(*keys: str) -> Any:
        return dig(levels[1], *keys) or dig(levels[0], *keys)

    def placed(text: object) -> str:
        return str(text).replace("{projectRoot}", folder).replace("{workspaceRoot}", ".")

    def from_project(path: object) -> str:
        return shlex.quote(posixpath.relpath(placed(path), folder))

    executor = str(setting("executor") or "").rpartition("/")[2]
    if runner := _RUNNERS.get(executor):
        file = setting("options", "jestConfig") or setting("options", "configFile")
        return f"{runner} --passWithNoTests" + (f" --config {from_project(file)}" if file else "")
    given = setting("options", "commands") or setting("options", "command") or setting("command")
    if given:
        commands = [dig(each, "command") or each for each in (given if isinstance(given, list) else [given])]
        start = from_project(setting("options", "cwd") or ".")
        return " && ".join([*([f"cd {start}"] if start != "." else []), *map(placed, commands)])
    if not executor or executor == "nx:run-script":
        return None
    return _BROWSER_EXECUTORS.get(executor.rpartition(":")[2], f"nx run {shlex.quote(name)}")
