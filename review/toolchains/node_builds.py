"""What must be built or generated before a JavaScript package's tests can run."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from itertools import starmap

from review.toolchains.node_output import Imports, missing_output
from review.toolchains.node_packages import Package
from review.toolchains.node_scripts import expand_scripts, has_readable_runner, without_linters
from review.toolchains.project import dig
from review.toolchains.recipe import Step, in_directory

_BUILD, _TEST = "build", "test"
_BUILDS = re.compile(r"\b(\w*build|tsc|tsup|tsdown|rollup|webpack|babel|tshy)\b")


def build_steps(
    root: Package, tested: Mapping[Package, str], tasks: Collection[str], manager: str
) -> list[Step]:
    """For these packages with their test commands, each step after those that it needs.

    `tasks` are the ones that the root's test script hands to the members.
    """
    imports = Imports(root)
    graph = _TaskGraph(root, imports)
    for package, command in tested.items():
        for task in (*tasks, _TEST):
            if task != _BUILD:  # the tests' imports show whose is needed
                graph.add(package, task)
        is_built_by_command = any(
            _BUILDS.search(step) and not has_readable_runner(step) for step in command.split("&&")
        )
        for other in imports.loaded_by_tests_of(package):
            if other != package or not is_built_by_command:
                graph.add(other, _BUILD, is_loaded=True)
        if not is_built_by_command and _names_own_output(package, command):
            graph.add(package, _BUILD, is_loaded=True)
    steps: list[Step] = []
    for package in graph.packages:
        steps += lifecycle_steps(package, (package, _BUILD) in graph.order) if package != root else ()
    for package, task in graph.order:
        script = in_directory(package.folder, f"{manager} run {shlex.quote(task)}")
        if task not in package.scripts or package.tasks.get(task) != package.scripts[task]:
            name = package.nx_project.get("name") or package.name or posixpath.basename(package.folder)
            script = in_directory(root.folder, f"nx run {shlex.quote(f'{name}:{task}')}")
        # A generator may write where Cupper does not look, such as into node_modules.
        needs = tuple(starmap(_purpose, graph.inputs_of(package))) if task == _BUILD else None
        steps.append(Step(_purpose(package, task), script, is_optional=True, needs=needs))
    return steps


def _purpose(package: Package, task: str) -> str:
    return f"run {task} in ./{package.folder}"


def lifecycle_steps(package: Package, is_built_later: bool = False) -> Iterator[Step]:
    """What the installer would have run, had it seen the sources. One that only builds need not run twice."""
    build = list(expand_scripts(f"npm run {_BUILD}", package.scripts)) if is_built_later else None
    for name in ("postinstall", "prepare"):
        if list(expand_scripts(f"npm run {name}", package.scripts)) == build:
            continue
        if (script := package.scripts.get(name)) and not re.search("husky|hook", script):
            place = f" in ./{package.folder}" * (package != package.workspace)
            script = f'PATH="$PWD/node_modules/.bin:$PATH"\n{script}'
            yield Step(f"run the {name} script{place}", in_directory(package.folder, script), True, True)


class _TaskGraph:
    """Tasks in the order that Turborepo or Nx would give them. Only missing output is built."""

    def __init__(self, root: Package, imports: Imports) -> None:
        self._root, self._imports, self._seen = root, imports, set[tuple[Package, str]]()
        turbo = root.table("turbo.json") or root.table("turbo.jsonc")
        self._settings = turbo.get("tasks", turbo.get("pipeline", root.nx_settings.get("targetDefaults", {})))
        self.packages: dict[Package, None] = {}
        self.order: dict[tuple[Package, str], None] = {}

    def add(self, package: Package, task: str, is_loaded: bool = False) -> None:
        if (package, task) not in self._seen:
            self._seen.add((package, task))
            for other, earlier in self._needed_by(package, task):
                self.add(other, earlier)
            self.packages[package] = None
        elif not is_loaded:
            return
        # The root's tasks mostly hand the work to the members.
        if (is_loaded or package != self._root) and self._is_due(package, task):
            self.order[package, task] = None

    def inputs_of(self, package: Package) -> list[tuple[Package, str]]:
        """The tasks of the packages that it uses, however indirectly."""
        used = [package]
        for each in used:
            used += [other for other in self._imports.used_by(each) if other not in used]
        return [(other, task) for other, task in self.order if other in used[1:]]

    def _is_due(self, package: Package, task: str) -> bool:
        if task == _BUILD:
            return bool(missing_output(package)) and (task in package.tasks or self._root.has("nx.json"))
        is_check = re.search("test|spec|unit|lint|type|check|format|e2e|cov", task)
        return (
            task in package.tasks and not is_check and bool(without_linters(f"npm run {task}", package.tasks))
        )

    def _needed_by(self, package: Package, task: str) -> Iterator[tuple[Package, str]]:
        own = dig(package.table("turbo.json"), "tasks", task) if package != self._root else None
        settings = own or dig(self._settings, f"{package.name}#{task}") or dig(self._settings, task)
        declared, by_name = dig(settings or {}, "dependsOn"), self._imports.by_name
        for each in [
            *([f"^{_BUILD}"] if task == _BUILD else []),
            *(declared if isinstance(declared, list) else []),
        ]:
            name, _, other = each.rpartition("#") if isinstance(each, str) else ("", "", "")
            if other.startswith("^"):
                yield from ((member, other[1:]) for member in self._imports.used_by(package))
            elif other and (not name or name in by_name):
                yield by_name.get(name, package), other


def _names_own_output(package: Package, command: str) -> bool:
    """As `node --test dist/` does."""
    words = {posixpath.normpath(word.strip("\"'")).partition("/")[0] for word in command.split()}
    return has_readable_runner(command) and not words.isdisjoint(missing_output(package))
