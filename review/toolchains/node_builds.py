"""What must be built or generated before a JavaScript package's tests can run."""

import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from review.change.javascript_modules import ENDINGS, files_at
from review.toolchains.node_packages import Package, package_holding
from review.toolchains.node_scripts import has_readable_runner, without_linters
from review.toolchains.project import dig
from review.toolchains.recipe import Step, in_directory

_BUILD, _TEST = "build", "test"
_IMPORTED = re.compile(r"""(?:from|import|require)[ (]*['"]((?:@[\w.-]+/)?[\w.-]+)['"/]""")


def build_steps(
    root: Package, tested: Mapping[Package, str], tasks: Collection[str], manager: str
) -> list[Step]:
    """For these packages with their test commands, each step after those that it needs.

    `tasks` are the ones that the root's test script hands to the members.
    """
    graph = _TaskGraph(root)
    for package, command in tested.items():
        for task in (*tasks, _TEST):
            graph.add(package, task, runs="test" not in task)
        if _tests_own_output(package, command):
            graph.add(package, _BUILD, is_needed=True)
    steps: list[Step] = []
    for package in graph.packages:
        steps += lifecycle_steps(package) if package != root else ()
    for package, task in graph.order:
        script = in_directory(package.folder, f"{manager} run {shlex.quote(task)}")
        if task not in package.scripts or package.tasks.get(task) != package.scripts[task]:
            name = package.nx_project.get("name") or package.name or posixpath.basename(package.folder)
            script = in_directory(root.folder, f"nx run {shlex.quote(f'{name}:{task}')}")
        steps.append(Step(f"run {task} in ./{package.folder}", script, is_optional=True))
    return steps


def lifecycle_steps(package: Package) -> Iterator[Step]:
    """What the installer would have run, had it seen the sources."""
    for name in ("postinstall", "prepare"):
        if (script := package.scripts.get(name)) and not re.search("husky|hook", script):
            place = f" in ./{package.folder}" * (package != package.workspace)
            script = f'PATH="$PWD/node_modules/.bin:$PATH"\n{script}'
            yield Step(f"run the {name} script{place}", in_directory(package.folder, script), True, True)


class _TaskGraph:
    """As Turborepo and Nx order tasks, with `^build` taken for granted. Only missing output is built."""

    def __init__(self, root: Package) -> None:
        self._root, self._seen = root, set[tuple[Package, str]]()
        self._by_name = {member.name: member for member in root.members if member.name}
        self._imports = _imports_among(root, self._by_name)
        turbo = root.table("turbo.json") or root.table("turbo.jsonc")
        self._settings = (
            turbo.get("tasks") or turbo.get("pipeline") or root.nx_settings.get("targetDefaults") or {}
        )
        self.packages: dict[Package, None] = {}
        self.order: list[tuple[Package, str]] = []

    def add(self, package: Package, task: str, runs: bool = True, is_needed: bool = False) -> None:
        if (package, task) not in self._seen:
            self._seen.add((package, task))
            for other, earlier in self._needed_by(package, task):
                self.add(other, earlier, "test" not in earlier)
            self.packages[package] = None
        elif not is_needed:
            return
        if runs and (package, task) not in self.order and (is_needed or self._is_due(package, task)):
            self.order.append((package, task))

    def _is_due(self, package: Package, task: str) -> bool:
        if package == self._root:  # its tasks only hand the work to the members
            return False
        if task == _BUILD:
            return bool(_missing_output(package)) and (task in package.tasks or self._root.has("nx.json"))
        is_check = re.search("lint|type|check|format|e2e|cov", task)
        return (
            task in package.tasks and not is_check and bool(without_linters(f"npm run {task}", package.tasks))
        )

    def _needed_by(self, package: Package, task: str) -> Iterator[tuple[Package, str]]:
        names = sorted((package.dependencies | self._imports[package]) & self._by_name.keys())
        used = [self._by_name[name] for name in names if name != package.name]
        own = dig(package.table("turbo.json"), "tasks", task) if package != self._root else None
        settings = own or dig(self._settings, f"{package.name}#{task}") or dig(self._settings, task)
        declared = dig(settings, "dependsOn")
        for each in [f"^{_BUILD}", *(declared if isinstance(declared, list) else ())]:
            name, _, other = each.rpartition("#") if isinstance(each, str) else ("", "", "")
            if other.startswith("^"):
                yield from ((member, other[1:]) for member in used)
            elif other and (not name or name in self._by_name):
                yield self._by_name.get(name, package), other


def _imports_among(root: Package, members: Mapping[str, Package]) -> Mapping[Package, set[str]]:
    """npm and Nx let a member import another that it does not declare."""
    tree, imports = root.tree, defaultdict[Package, set[str]](set)
    if unbuilt := [name.replace(".", r"\.") for name, member in members.items() if _missing_output(member)]:
        found = tree.files_matching(f"""(from|import|require)[ (]*['"]({"|".join(unbuilt)})['"/]""")
        blobs = {
            path: tree.entries[path].id for path in found if path.endswith((*ENDINGS, ".vue", ".svelte"))
        }
        contents = tree.repository.read_blobs(blobs.values())
        for path, blob in blobs.items():
            imports[package_holding(tree, path)].update(
                _IMPORTED.findall(contents[blob].decode(errors="replace"))
            )
    return imports


def _missing_output(package: Package) -> set[str]:
    """The first part of the path of each entry point that the tree lacks, such as `dist`."""
    entries = _strings_in([package.manifest.get(key) for key in ("main", "module", "exports", "bin")])
    paths = {posixpath.normpath(each) for each in entries if not re.search(r"\.d\.[cm]?ts$", each)}
    files = package.tree.files
    return {
        path.partition("/")[0]
        for path in paths
        if package.path(path.partition("/")[0]) not in package.tree.folders
        if "*" not in path.partition("/")[0] and not files_at(package.path(path), files)
    }


def _tests_own_output(package: Package, command: str) -> bool:
    """Unless the test command has other steps, which then build it."""
    output = "|".join(map(re.escape, sorted(_missing_output(package))))
    if not output or _BUILD not in package.tasks or not all(map(has_readable_runner, command.split("&&"))):
        return False
    pattern = f"""(from|import|require)[ (]*['"](\\.\\.?/)+({output})['"/]"""
    importers = package.tree.files_matching(pattern, package.path("*"))
    return bool(re.search(rf"\s(\./)?({output})(/|\s|$)", command)) or any(
        re.search("test|spec", path) for path in importers
    )


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(each)
