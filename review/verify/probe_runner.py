"""Running probes in the sandbox, in the environment of the project's tests."""

import json
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import PurePosixPath

from pydantic import TypeAdapter

from review.change.syntax import lines_of, parse, walk
from review.change.units import Unit
from review.runners.protocol import Invocation, Order, Report
from review.sandbox.protocol import JobResult
from review.sandbox.scripts import script
from review.verify.reproduction import PROBE_SECONDS, ProbeResult
from review.verify.suite import Files, Suite

PROBES = "the probes"  # stands for their command
SIDE_FILE = ".cupper-side.json"  # makes a run blind
_REPORT = "probes.jsonl"
_PATIENCE_SECONDS = 3 * PROBE_SECONDS
_SIMPLE_STATEMENTS = ("expression_statement", "return_statement", "raise_statement", "parameters")
_Result = TypeAdapter(ProbeResult)


@dataclass(frozen=True)
class ChangedLines:
    in_functions: Mapping[str, Collection[int]] = field(default_factory=dict)
    at_import: Mapping[str, Collection[int]] = field(default_factory=dict)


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

    environment: Suite
    exports: Sequence[str]  # what the test command sets for its tests
    hidden: Collection[str]
    changed: ChangedLines = field(default_factory=ChangedLines)
    scripts: Sequence[str] = ()
    can_select = False

    def run(self, scripts: Sequence[str], files: Files, seed: int = 0) -> list[ProbeResult]:
        run, outputs = self.as_suite(scripts).run_for_outputs(files, None, seed=seed)
        # A probe that kills the script has the last word in its report.
        results = [] if run.exit_code and SIDE_FILE in files else _results_in(outputs)
        return [*results, *[ProbeResult()] * len(scripts)][: len(scripts)]

    def as_suite(self, scripts: Sequence[str]) -> Suite:
        return replace(self.environment, command=PROBES, runner=replace(self, scripts=scripts))

    def invoke(self, order: Order) -> Invocation:
        places, changed = order.places, self.changed
        paths = {*changed.in_functions, *changed.at_import}
        settings = {
            "probes": list(self.scripts),
            "tree": str(places.tree),
            "in_functions": {path: sorted(changed.in_functions.get(path, ())) for path in sorted(paths)},
            "at_import": {path: sorted(changed.at_import.get(path, ())) for path in sorted(paths)},
            "seconds": PROBE_SECONDS,
            "patience": _PATIENCE_SECONDS,
            "side": SIDE_FILE,
            "report": str(places.outputs / _REPORT),
        }
        # What a probe prints goes to a model, so it must not find what no model may see, even in history.
        removed = "".join(f"{places.tree / path}\0" for path in (".git", *self.hidden, *self._bytecode))
        folder = shlex.quote(str(places.inputs / "probes"))
        lines = [
            f"xargs -0 rm -rf -- <{folder}/removed || exit 1",
            *self.exports,
            f"python {folder}/run.py </dev/null",
        ]
        inputs = {
            "probes/run.py": script("cupper_run_probes.py"),
            "probes/cupper_probe_frames.py": script("cupper_probe_frames.py"),
            "probes/cupper_probe_blinding.py": script("cupper_probe_blinding.py"),
            "probes/order.json": json.dumps(settings).encode(),
            "probes/removed": removed.encode(errors="surrogateescape"),
        }
        return Invocation("\n".join(lines), inputs)

    def read(self, order: Order, result: JobResult) -> Report:
        results = _results_in(result.outputs)
        report = Report(is_complete=len(results) == len(self.scripts))
        for number, each in enumerate(results, 1):
            report.add(f"probe {number}", "passed" if each.ran else "skipped")
        return report

    @property
    def _bytecode(self) -> list[str]:
        modules = (PurePosixPath(path) for path in self.hidden if path.endswith(".py"))
        return sorted({str(path.with_name("__pycache__")) for path in modules})


def _results_in(outputs: Mapping[str, bytes]) -> list[ProbeResult]:
    """Up to the first that is damaged: the reviewed code ran beside the script."""
    results = []
    for line in outputs.get(_REPORT, b"").splitlines():
        try:
            results.append(_Result.validate_python(json.loads(line)))
        except ValueError:
            break
    return results
