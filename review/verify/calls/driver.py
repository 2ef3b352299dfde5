"""Running calls to one file's functions in the sandbox, in the environment of its tests."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from review.common.redaction import redact
from review.runners.protocol import Invocation
from review.runners.results import Outcome
from review.sandbox.protocol import JobResult, Places
from review.verify.calls.call import Call, CallResult
from review.verify.calls.conditions import conditions_of
from review.verify.calls.languages import Language
from review.verify.suite import Files, Suite

QUICK_SECONDS = 0.1  # of processor time for one call, while searching
PATIENT_SECONDS = 2.0  # before a call is said to hang
_MAX_HANGS = 6
_JOB_SECONDS = 60
REPORT = "probe.jsonl"


class DriverEvent(BaseModel):
    starts: bool = False
    module: str | None = None
    unloaded: str | None = None
    outcome: CallResult | None = None
    test: str | None = None
    result: Outcome = "skipped"
    actual: str = ""
    reached: frozenset[int] | None = None
    finished: bool = False


def invocation_for(language: Language, places: Places, path: str, **order: object) -> Invocation:
    scripts = language.scripts()
    order = {"calls": [], "sessions": [], "trace": False, "max_hangs": _MAX_HANGS, **order}
    order |= {
        "file": str(places.tree / path),
        "tree": str(places.tree),
        "report": str(places.outputs / REPORT),
    }
    inputs = {**scripts, "order.json": json.dumps(order).encode()}
    start = shlex.quote(str(places.inputs / "probe" / next(iter(scripts))))
    return Invocation(
        f"{language.PROGRAM} {start} </dev/null", {f"probe/{name}": each for name, each in inputs.items()}
    )


def next_run(places: Places) -> str:
    """A shell line that parts one process's events from the next one's."""
    return f"""echo '{{"starts": true}}' >>{shlex.quote(str(places.outputs / REPORT))}"""


def events_in(result: JobResult) -> list[DriverEvent]:
    """Up to the first that is damaged. The reviewed code ran beside the script, so all of it is checked."""
    events = []
    for line in result.outputs.get(REPORT, b"").splitlines():
        try:
            events.append(DriverEvent.model_validate(json.loads(line, object_hook=_clean)))
        except (ValidationError, ValueError):
            break
    return events


def _clean(fields: Mapping[str, object]) -> dict[str, object]:
    return {
        name: redact(value.encode(errors="replace").decode())
        if isinstance(value, str) and name not in ("key", "test")
        else value
        for name, value in fields.items()
    }


@dataclass
class Driver:
    suite: Suite
    language: Language
    path: str
    module: str = ""  # as a test would import it; known after the first run
    obstacle: str | None = None  # why head's file could not be loaded

    def run(
        self, calls: Sequence[Call], files: Files, seconds: float = QUICK_SECONDS, trace: bool = False
    ) -> list[CallResult]:
        """One outcome for each call. `files` are edits to head."""
        outcomes: list[CallResult] = []
        if calls and not self.obstacle:
            result = self._job(calls, files, seconds, trace)
            events = events_in(result)
            outcomes = [event.outcome for event in events if event.outcome]
            self.module = self.module or next((event.module for event in events if event.module), "")
            if not (self.module or files):
                self.obstacle = next((e.unloaded for e in events if e.unloaded), None) or result.last_words
        return (outcomes + [CallResult()] * len(calls))[: len(calls)]

    def _job(self, calls: Sequence[Call], files: Files, seconds: float, trace: bool) -> JobResult:
        texts = [(call.callee, self.language.show_arguments(call)) for call in calls]
        places = self.suite.workspace.places
        start = invocation_for(self.language, places, self.path, calls=texts, seconds=seconds, trace=trace)
        exports = [*conditions_of(self.suite).exports, "export PYTHONDONTWRITEBYTECODE=1"]
        script = "\n".join([*self.suite.preamble, *exports, start.script])
        return self.suite.shell(script, files, dict(start.inputs), _JOB_SECONDS)
