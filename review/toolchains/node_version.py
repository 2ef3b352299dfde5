"""Choosing among the Nodes that are installed on the host."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from semantic_version import NpmSpec, Version

from review.toolchains.programs import ask_program, in_tool_cache, search_path, use_program
from review.toolchains.project import Project, SetupError, dig
from review.toolchains.recipe import SuiteRecipe

_VERSION_MANAGERS = (
    ".nvm/versions/node/*/bin/node",
    ".local/share/fnm/node-versions/*/installation/bin/node",
    ".local/share/mise/installs/node/*/bin/node",
    ".asdf/installs/nodejs/*/bin/node",
    ".volta/tools/image/node/*/bin/node",
)
_NODE_FOR_PNPM = {"11": ">=22.13"}  # it does not start on an older one


def use_node(recipe: SuiteRecipe, project: Project, workspace: Project, manager: str) -> Version:
    """`manager` is the package manager with its version. Each wish narrows the choice, if it can be met."""
    found = _installed(project)
    if not found:
        raise SetupError("Node.js is not installed on this host")
    if named := project.settings.node:
        listing = ", ".join(map(str, found))
        found = {version: program for version, program in found.items() if _accepts(named)(version)}
        if not found:
            raise SetupError(
                f'.cupper.toml has `node = "{named}"`, and this host has Node.js {listing}: '
                "install that version, or name one of these"
            )
    in_ci = _tested_in_ci(project, found)
    declared = [] if named else [*in_ci, *_declared(project, workspace)]
    pnpm = re.match(r"pnpm@(\d+)", manager)
    needed = _NODE_FOR_PNPM.get(pnpm[1] if pnpm else "", "*")
    # Where a pinned version is missing, a later one is likelier to work than an earlier one.
    later = [f">={each}" for each in declared if each.isdigit()]
    versions = list(found)
    for wanted in (needed, *declared, *later):
        versions = list(filter(_accepts(wanted), versions)) or versions
    version = versions[0]
    if not _accepts(needed)(version):
        raise SetupError(
            f"{manager} needs Node.js {needed}, and the tests would get {version}: "
            "install a later Node.js on this host, on PATH or with nvm, fnm, mise, asdf or Volta"
        )
    if declared and not any(_accepts(each)(version) for each in declared[: len(in_ci) + 1]):
        recipe.caveats.append(f"on Node.js {version}, as no {declared[0]} is installed")
    use_program(recipe, found[version])
    return version


def _installed(project: Project) -> dict[Version, Path]:
    """The default one first."""
    programs = [Path(folder, "node") for folder in search_path(project).split(os.pathsep) if folder]
    programs += [path for pattern in _VERSION_MANAGERS for path in sorted(Path.home().glob(pattern))]
    programs += in_tool_cache("node", "bin/node")
    found: dict[Version, Path] = {}
    for program in {path.resolve(): path for path in programs if path.is_file()}.values():
        if answer := ask_program(program, "-p", "process.versions.node + ' ' + process.execPath"):
            number, _, path = answer.partition(" ")
            found.setdefault(Version(number), Path(path))
    return found


def _tested_in_ci(project: Project, installed: Collection[Version]) -> list[str]:
    """One range for all of CI's versions. `lts/*` and the like mean the latest such one that is here."""
    majors = []
    for name in project.ci.versions.get("node", ()) if project.ci else ():
        if number := re.match(r"v?(\d+)", name):
            majors.append(number[1])
        elif name in ("lts/*", "lts", "latest", "current", "node"):
            is_lts = name.startswith("lts")
            majors += sorted(str(each.major) for each in installed if not (is_lts and each.major % 2))[-1:]
    return [" || ".join(majors)] if majors else []


def _declared(project: Project, workspace: Project) -> Iterator[str]:
    """Ranges in npm's notation, the most specific first. Of a pinned version, only the major counts."""
    places = [project.at(folder) for folder in dict.fromkeys([project.directory, workspace.directory, ""])]
    for place in places:
        pins = (
            place.text(".nvmrc"),
            place.text(".node-version"),
            *re.findall(r"^node(?:js)?\s+(\S+)", place.text(".tool-versions"), re.MULTILINE),
        )
        yield from (found[1] for pin in pins if (found := re.match(r"\s*v?(\d+)", pin)))
    for manifest in (project.table("package.json"), workspace.table("package.json")):
        if pin := dig(manifest, "volta", "node"):
            yield str(pin).partition(".")[0]
        if engines := dig(manifest, "engines", "node"):
            yield str(engines)


def _accepts(wanted: str) -> Callable[[Version], bool]:
    with suppress(ValueError):  # a range that npm would not understand either
        return NpmSpec(re.sub(r"(?<=[<>=])\s+", "", wanted)).match  # type: ignore[no-any-return]
    return lambda version: True
