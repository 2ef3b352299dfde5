"""Judging fixes for one tree. Review, `verify` and `fix` all label through here."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from pathspec import GitIgnoreSpec

from review.change.fix import Fix
from review.change.git import Repository
from review.change.revisions import Change
from review.change.source import Source
from review.change.syntax import is_prose_file, language_of
from review.deadline import Deadline
from review.errors import SandboxError
from review.policy import ChecksPolicy, SuitePolicy
from review.probes.documented import ExampleRunner, Examples, sessions_for
from review.probes.languages import language_for
from review.progress import Progress, silent
from review.stack.prompts import visible
from review.verify.added_tests import judge_with_tests, refusal_of_tests
from review.verify.baseline import Baseline
from review.verify.checkout import base_as_edits
from review.verify.evidence import Comparison, Evidence, Verdict, judge
from review.verify.gaming import gaming_in
from review.verify.guards import refusal_of
from review.verify.lab import Lab
from review.verify.preparation import Preparer, Toolchains
from review.verify.protected import protected_as
from review.verify.suite import Files, Suite
from review.verify.toolchains.detection import detect
from review.verify.toolchains.project import SetupError, Tree

NO_TESTS = "no tests were found; name a command with --test-command or in .cupper.toml"


class Verifier:
    def __init__(
        self,
        repository: Repository,
        tree: str,
        base: str | None,
        policy: ChecksPolicy,
        lab: Lab,
        deadline: Deadline,
        progress: Progress = silent,
        description: str = "",
    ) -> None:
        files = frozenset(repository.list_files(tree))
        self._tree = Tree(repository, tree, files, lab.local, base or "HEAD")
        self._base, self._policy, self._lab = base, policy, lab
        self._deadline, self._progress = deadline, progress
        self._prepared: dict[tuple[str, Toolchains], Baseline | SetupError | None] = {}
        self._description = visible(description)
        self._examples: dict[tuple[str, str], Examples] = {}
        self._base_edits: Files | None = None

    @classmethod
    def for_change(
        cls, change: Change, policy: ChecksPolicy, lab: Lab, deadline: Deadline, progress: Progress = silent
    ) -> "Verifier":
        return cls(
            change.repository, change.head.tree, change.base, policy, lab, deadline, progress, change.story()
        )

    @property
    def files(self) -> Tree:
        return self._tree

    @property
    def tree(self) -> str:
        return self._tree.id

    @property
    def sandbox_name(self) -> str | None:
        return None if isinstance(self._lab.sandbox, SandboxError) else self._lab.sandbox.name

    def baselines_for(self, *paths: str) -> list[Baseline]:
        """The suites that test these files. Raises SetupError or SandboxError where one cannot run."""
        found = (self._baseline(settings, path) for path in paths for settings in self._settings_for(path))
        return list(dict.fromkeys(filter(None, found)))

    def environment_for(self, path: str) -> Suite | None:
        """Where this file's functions can be called, with or without tests.

        Never outside a sandbox: to trust one's tests is not to trust any call that might be made up.
        """
        language = language_for(path)
        if language is None or self.sandbox_name in (None, "none"):
            return None
        if tested := self.baselines_for(path):
            return tested[0].suite
        bare = {"command": language.PROGRAM, "directory": detect(self._tree, path, None)[0][1]}
        prepared = self._baseline(self._settings_for(path)[0].model_copy(update=bare), path)
        return prepared.suite if prepared else None

    def examples_for(self, path: str, lines: Collection[int]) -> Examples | None:
        """The documented examples that bear on these lines of head."""
        language, content = language_for(path), self._tree.read(path)
        if language is None or content is None or not self._policy.examples or protected_as(path):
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
            for baseline in self.baselines_for(*fix.files) if refusal_of(fix) is None else ():
                fix = baseline.tidiness.formatted(fix)
        return fix

    def verify(self, fix: Fix, aimed_at: Collection[str] = ()) -> Verdict:
        """`aimed_at` names failing tests that the fix is meant for; one that mends none is not pursued."""
        if fix.tree != self._tree.id:
            raise ValueError("the fix was made for another tree")
        if refusal := refusal_of(fix):
            return judge(Evidence(refusal=refusal))
        try:
            return judge(self._gather(fix, aimed_at))
        except (SetupError, SandboxError) as error:
            return judge(Evidence(obstacle=str(error)))

    def verify_with_tests(self, fix: Fix, earned: Verdict | None, tests: Fix) -> tuple[Fix, Verdict]:
        """A fix, which may have no edits, joined with new files of tests. `earned` is its verdict alone."""
        whole = Fix(fix.tree, (*fix.edits, *tests.edits))
        if refusal := refusal_of_tests(tests, self._tree.files):
            return whole, judge(Evidence(refusal=refusal))
        try:
            baselines = self.baselines_for(*whole.files)
            for baseline in baselines:
                tests = baseline.tidiness.formatted(tests)
            whole = Fix(fix.tree, (*fix.edits, *tests.edits))
            return whole, judge_with_tests(baselines, whole, tests, earned, self.sandbox_name)
        except (SetupError, SandboxError) as error:
            return whole, judge(Evidence(obstacle=str(error)))

    def passing_on_head(self, path: str) -> set[str]:
        """Of the suites that test this file; empty where they cannot run."""
        with suppress(SetupError, SandboxError):
            heads = [baseline.head for baseline in self.baselines_for(path)]
            heads += [each.head for (file, _), each in self._examples.items() if file == path]
            return {test for head in heads if not head.problem for test in head.having("passed")}
        return set()

    def _gather(self, fix: Fix, aimed_at: Collection[str]) -> Evidence:
        # A changelog beside the code does not call for a suite of its own.
        baselines = self.baselines_for(
            *([path for path in fix.files if not is_prose_file(path)] or fix.files)
        )
        # Examples are quick, so they go first. They count only where they tell for or against the fix.
        shown = [each for each in self._compare_examples(fix) if each.fixed or each.regressions]
        aims = [[test for test in aimed_at if test in baseline.head.outcomes] for baseline in baselines]
        if any(each.regressions for each in shown):
            return Evidence(tuple(shown), sandbox=self.sandbox_name)
        if aimed_at and not shown and not any(aims):
            return Evidence(obstacle="it mends none of the tests that it was aimed at")
        if not (baselines or shown):
            return Evidence(obstacle=NO_TESTS)
        comparisons = [
            baseline.compare(fix, aim, needs_coverage=not shown)
            for baseline, aim in zip(baselines, aims, strict=True)
        ]
        evidence = Evidence((*comparisons, *shown), sandbox=self.sandbox_name)
        refusal = next(filter(None, (gaming_in(fix, each, self._tree, "") for each in shown)), None)
        for baseline, comparison in zip(baselines, comparisons, strict=True):
            refusal = refusal or gaming_in(fix, comparison, self._tree, baseline.suite.directory)
            if refusal is None and judge(evidence).backs_fix:
                refusal = baseline.tidiness.objection(fix)
        caveats = tuple(caveat for baseline in baselines for caveat in baseline.caveats)
        return replace(evidence, refusal=refusal, caveats=caveats)

    def _compare_examples(self, fix: Fix) -> Iterator[Comparison]:
        for edit in fix.edits:
            lines = {
                line for each in edit.replacements for line in range(min(each.start, each.end), each.end + 1)
            }
            if examples := self.examples_for(edit.path, lines):
                # One that the fix rewrites is no longer the project's word, for the fix or against it.
                void = examples.about_the_past | examples.rewritten_in(Source(edit.path, edit.after or b""))
                comparison = examples.compare(fix, (), needs_coverage=False).without(void)
                # Nor is one that failed before the change, and still does.
                stale = examples.failing_on_base & (comparison.with_fix or comparison.head).having("failed")
                yield comparison.without(comparison.flaky | stale)

    def _settings_for(self, path: str) -> list[SuitePolicy]:
        suites = self._policy.suites
        matching: list[SuitePolicy] = [
            s for s in suites if GitIgnoreSpec.from_lines(s.paths).match_file(path)
        ]
        return matching or [self._policy]

    def _baseline(self, settings: SuitePolicy, path: str) -> Baseline | None:
        sandbox = self._lab.sandbox
        if isinstance(sandbox, SandboxError):
            raise sandbox
        toolchains = detect(self._tree, path, settings.command)
        key = (settings.model_dump_json(), toolchains)
        if key not in self._prepared:
            preparer = Preparer(self._tree, self._policy, self._lab, sandbox, self._deadline, self._progress)
            try:
                suite = preparer.prepare(settings, toolchains)
                self._prepared[key] = Baseline(suite, self.base_files, self._policy.reruns) if suite else None
            except SetupError as error:
                self._prepared[key] = error
        prepared = self._prepared[key]
        if isinstance(prepared, SetupError):
            raise prepared
        if prepared is None and language_of(path):
            return self._baseline(settings, "")  # such as JavaScript that only a Python project's tests reach
        return prepared

    def base_files(self) -> Files | None:
        if self._base is not None and self._base_edits is None:
            self._base_edits = base_as_edits(self._tree, self._base)
        return self._base_edits
