"""Judging fixes for one tree. Review, `verify` and `fix` all label through here."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

from review.change.description import visible
from review.change.fix import FileEdit, Fix
from review.change.git import GitError, Repository
from review.change.revisions import Change
from review.change.source import Source
from review.change.syntax import is_prose_file, language_of
from review.change.units import Unit
from review.common.deadline import Deadline
from review.common.errors import SandboxError
from review.common.progress import Progress, silent
from review.policy import ChecksPolicy
from review.sandbox.protocol import Sandbox
from review.toolchains.cutoff import find_cutoff
from review.toolchains.detection import detect
from review.toolchains.node_tests import unrun_tests
from review.toolchains.project import SetupError, Tree
from review.verify.added_tests import compare_added_tests, refusal_of_tests, shows_the_fix
from review.verify.baseline import Baseline
from review.verify.calls.documented import ExampleRunner, Examples, sessions_for
from review.verify.calls.languages import language_for
from review.verify.comparison import Comparison
from review.verify.coverage import find_unreached, passing_tests
from review.verify.evidence import FIXES_NOTHING, Evidence, ProbeCheck, Verdict, judge, objection_to
from review.verify.guards.gaming import gaming_in
from review.verify.guards.protected import protected_as
from review.verify.guards.refusals import refusal_of
from review.verify.preparation.checkout import base_as_edits
from review.verify.preparation.preparer import Preparer
from review.verify.probe_runner import ProbeRunner
from review.verify.probes import probe_language_for
from review.verify.probes.protocol import ChangedLines, Subject
from review.verify.reach import Reach, SuiteSpec
from review.verify.reproduction import Reproduction
from review.verify.run_records import RunRecords
from review.verify.sandbox_config import SandboxConfig
from review.verify.suite import Files, Suite
from review.verify.whole_suite import WholeSuite

NO_TESTS = "no tests were found; name a command with --test-command or in .cupper.toml"


class Verifier:
    def __init__(
        self,
        repository: Repository,
        tree: str,
        base: str | None,
        policy: ChecksPolicy,
        sandbox_config: SandboxConfig,
        deadline: Deadline,
        progress: Progress = silent,
        description: str = "",
    ) -> None:
        files = frozenset(repository.list_files(tree))
        self._tree = Tree(repository, tree, files, sandbox_config.local, base or "HEAD")
        self._base, self._policy, self._sandbox_config = base, policy, sandbox_config
        self.deadline, self.progress = deadline, progress
        self._prepared: dict[SuiteSpec, WholeSuite | SetupError | None] = {}
        self._reach = Reach(self._tree, policy)
        self._description = visible(description)
        self._examples: dict[tuple[str, str], Examples] = {}
        self._base_edits: Files | None = None
        self._units: Collection[Unit] = ()
        self._background: tuple[ThreadPoolExecutor, Deadline] | None = None

    @classmethod
    def for_change(
        cls,
        change: Change,
        policy: ChecksPolicy,
        sandbox_config: SandboxConfig,
        deadline: Deadline,
        progress: Progress = silent,
    ) -> "Verifier":
        return cls(
            change.repository,
            change.head.tree,
            change.base,
            policy,
            sandbox_config,
            deadline,
            progress,
            change.stated_intent(),
        )

    @property
    def files(self) -> Tree:
        return self._tree

    @property
    def tree(self) -> str:
        return self._tree.id

    @property
    def sandbox_name(self) -> str | None:
        return (
            None
            if isinstance(self._sandbox_config.sandbox, SandboxError)
            else self._sandbox_config.sandbox.name
        )

    @contextmanager
    def affected_tests_first(self, units: Collection[Unit]) -> Iterator[None]:
        """Within it, a slow suite runs in the background, and the affected tests stand in for it."""
        with ThreadPoolExecutor(1, "suite") as pool:
            deadline = Deadline(within=self.deadline)
            self._units, self._background = units, (pool, deadline)
            try:
                yield
            finally:
                self._background = None
                deadline.cancel()

    @property
    def awaited(self) -> list[WholeSuite]:
        return [each for each in self._prepared.values() if isinstance(each, WholeSuite) and each.is_awaited]

    def finish_suites(self) -> list[WholeSuite]:
        """From here on, every suite is taken whole. Returns those that a part stood in for."""
        suites, self._background = self.awaited, None
        for suite in suites:
            suite.finish()
        return suites

    def suites_for(self, *paths: str) -> list[WholeSuite]:
        """Those that test these files. Raises SetupError or SandboxError where one cannot run."""
        found = (self._own_suite(spec, path) for path in paths for spec in self._reach.owners(path))
        return list(dict.fromkeys(filter(None, found)))

    def baselines_for(self, *paths: str) -> list[Baseline]:
        """The same, or the part of each that stands in for it."""
        return list(map(self._current, self.suites_for(*paths)))

    def baselines_reaching(self, *paths: str) -> list[Baseline]:
        """The same, and then the suites of the projects that use these files."""
        return list(map(self._current, self._suites_reaching(paths)))

    def _suites_reaching(self, paths: Sequence[str]) -> list[WholeSuite]:
        own, users = self.suites_for(*paths), []
        for spec in self._reach.users(paths):
            try:
                users.append(self._suite(spec))
            except SetupError as error:
                folder = spec.settings.directory or spec.toolchains[0][1]
                raise SetupError(f"the tests in ./{folder} can reach this code, and {error}") from error
        runs = {each: self._current(each).head for each in users if each}
        tested = (each for each, run in runs.items() if run.outcomes or run.problem)
        return list(dict.fromkeys([*own, *tested]))

    def can_set_up_base(self, path: str) -> bool:
        """For this file's tests, where head cannot be set up."""
        with suppress(SetupError, GitError):
            if base := self._base:
                tree = Tree.at(self._tree.repository, base)
                other = Verifier(
                    tree.repository, tree.id, base, self._policy, self._sandbox_config, self.deadline
                )
                return bool(other.suites_for(path))
        return False

    def environment_for(self, path: str) -> Suite | None:
        """Where this file's functions can be called, with or without tests.

        Never outside a sandbox: to trust one's tests is not to trust any call that might be made up.
        """
        language = language_for(path)
        if not (language or probe_language_for(path)) or self.sandbox_name in (None, "none"):
            return None
        spec = self._reach.owners(path)[0]
        # Another language's tests may reach the file, but their environment lacks its packages.
        if (self._suite(spec) or language is None) and (tested := self.suites_for(path)):
            return tested[0].suite.member_holding(path)
        if language is None:
            return None
        bare = {"command": language.PROGRAM, "directory": detect(self._tree, path, None)[0][1]}
        settings = spec.settings.model_copy(update=bare)
        prepared = self._suite(self._reach.spec(settings, path))
        return prepared.suite.member_holding(path) if prepared else None

    def suite_of(self, path: str) -> SuiteSpec:
        """Files with the same one share an environment. Nothing is prepared."""
        return self._reach.owners(path)[0]

    def probe_runner(
        self, path: str, hidden: Collection[str], changed: ChangedLines | None = None
    ) -> ProbeRunner:
        """In the environment of this file's tests. Raises SetupError where there is none."""
        language, suite = probe_language_for(path), self.environment_for(path)
        if language is None or suite is None:
            raise SetupError("probes need the sandbox" if language else f"{path} cannot be probed")
        return ProbeRunner(language, Subject(self._tree, path), suite, hidden, changed or ChangedLines())

    def examples_for(self, path: str, lines: Collection[int]) -> Examples | None:
        """The documented examples that bear on these lines of head."""
        language, content = language_for(path), self._tree.read(path)
        if language is None or content is None or not self._policy.examples or protected_as(path, self._tree):
            return None
        sessions = sessions_for(Source(path, content), lines, self._description, language)
        key = (path, repr([(session.target.start, session.is_from_description) for session in sessions]))
        if sessions and key not in self._examples:
            with suppress(SetupError, SandboxError):  # the tests report these
                if suite := self.environment_for(path):
                    runner = ExampleRunner(language, path, sessions)
                    self._examples[key] = Examples(suite, runner, self.base_files, self._policy.reruns)
        return self._examples.get(key)

    def on_base(self, path: str) -> Source | None:
        content = (self.base_files() or {}).get(path, self._tree.read(path)) if self._base else None
        return None if content is None else Source(path, content)

    def formatted(self, fix: Fix) -> Fix:
        """The fix as the project's own formatter would leave it."""
        with suppress(SetupError, SandboxError):  # `verify` reports these
            for baseline in self.suites_for(*fix.files) if refusal_of(fix, self._tree) is None else ():
                fix = baseline.tidiness.formatted(fix)
        return fix

    def verify(
        self, fix: Fix, aimed_at: Collection[str] = (), reproductions: Sequence[Reproduction] = ()
    ) -> Verdict:
        """`aimed_at` names failing tests that the fix is meant for; one that fixes none is not pursued.

        It must also make each of `reproductions` go away.
        """
        if fix.tree != self._tree.id:
            raise ValueError("the fix was made for another tree")
        if refusal := refusal_of(fix, self._tree):
            return judge(Evidence(refusal=refusal))
        try:
            probes = tuple(self._check_probes(fix, each) for each in reproductions)
            if any(each.objection for each in probes):
                return judge(Evidence(probes=probes))
            return judge(self._gather(fix, aimed_at, probes))
        except (SetupError, SandboxError) as error:
            return judge(Evidence(obstacle=str(error)))

    def verify_with_tests(self, fix: Fix, earned: Verdict | None, tests: Fix) -> tuple[Fix, Verdict]:
        """A fix, which may have no edits, joined with new files of tests. `earned` is its verdict alone."""
        whole = Fix(fix.tree, (*fix.edits, *tests.edits))
        if refusal := refusal_of_tests(tests, self._tree.files):
            return whole, judge(Evidence(refusal=refusal))
        try:
            baselines = self._to_try(fix, self.suites_for(*whole.files), has_own_check=False)
            for baseline in baselines:
                tests = baseline.tidiness.formatted(tests)
            whole = Fix(fix.tree, (*fix.edits, *tests.edits))
            alone = earned.evidence if earned else Evidence(sandbox=self.sandbox_name)
            added = tuple(compare_added_tests(baseline, whole, alone) for baseline in baselines)
            refusal = alone.refusal or _first(baseline.tidiness.objection(tests) for baseline in baselines)
            obstacle = alone.obstacle if baselines else NO_TESTS
            return whole, judge(replace(alone, added_tests=added, refusal=refusal, obstacle=obstacle))
        except (SetupError, SandboxError) as error:
            return whole, judge(Evidence(obstacle=str(error)))

    def regression_test(self, fix: Fix, test: Fix) -> Fix | None:
        """A new file of tests, formatted, if it fails on head and passes with the fix."""
        [path] = test.files
        baselines = [] if refusal_of_tests(test, self._tree.files) else self.baselines_for(path)
        for baseline in baselines[:1]:
            test = baseline.tidiness.formatted(test)
            if shows_the_fix(baseline, fix, test):
                return test
        return None

    def passing_on_head(self, path: str) -> set[str]:
        """Of the suites that test this file; empty where they cannot run."""
        with suppress(SetupError, SandboxError):
            heads = [baseline.head for baseline in self.baselines_for(path)]
            heads += [each.head for (file, _), each in self._examples.items() if file == path]
            return {test for head in heads if not head.problem for test in head.having("passed")}
        return set()

    def _gather(self, fix: Fix, aimed_at: Collection[str], probes: tuple[ProbeCheck, ...]) -> Evidence:
        """The cheapest runs first, and none after one that rules the fix out."""
        # A changelog beside the code does not call for a suite of its own.
        paths = [path for path in fix.files if not is_prose_file(path)] or list(fix.files)
        baselines = self._to_try(fix, self._suites_reaching(paths), has_own_check=bool(aimed_at or probes))
        # Examples count only where they tell for or against the fix.
        shown = tuple(each for each in self._compare_examples(fix) if each.fixed or each.regressions)
        if any(each.regressions for each in shown):
            return Evidence(shown, sandbox=self.sandbox_name)
        aims = {each: [test for test in aimed_at if each.head.fails(test)] for each in baselines}
        aimed = [baseline for baseline in baselines if aims[baseline]]
        if aimed_at and not shown and not aimed:
            return Evidence(obstacle=FIXES_NOTHING)
        if not (baselines or shown or probes):
            return Evidence(obstacle=NO_TESTS)

        screened = {each: each.screen(fix, aims[each]) for each in aimed or baselines[:1]}
        partial = {each: comparison for each, comparison in screened.items() if comparison}
        fixes_nothing = aimed and not shown and all(each and not each.fixed for each in screened.values())
        if fixes_nothing or any(map(objection_to, partial.values())):
            return self._ruled_out(fix, partial)

        whole: dict[Baseline, Comparison] = {}
        for baseline in dict.fromkeys([*aimed, *baselines]):
            whole[baseline] = baseline.compare(fix, is_a_guess=baseline in aimed and not screened[baseline])
            if objection_to(whole[baseline]):
                return self._ruled_out(fix, whole)
        return self._scrutinise(fix, whole, shown, probes, is_aimed=bool(aimed_at))

    def _ruled_out(self, fix: Fix, runs: Mapping[Baseline, Comparison]) -> Evidence:
        """A cheat is named, as it explains what the runs show."""
        cheats = (gaming_in(fix, runs[each], self._tree, each.suite.directory) for each in runs)
        return Evidence(tuple(runs.values()), _first(cheats), sandbox=self.sandbox_name)

    def _scrutinise(
        self,
        fix: Fix,
        whole: dict[Baseline, Comparison],
        shown: tuple[Comparison, ...],
        probes: tuple[ProbeCheck, ...],
        is_aimed: bool,
    ) -> Evidence:
        """What is left to check of a fix that makes no test worse."""

        unreached: str | None = None

        def gathered(refusal: str | None = None) -> Evidence:
            caveats = tuple(caveat for baseline in whole for caveat in baseline.caveats)
            runs = Evidence((*whole.values(), *shown), refusal, sandbox=self.sandbox_name, caveats=caveats)
            return replace(runs, probes=probes, unreached=unreached)

        if not any(each.fixed for each in (*whole.values(), *shown)) and not is_aimed:
            # The probes go first: they are quick, and often enough.
            runs = [(self._probes_of(each.reproduction), None) for each in probes]
            tests = passing_tests((each.suite, comparison) for each, comparison in whole.items())
            unreached = find_unreached(fix, self._tree, [*runs, *tests])
            whole = {each: replace(comparison, unreached=unreached) for each, comparison in whole.items()}
        elif shown:
            whole = {each: replace(comparison, unreached=None) for each, comparison in whole.items()}
        refusal = _first(gaming_in(fix, each, self._tree, "") for each in shown) or _first(
            gaming_in(fix, whole[each], self._tree, each.suite.directory, each.suite.run) for each in whole
        )
        if refusal or not judge(gathered()).backs_fix:
            return gathered(refusal)
        whole = {each: each.confirm(fix, comparison) for each, comparison in whole.items()}
        if not judge(gathered()).backs_fix:
            return gathered()
        owners = self.suites_for(*(path for path in fix.files if not is_prose_file(path)))
        return gathered(_first(each.tidiness.objection(fix) for each in owners or whole))

    def _check_probes(self, fix: Fix, seen: Reproduction) -> ProbeCheck:
        runner = self.probe_runner(seen.subject, seen.hidden)
        fault, *intended = runner.run(seen.scripts, fix.files)
        return ProbeCheck(seen, fault, tuple(intended))

    def _probes_of(self, seen: Reproduction) -> Suite:
        return self.probe_runner(seen.subject, seen.hidden).as_suite(seen.scripts)

    def _compare_examples(self, fix: Fix) -> Iterator[Comparison]:
        for edit in fix.edits:
            lines = {
                line for each in edit.replacements for line in range(min(each.start, each.end), each.end + 1)
            }
            if examples := self.examples_for(edit.path, lines):
                # One that the fix rewrites is no longer the project's word, for the fix or against it.
                void = examples.about_the_past | examples.rewritten_in(Source(edit.path, edit.after or b""))
                comparison = examples.compare(_at_both_paths(fix, edit)).without(void)
                if edit.new_path:  # that was not the tree which the fix makes, so it proves nothing
                    comparison = comparison.without(frozenset(comparison.fixed))
                if comparison.fixed and not comparison.regressions:
                    comparison = examples.confirm(fix, comparison)
                # Nor is one that failed before the change, and still does.
                stale = examples.failing_on_base & (comparison.with_fix or comparison.head).having("failed")
                yield comparison.without(comparison.flaky | stale)

    def _current(self, suite: WholeSuite) -> Baseline:
        if self._policy.scope == "affected":
            suite.keep_to_part(self._units, partial(self._record_base, suite))
        elif self._background:
            suite.begin_with_part(self._units, *self._background)
        return suite.current

    def _to_try(self, fix: Fix, suites: Sequence[WholeSuite], has_own_check: bool) -> list[Baseline]:
        for suite in suites:
            self._current(suite)
        return [suite.for_fix(fix, has_own_check) for suite in suites]

    def _record_base(self, suite: WholeSuite) -> None:
        """In an environment of the base's own, which nothing of this change has touched."""
        assert self._base is not None
        spec = next(spec for spec, prepared in self._prepared.items() if prepared is suite)
        self.progress("Recording which tests call what, on the base")
        with suppress(SetupError, GitError):
            tree, config = Tree.at(self._tree.repository, self._base), self._sandbox_config
            # An old base gets today's dependencies if head does, or the record would be of no use to head.
            config = replace(config, may_be_old=config.may_be_old and find_cutoff(self._tree) is not None)
            other = Verifier(
                tree.repository, tree.id, self._base, self._policy, config, self.deadline, self.progress
            )
            if on_base := other._suite(spec):
                on_base.run_and_record(self.deadline, "always")

    def _own_suite(self, spec: SuiteSpec, path: str) -> WholeSuite | None:
        suite = self._suite(spec)
        # Such as JavaScript that only Python's tests reach. Browser tests are the package's own.
        if suite is None and language_of(path) and not unrun_tests(self._tree, [path]):
            outer = self._reach.spec(spec.settings, "")
            return self._suite(outer) if path.startswith(outer.toolchains[0][1]) else None
        return suite

    def _suite(self, spec: SuiteSpec) -> WholeSuite | None:
        sandbox = self._sandbox_config.sandbox
        if isinstance(sandbox, SandboxError):
            raise sandbox
        if spec not in self._prepared:
            preparer = Preparer(
                self._tree, self._policy, self._sandbox_config, sandbox, self.deadline, self.progress
            )
            try:
                suite = preparer.prepare(spec.settings, spec.toolchains)
                self._prepared[spec] = self._with_records(suite, sandbox) if suite else None
            except SetupError as error:
                self._prepared[spec] = error
        prepared = self._prepared[spec]
        if isinstance(prepared, SetupError):
            raise prepared
        return prepared

    def _with_records(self, suite: Suite, sandbox: Sandbox) -> WholeSuite:
        config, suite = (
            self._sandbox_config,
            replace(suite, max_jobs=sandbox.max_jobs, progress=self.progress),
        )
        records = RunRecords(
            config.records, self._tree, suite, (sandbox.name, config.egress.private.cache_key)
        )
        return WholeSuite(suite, self._tree, self.base_files, self._policy, records)

    def base_files(self) -> Files | None:
        if self._base is not None and self._base_edits is None:
            self._base_edits = base_as_edits(self._tree, self._base)
        return self._base_edits


def _at_both_paths(fix: Fix, edit: FileEdit) -> Fix:
    """A renamed file's examples import it by its old name."""
    if not edit.new_path:
        return fix
    others = (each for each in fix.edits if each != edit)
    return Fix(fix.tree, (*others, replace(edit, new_path=None), edit.ends[1]))


def _first(reasons: Iterable[str | None]) -> str | None:
    return next(filter(None, reasons), None)
