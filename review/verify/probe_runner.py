"""Running probes in the sandbox, in the environment of the project's tests."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePosixPath

from review.change.syntax import lines_of, parse, walk
from review.change.units import Unit
from review.runners.protocol import Invocation, Order, Report
from review.sandbox.protocol import JobResult
from review.verify.calls.conditions import conditions_of
from review.verify.probes import python
from review.verify.probes.compiled import CompiledLanguage
from review.verify.probes.protocol import ChangedLines, ProbeJob, ProbeLanguage, Subject
from review.verify.probes.services import can_restore
from review.verify.probes.sides import SIDE_FILE, Sides
from review.verify.reproduction import ProbeResult, same_output
from review.verify.suite import Files, Suite

PROBES = "the probes"  # stands for their command
_SIMPLE_STATEMENTS = ("expression_statement", "return_statement", "raise_statement", "parameters")


def changed_lines(units: Sequence[Unit]) -> ChangedLines:
    """With the rest of each statement that holds one, since a tracer sees only some of its lines."""
    in_functions, at_import = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for source, grouped in groupby(units, key=lambda unit: unit.source):
        root = parse(source)
        nodes = [node for node in walk(root) if node.type in _SIMPLE_STATEMENTS] if root else []
        statements = {line: lines_of(node) for node in nodes for line in lines_of(node)}
        for unit in grouped:
            lines = (in_functions if unit.is_function else at_import)[source.path]
            lines.update(each for line in unit.changed for each in statements.get(line, [line]))
    return ChangedLines(in_functions, at_import)


@dataclass(frozen=True)
class ProbeRunner:
    """As a suite's runner it passes every probe that ran, which is all that coverage needs."""

    language: ProbeLanguage
    subject: Subject
    environment: Suite
    hidden: Collection[str]
    changed: ChangedLines = field(default_factory=ChangedLines)
    scripts: Sequence[str] = ()
    can_select = False

    def run(self, scripts: Sequence[str], files: Files, seed: int = 0) -> list[ProbeResult]:
        if scripts[1:] and self._needs_a_job_each:
            return [self.run([script], files, seed)[0] for script in scripts]
        run, outputs = self.as_suite(scripts).run_for_outputs(files, None, seed=seed)
        # A probe that kills the script has the last word in its report.
        results = [] if run.exit_code and SIDE_FILE in files else self.language.results(outputs, self.subject)
        return [*results, *[ProbeResult()] * len(scripts)][: len(scripts)]

    def run_on_both(self, scripts: Sequence[str], sides: Sides) -> list[tuple[ProbeResult, ProbeResult]]:
        """On head, where it is seen whether they execute a changed line, and on the base."""
        on_head = self.run(scripts, self.language.traced(self.subject, self.changed))
        return list(zip(on_head, self.run(scripts, sides.base_files), strict=True))

    def run_blind(
        self, scripts: Sequence[str], sides: Sides, opened: Collection[str]
    ) -> list[tuple[ProbeResult, ProbeResult]]:
        """On head and on the base, with another hash seed. `opened` are the base's own data files."""
        blind_files = self.language.blind_files(sides, opened)
        on_head, on_base = (self.run(scripts, files, seed=1) for files in blind_files)
        if all(map(_needs_its_own_files, on_base, on_head)):
            on_base = self.run(scripts, sides.base_files, seed=1)
        return list(zip(on_head, on_base, strict=True))

    def as_suite(self, scripts: Sequence[str]) -> Suite:
        return replace(self.environment, command=PROBES, runner=replace(self, scripts=scripts))

    def invoke(self, order: Order) -> Invocation:
        places = order.places
        # What a probe prints goes to a model, so it must not find what no model may see, even in history.
        removed = "".join(f"{places.tree / path}\0" for path in (".git", *self.hidden, *self._bytecode))
        folder = places.inputs / "probes"
        start = self.language.invocation(
            ProbeJob(self.subject, self.scripts, self.changed, self.environment, folder)
        )
        lines = [
            f"xargs -0 rm -rf -- <{shlex.quote(str(folder / 'removed'))} || exit 1",
            *self._exports,
            f"{start.script} </dev/null",
        ]
        inputs = {**start.inputs, "removed": removed.encode(errors="surrogateescape")}
        return Invocation("\n".join(lines), {f"probes/{name}": each for name, each in inputs.items()})

    def read(self, order: Order, result: JobResult) -> Report:
        results = list(self.language.results(result.outputs, self.subject))
        report = Report(is_complete=len(results) == len(self.scripts))
        for number, each in enumerate(results, 1):
            report.add(f"probe {number}", "passed" if each.ran else "skipped")
        return report

    @property
    def _needs_a_job_each(self) -> bool:
        """A job starts the services afresh. Compiled probes would each pay for a build."""
        if self.language is python:
            return not can_restore(self.environment)
        return bool(self.environment.preamble) and not isinstance(self.language, CompiledLanguage)

    @property
    def _exports(self) -> list[str]:
        """What the test command sets for its tests. Only Python's and Node's runners report that."""
        return [] if isinstance(self.language, CompiledLanguage) else conditions_of(self.environment).exports

    @property
    def _bytecode(self) -> list[str]:
        modules = (PurePosixPath(path) for path in self.hidden if path.endswith(".py"))
        return sorted({str(path.with_name("__pycache__")) for path in modules})


def _needs_its_own_files(base: ProbeResult, head: ProbeResult) -> bool:
    """As where the change drops a dependency, or its fixtures use something that it adds."""
    is_unfit = (base.fails_in_helpers or base.fails_in_set_up) and not same_output(base.shown, head.shown)
    return is_unfit or (base.fails_to_import and base.crashes)
