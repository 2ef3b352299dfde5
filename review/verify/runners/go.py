import re
import shlex
from collections import defaultdict

from pydantic import BaseModel, ValidationError

from review.verify.results import Outcome
from review.verify.runners.protocol import Invocation, Order, Report
from review.verify.sandbox.protocol import JobResult

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_UNBUILT = re.compile(r"FAIL\s+(\S+) \[(?:build|setup) failed\]")  # before Go 1.24 this is not JSON


class _Event(BaseModel):
    Action: str
    Package: str = ""
    Test: str = ""
    Output: str = ""


class GoRunner:
    can_select = True

    def invoke(self, order: Order) -> Invocation:
        flags = "-json -count=1"
        # A package that did not build names no test, and a subtest runs only with its parent.
        names = {test.partition("::")[2].partition("/")[0] for test in order.only or ()}
        if names and "" not in names:
            flags += " -run " + shlex.quote(f"^({'|'.join(sorted(names))})$")
        command = re.sub(r"\s-failfast\b", "", order.command)
        return Invocation(re.sub(r"\bgo test\b", lambda _: f"go test {flags}", command))

    def read(self, order: Order, result: JobResult) -> Report | None:
        report, printed, running = Report(), defaultdict[str, str](str), set[str]()
        failed_packages, has_events = [], False
        for line in result.output.split("\n"):
            try:
                event = _Event.model_validate_json(line)
            except ValidationError:
                printed[""] += f"{line}\n"
                failed_packages += _UNBUILT.findall(line)
                continue
            has_events = True
            test = f"{event.Package}::{event.Test}" if event.Test else event.Package
            printed[test] += "" if event.Output.startswith("=== ") else event.Output
            if event.Action == "run":
                running.add(test)
            elif event.Action in _OUTCOMES and event.Test:
                running.discard(test)
                report.add(test, _OUTCOMES[event.Action], _without_goroutines(printed[test]))
            elif event.Action == "fail":
                failed_packages.append(event.Package)
        for test in running:  # the test binary died in it
            report.add(test, "failed", _without_goroutines(printed[test]))
        for package in failed_packages:
            if not any(test.startswith(f"{package}::") for test in report.messages):
                report.add(
                    package, "failed", printed[""] + _without_goroutines(printed[package]), unloaded=True
                )
        return report if has_events or (failed_packages and "go test" in order.command) else None


def _without_goroutines(output: str) -> str:
    return output.partition("\ngoroutine ")[0]
