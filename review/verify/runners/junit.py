"""Any command that leaves JUnit XML."""

import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from review.verify.results import Outcome
from review.verify.runners.protocol import Invocation, Order, Report
from review.verify.sandbox.protocol import JobResult

# Surefire records a test that failed and then passed on a retry with the last two.
_FAILURES = ("failure", "error", "flakyFailure", "flakyError")


@dataclass(frozen=True)
class JUnitRunner:
    patterns: Sequence[str]  # relative to the command's folder
    select: Callable[[Collection[str]], str] | None = None  # arguments that run only these classes

    @property
    def can_select(self) -> bool:
        return self.select is not None

    def invoke(self, order: Order) -> Invocation:
        paths = (f"./{pattern.removeprefix('./')}".replace("**/", "*") for pattern in self.patterns)
        reports = f"find . -type f \\( {' -o '.join(f'-path {shlex.quote(path)}' for path in paths)} \\)"
        keep = 'for report; do cat "$report" >"$(mktemp "$0/junit-XXXXXXXX")"; done'
        groups = {test.partition("::")[0] for test in order.only or ()}
        command = f"{order.command} {self.select(groups)}" if self.select and groups else order.command
        lines = [
            f"{reports} -delete",  # a report that was committed or left by set-up shows nothing
            f"(\n{command}\n)",
            "status=$?",
            f"{reports} -exec sh -c {shlex.quote(keep)} {shlex.quote(str(order.places.outputs))} {{}} +",
            "exit $status",
        ]
        return Invocation("\n".join(lines))

    def read(self, order: Order, result: JobResult) -> Report | None:
        documents = sorted(content for name, content in result.outputs.items() if name.startswith("junit-"))
        if not documents:
            return None
        report = Report()
        for document in documents:
            read_junit(document, report)
        return report


def read_junit(document: bytes, report: Report) -> None:
    try:
        suites = [ElementTree.fromstring(document)]
    except (ElementTree.ParseError, ValueError, LookupError):
        report.is_complete = False
        return
    for suite in suites:
        suites += [child for child in suite if child.tag in ("testsuite", "testsuites")]
        for case in suite.findall("testcase"):
            group = case.get("classname") or case.get("file") or suite.get("name") or "tests"
            failure = next((child for child in case if child.tag in _FAILURES), None)
            is_skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
            outcome: Outcome = "failed" if failure is not None else "skipped" if is_skipped else "passed"
            message = "" if failure is None else (failure.text or "").strip() or failure.get("message", "")
            report.add_another(f"{group}::{case.get('name', '')}", outcome, without_stack(message))


def without_stack(message: str) -> str:
    """Java and JavaScript put the cause first, and then dozens of the framework's own frames."""
    return "\n".join(line for line in message.splitlines() if not line.lstrip().startswith("at "))
