"""One test command, with the checkout and environment in which it runs."""

import os
import posixpath
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from review.change.syntax import language_of
from review.common.deadline import Deadline
from review.common.progress import Progress, silent
from review.runners.calls import read_calls
from review.runners.node import NodeRunner
from review.runners.protocol import CallRecording, Order, Report, Runner
from review.runners.pytest import PytestRunner
from review.runners.results import WHOLE_SUITE, CheckRun
from review.sandbox.files import read_outputs
from review.sandbox.mounts import SYSTEM_PATH
from review.sandbox.protocol import Job, JobResult, Places, View, Workspace
from review.toolchains.recipe import SuiteRecipe, Tool, in_directory
from review.verify.blocked import Gaps
from review.verify.guards.protected import is_test_case_file
from review.verify.tool_caches import ToolCaches
from review.verify.waiting import still_running

Files = Mapping[str, bytes | None]
NOT_RUNNABLE = (126, 127)  # the shell's codes for a command that is missing or not executable


@dataclass(frozen=True)
class Suite:
    command: str
    directory: str
    runner: Runner
    recipe: SuiteRecipe
    workspace: Workspace
    timeout: float
    deadline: Deadline
    preamble: list[str] = field(default_factory=list)  # starts the services
    gaps: Gaps = field(default_factory=Gaps)
    max_jobs: int = 1  # runs at once, from as many threads
    progress: Progress = silent
    # The tests and files that a run takes where it is given none, with any file of tests among its edits.
    scope: frozenset[str] | None = None
    calls: CallRecording = None  # of a run with no edit, of all that is in scope
    is_short: bool = False  # its scope is a small share of the suite
    tool_caches: ToolCaches = field(default_factory=ToolCaches)

    @property
    def name(self) -> str:
        return f"{self.command} in {self.directory}" if self.directory else self.command

    def member_holding(self, path: str) -> "Suite":
        """In a workspace, the same environment as seen from the file's own package."""
        folders = (folder for folder in self.recipe.members if path.startswith(f"{folder}/"))
        folder = max(folders, key=len, default=None)
        return replace(self, directory=folder, command=self.recipe.members[folder]) if folder else self

    @property
    def is_python(self) -> bool:
        return isinstance(self.runner, PytestRunner)

    def holds_tests(self, path: str) -> bool:
        """By its name, and only in the languages whose runners can be given a file."""
        name = posixpath.basename(path)
        if self.is_python:
            is_named_so = name.endswith(".py") and name.startswith("test") and not name.startswith("testing")
            is_named_so |= name.endswith(("_test.py", "_tests.py"))
        else:
            is_script = language_of(path) in ("javascript", "typescript", "tsx")
            is_named_so = isinstance(self.runner, NodeRunner) and is_script
            is_named_so &= is_test_case_file(path) or "/__tests__/" in f"/{path}"
        return is_named_so and path.startswith(f"{self.directory}/".lstrip("/"))

    def group_for(self, path: str) -> str:
        """A file of tests, as the ids of its tests begin."""
        return path if isinstance(self.runner, NodeRunner) else posixpath.relpath(path, self.directory or ".")

    def run(
        self,
        files: Files | None = None,
        only: Collection[str] | None = None,
        trace: Collection[str] = (),
        timeout: float | None = None,
        seed: int = 0,
        may_be_warm: bool = True,
    ) -> CheckRun:
        return self.run_for_outputs(files or {}, only, trace, timeout, seed, may_be_warm)[0]

    def run_for_outputs(
        self,
        files: Files,
        only: Collection[str] | None,
        trace: Collection[str] = (),
        timeout: float | None = None,
        seed: int = 0,
        may_be_warm: bool = True,
    ) -> tuple[CheckRun, Mapping[str, bytes]]:
        """The run, and the files that it left in the outputs folder.

        `seed` is Python's hash seed. Runs that are compared share one, and each rerun has another.
        """
        calls = None if files or seed or only is not None else self.calls
        if only is None and self.scope is not None:
            edited = (
                path for path, content in files.items() if content is not None and self.holds_tests(path)
            )
            only = self.scope.union(map(self.group_for, edited))
        # A fork has only the plugins that its process started with, and shares their open files.
        is_plain = isinstance(self.runner, PytestRunner) and not self.runner.plugin
        is_warm = may_be_warm and only and is_plain and not self.preamble
        loaded = frozenset(only or ()) | (self.scope or frozenset()) if is_warm else None
        order = Order(self.command, self.workspace.places, only, trace, calls, loaded, self.is_short)
        invocation = self.runner.invoke(order)
        is_fixed = "PYTHONHASHSEED" in self.recipe.settings_variables
        lines = [*([] if is_fixed else [f"export PYTHONHASHSEED={seed}"]), *self.preamble, invocation.script]
        key = (self.name, self.scope or loaded, seed) if loaded else None
        how_far = partial(self._how_far, order)
        result = self.shell("\n".join(lines), files, invocation.inputs, timeout, how_far, key)
        run = self._check_run(result, self.runner.read(order, result))
        return replace(run, calls=read_calls(result.outputs) if calls else None), result.outputs

    def run_tool(self, tool: Tool, script: str, files: Files) -> JobResult:
        return self.tool_caches.run(tool, script, files, self.shell, self.workspace.places)

    def shell(
        self,
        script: str,
        files: Files,
        inputs: Mapping[str, bytes] | None = None,
        timeout: float | None = None,
        how_far: Callable[[Path], str] | None = None,
        warm_key: Hashable = None,
    ) -> JobResult:
        def report(seconds: float, writable: Sequence[Path]) -> None:
            what = f"`{self.command}`" if how_far else "A check in the sandbox"
            self.progress(
                still_running(what, seconds, how_far(writable[0]) if how_far else "", self.deadline)
            )

        limit = min(timeout or self.timeout, self.timeout)
        job = job_for(self.recipe, self.workspace.places, in_directory(self.directory, script), limit)
        return self.workspace.run(
            replace(job, files=files, inputs=inputs or {}, warm_key=warm_key, on_wait=report), self.deadline
        )

    def _how_far(self, order: Order, outputs: Path) -> str:
        report = self.runner.read(order, JobResult(0, "", 0, outputs=read_outputs(outputs)))
        if not (report and report.outcomes):
            return ""
        total = f" of {report.collected:,}" if report.collected else ""
        return f"{len(report.outcomes):,}{total} tests have run"

    def _check_run(self, result: JobResult, report: Report | None) -> CheckRun:
        problem = result.stopped
        exit_code_only = report is None
        # Runners exit 0 on the failures that they report, so any other code may have ended a chain of steps.
        ran_to_end = not result.exit_code or bool(report and report.explains_exit)
        cut_short = (report and report.cut_short) or (None if ran_to_end else f"exit code {result.exit_code}")
        if report is None:
            report = Report()
            report.add(
                WHOLE_SUITE, "failed" if result.exit_code else "passed", result.output, bool(result.exit_code)
            )
            if result.exit_code in NOT_RUNNABLE or result.last_words.endswith("No module named pytest"):
                problem = problem or f"could not start: {result.last_words}"
        elif result.exit_code and not (report.outcomes or report.is_complete or report.crashed_in):
            report.add(WHOLE_SUITE, "failed", result.output, unloaded=True)
        elif not report.is_complete:
            problem = (
                problem or f"ended early with exit code {result.exit_code}, before every test had reported"
            )
        elif not ran_to_end and report.outcomes and not report.messages:
            report.add(WHOLE_SUITE, "failed", result.output)
        return CheckRun(
            self.command,
            result.exit_code or int(bool(report.messages)),
            report.outcomes,
            report.messages,
            frozenset(report.unloaded),
            report.reached,
            exit_code_only,
            problem,
            result.seconds,
            self.name,
            cut_short,
            report.subtests,
            frozenset(report.expected_failures),
            self.gaps.blocked(report.messages),
            self.gaps.missing,
            None if result.stopped else report.crashed_in,
            self.scope is not None,
            start_up_seconds=result.start_up_seconds,
        )


def job_for(recipe: SuiteRecipe, places: Places, script: str, timeout: float) -> Job:
    system = [Path(folder) for folder in SYSTEM_PATH.split(":")]
    # A toolchain that lives in /usr/bin must not put the system's Python ahead of the project's.
    folders = [*dict.fromkeys(folder for folder in recipe.programs if folder not in system), *system]
    variables = {
        "PATH": os.pathsep.join(map(str, folders)),
        "NO_COLOR": "1",
        "CUPPER_TOOLS": str(places.tools),
    }
    view = View(tuple(recipe.readable), tuple(recipe.hidden), recipe.borrowed)
    return Job(script, timeout, variables | recipe.variables | recipe.settings_variables, view)
