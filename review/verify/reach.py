"""Which suites can reach a file: its own, and those of every project that uses it."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from review.change.syntax import is_prose_file, language_of
from review.policy import ChecksPolicy, PathSuitePolicy, SuitePolicy
from review.toolchains.detection import Toolchain, Toolchains, declared_names, detect, project_folder
from review.toolchains.project import Tree

# What lies here is sample input or a record, or uses a published version.
_NOT_USERS_PATTERNS = """
    .*/ example/ examples/ samples/ templates/ fixtures/ __fixtures__/ testdata/ node_modules/ vendor/
    third_party/ *.lock *-lock.* go.sum .cupper.toml .gitignore CODEOWNERS
"""
NOT_USERS = GitIgnoreSpec.from_lines(_NOT_USERS_PATTERNS.split())
_NEVER_IMPORTED = {"", "test", "tests", "conftest", "setup", "__init__"}


@dataclass(frozen=True)
class SuiteSpec:
    """A suite before it is prepared."""

    settings: SuitePolicy = field(compare=False)
    toolchains: Toolchains
    key: str

    @property
    def identity(self) -> object:
        """A command that the policy names is one suite, whichever file leads to it."""
        return self.key if self.settings.command else self


class Reach:
    def __init__(self, tree: Tree, policy: ChecksPolicy) -> None:
        self._tree, self._policy = tree, policy
        self._patterns = [(suite, GitIgnoreSpec.from_lines(suite.paths)) for suite in policy.suites]
        self._mentions: dict[frozenset[str], list[str]] = {}
        self._users: dict[frozenset[str], list[SuiteSpec]] = {}

    def spec(self, settings: SuitePolicy, path: str) -> SuiteSpec:
        return SuiteSpec(settings, detect(self._tree, path, settings.command), settings.model_dump_json())

    def owners(self, path: str) -> list[SuiteSpec]:
        matching: list[SuitePolicy] = [suite for suite, paths in self._patterns if paths.match_file(path)]
        return [self.spec(settings, path) for settings in matching or [self._policy]]

    def users(self, paths: Collection[str]) -> list[SuiteSpec]:
        """The other suites whose files name these or their projects, and those that use them in turn."""
        if (key := frozenset(paths)) not in self._users:
            own = {spec.identity for path in paths for spec in self.owners(path)}
            found = {} if self._identities <= own else {spec.identity: spec for spec in self._reaching(paths)}
            self._users[key] = [spec for identity, spec in found.items() if identity not in own]
        return self._users[key]

    def _reaching(self, paths: Collection[str]) -> Iterator[SuiteSpec]:
        yield from self._misplaced
        names = defaultdict[str, set[str]](set)
        for path in paths:
            names[self._folder_of(path)].add(PurePosixPath(path).name)
        # Any language can run or read a file by its name. Only its own can import a project.
        users = [file for each in names for file in self._naming(each, names[each], self._file_names_in)]
        files, followed = [*paths, *users], set[tuple[str, Toolchain]]()
        for file in files:
            yield from self.owners(file)
            folder, toolchain = project = self._folder_of(file), self._toolchain_of(file)
            if project not in followed:
                followed.add(project)
                importers = self._naming(folder, self._import_names_of(folder), self._import_names_of)
                files += [each for each in importers if self._toolchain_of(each) is toolchain]

    def _naming(self, folder: str, names: set[str], own_names: Callable[[str], set[str]]) -> Iterator[str]:
        """Where two projects each have a `main.py` or a `utils`, each means its own."""
        for other in dict.fromkeys(map(self._folder_of, self._mentioning(names))):
            foreign = names if other == folder else names - own_names(other)
            yield from (file for file in self._mentioning(foreign) if self._folder_of(file) == other)

    def _file_names_in(self, folder: str) -> set[str]:
        return {PurePosixPath(file).name for file in self._projects[folder]}

    def _import_names_of(self, folder: str) -> set[str]:
        """What code elsewhere would call the project in this folder: by path, by package or by module."""
        # A Python module is imported by its own name, and so is whatever lies at the repository's root.
        modules = {
            re.split(r"[/.]", re.sub(r"^/?((src|lib)/)?", "", file.removeprefix(folder)))[0]
            for file in self._projects[folder]
            if language_of(file) == "python" or (language_of(file) and not folder)
        }
        return {PurePosixPath(folder).name, *declared_names(self._tree, folder), *modules} - _NEVER_IMPORTED

    def _mentioning(self, words: Collection[str]) -> list[str]:
        if (key := frozenset(words)) not in self._mentions:
            alternatives = "|".join(re.sub(r"([][.*+?^$(){}|\\])", r"\\\1", word) for word in sorted(words))
            pattern = f"(^|[^[:alnum:]_])({alternatives})([^[:alnum:]_]|$)"
            files = self._tree.files_matching(pattern) if words else []
            self._mentions[key] = [f for f in files if not (is_prose_file(f) or NOT_USERS.match_file(f))]
        return self._mentions[key]

    def _toolchain_of(self, path: str) -> Toolchain:
        return detect(self._tree, path, None)[0][0]

    def _folder_of(self, path: str) -> str:
        placed = (suite.directory for suite, paths in self._patterns if paths.match_file(path))
        return max([project_folder(self._tree, path), *placed], key=len)

    @cached_property
    def _projects(self) -> defaultdict[str, list[str]]:
        projects = defaultdict[str, list[str]](list)
        for file in self._tree.files:
            projects[self._folder_of(file)].append(file)
        return projects

    @cached_property
    def _identities(self) -> set[object]:
        """Of every suite there may be. Most repositories have one, and need no search."""
        samples = {(file.rpartition("/")[0], language_of(file)): file for file in self._tree.files}
        detected = (self.spec(self._policy, file) for (_, language), file in samples.items() if language)
        named = (self.spec(each, "") for each in (*self._policy.suites, self._policy))
        return {spec.identity for spec in (*detected, *(named if self._policy.suites else ()))}

    @cached_property
    def _misplaced(self) -> list[SuiteSpec]:
        """Suites with a path that matches no file. As it may be mistyped, they always run."""

        def is_misplaced(suite: PathSuitePolicy) -> bool:
            patterns = (GitIgnoreSpec.from_lines([each]) for each in suite.paths if not each.startswith("!"))
            return not all(any(each.match_files(self._tree.files)) for each in patterns)

        return [
            self.spec(suite, f"{suite.directory}/any".lstrip("/"))
            for suite in self._policy.suites
            if is_misplaced(suite) and any(file.startswith(suite.directory) for file in self._tree.files)
        ]
