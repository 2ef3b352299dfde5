import json
import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from review.runners.protocol import Invocation, Order, Report
from review.runners.results import WHOLE_SUITE, Outcome, without_repeat
from review.sandbox.protocol import JobResult
from review.sandbox.scripts import script

_PLUGIN = "cupper_pytest"
_SCRIPTS = (_PLUGIN, "cupper_calls", "cupper_warm", "cupper_warm_edits", "cupper_warm_files")
_RAN_TO_THE_END = (0, 1, 5)  # all passed, some failed, none collected


class _Event(BaseModel):
    test: str = ""
    outcome: Outcome | None = None
    message: str = ""
    unloaded: bool = False
    is_subtest: bool = False
    is_expected: bool = False
    reached: dict[str, frozenset[int]] = {}
    started: str | None = None
    finished: int | None = None
    unreported: int = 0
    collected: int = 0


@dataclass(frozen=True, eq=False)
class PytestRunner:
    plugin: str = ""  # one more to load
    plugin_files: Mapping[str, bytes] = field(default_factory=dict)
    can_select = True

    def invoke(self, order: Order) -> Invocation:
        settings = {
            "only": _listed(order.only),
            "loaded": _listed(order.loaded),
            "is_short": order.is_short,
            "trace": sorted(order.trace),
            "tree": str(order.places.tree),
            "outputs": str(order.places.outputs),
        }
        folder = shlex.quote(str(order.places.inputs / "pytest"))
        import_path = f'"${{PYTHONPATH:+$PYTHONPATH:}}"{folder}'
        # A command that sets the import path must still find the plugin, and a pytest that was lent.
        lent = shlex.quote(str(order.places.tools / "lent"))
        command = re.sub(r"\bPYTHONPATH=", lambda found: f"{found[0]}{folder}:{lent}:", order.command)
        plugins = ",".join(filter(None, [_PLUGIN, self.plugin]))
        return Invocation(
            f"export PYTEST_PLUGINS={plugins} PYTHONPATH={import_path}\n{command}",
            {
                **{f"pytest/{name}": content for name, content in self.plugin_files.items()},
                **{f"pytest/{name}.py": script(f"{name}.py") for name in _SCRIPTS},
                "pytest/order.json": json.dumps(settings).encode(),
            },
        )

    def read(self, order: Order, result: JobResult) -> Report | None:
        sessions = [content for name, content in sorted(result.outputs.items()) if name.startswith("pytest-")]
        if not sessions:
            return None
        report = Report()
        for session in sessions:
            try:
                events = [_Event.model_validate(json.loads(line)) for line in session.splitlines()]
            except (ValidationError, ValueError):
                events = []
            if not events or events[-1].finished not in _RAN_TO_THE_END or events[-1].unreported:
                report.is_complete = False
                started = [event.started for event in events if event.started is not None]
                if started and events[-1].finished is None:
                    report.crashed_in = started[-1] or None
            report.collected += max((event.collected for event in events), default=0)
            by_test = defaultdict[str, list[_Event]](list)
            for event in events:
                if event.outcome:
                    by_test[event.test or WHOLE_SUITE].append(event)
            for test, own in by_test.items():
                # A command can start pytest more than once, in other folders or with other settings.
                report.times_seen[test] += 1
                again = report.times_seen[test] > 1 and "::" in test
                _add(report, f"{test} #{report.times_seen[test]}" if again else test, own, bool(order.trace))
        return report


def _listed(tests: Collection[str] | None) -> list[str] | None:
    return None if tests is None else sorted(set(map(without_repeat, tests)))


def _add(report: Report, test: str, events: Sequence[_Event], is_traced: bool) -> None:
    for event in events:
        if event.outcome and (event.outcome == "failed" or not event.is_subtest):
            report.add(test, event.outcome, event.message, event.unloaded)
    if subtests := tuple(event.outcome == "passed" for event in events if event.is_subtest):
        report.subtests[test] = subtests
    if report.outcomes.get(test) == "skipped" and any(event.is_expected for event in events):
        report.expected_failures.add(test)
    if is_traced:
        report.reached[test] = events[-1].reached
