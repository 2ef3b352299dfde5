import json
import shlex

from pydantic import BaseModel, ValidationError

from review.verify.results import WHOLE_SUITE, Outcome
from review.verify.runners.protocol import Invocation, Order, Report
from review.verify.sandbox.protocol import JobResult
from review.verify.scripts import script

_PLUGIN = "cupper_pytest"
_RAN_TO_THE_END = (0, 1, 5)  # all passed, some failed, none collected


class _Event(BaseModel):
    test: str = ""
    outcome: Outcome | None = None
    message: str = ""
    unloaded: bool = False
    reached: dict[str, frozenset[int]] = {}
    finished: int | None = None


class PytestRunner:
    can_select = True

    def invoke(self, order: Order) -> Invocation:
        settings = {
            "only": None if order.only is None else sorted(order.only),
            "trace": sorted(order.trace),
            "tree": str(order.places.tree),
            "outputs": str(order.places.outputs),
        }
        folder = shlex.quote(str(order.places.inputs / "pytest"))
        import_path = f'"${{PYTHONPATH:+$PYTHONPATH:}}"{folder}'
        return Invocation(
            f"export PYTEST_PLUGINS={_PLUGIN} PYTHONPATH={import_path}\n{order.command}",
            {
                f"pytest/{_PLUGIN}.py": script(f"{_PLUGIN}.py"),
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
            if not events or events[-1].finished not in _RAN_TO_THE_END:
                report.is_complete = False
            for event in events:
                if event.outcome:
                    report.add(event.test or WHOLE_SUITE, event.outcome, event.message, event.unloaded)
                if event.outcome and order.trace:
                    report.reached[event.test] = event.reached
        return report
