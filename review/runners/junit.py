"""Any command that leaves JUnit XML."""

import re
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from xml.etree import ElementTree

from review.runners.protocol import Invocation, Order, Report
from review.runners.results import WHOLE_SUITE, Outcome
from review.sandbox.protocol import JobResult

# Surefire records a test that failed and then passed on a retry with the last two.
_FAILURES = ("failure", "error", "flakyFailure", "flakyError")
# Told to ignore failing tests, Maven may ignore the death of their JVM too. These two are in its words, which
# every_test.gradle also uses.
_DEAD_FORK = re.compile(r"The forked VM terminated without|There was (a timeout|an error) .*in the fork")
_TOTALS = re.compile(r"Tests run: \d+, Failures: (\d+), Errors: (\d+), Skipped: \d+(?:, Flakes: \d+)?$", re.M)
_SUREFIRE_REPORT = re.compile(r"junit-\d+-TEST-(.+)\.xml")
_CLASS = re.compile(r"[\w$.]+")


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
        # Numbered by path, so that namesakes in two modules get the same ids in every run.
        copy = f"{shlex.quote(str(order.places.outputs))}/junit-$((number += 1))-"
        keep = f'number=100000; while IFS= read -r report; do cat "$report" >{copy}"${{report##*/}}"; done'
        groups = {test.partition("::")[0] for test in order.only or ()}
        command = order.command
        if self.select and groups and all(map(_CLASS.fullmatch, groups)):
            command += f" {self.select(groups)}"
        lines = [
            # Maven and Gradle may go on after a failure only where its report will be read.
            'export CUPPER_READS_JUNIT=1 MAVEN_OPTS="$MAVEN_OPTS $CUPPER_MAVEN_TEST_OPTS"',
            f"{reports} -delete",  # a report that was committed or left by set-up shows nothing
            f"(\n{command}\n)",
            "status=$?",
            f"{reports} | LC_ALL=C sort | ({keep})",
            "exit $status",
        ]
        return Invocation("\n".join(lines))

    def read(self, order: Order, result: JobResult) -> Report | None:
        names = sorted(name for name in result.outputs if name.startswith("junit-"))
        report = Report()
        for name in names:
            source = _SUREFIRE_REPORT.fullmatch(name) if self.select else None
            read_junit(result.outputs[name], report, source[1] if source else None)
        if _DEAD_FORK.search(result.output):
            report.cut_short = "the death of the tests' JVM"
        announced = sum(int(failed) + int(errors) for failed, errors in _TOTALS.findall(result.output))
        if announced > len(report.messages):
            report.cut_short = "failures that no JUnit report holds"
        if report.cut_short and not names:  # an exit code of 0 is then no pass
            report.add(WHOLE_SUITE, "failed", result.output, unloaded=True)
        return report if names or report.outcomes else None


def read_junit(document: bytes, report: Report, source: str | None = None) -> None:
    """`source` is the class that was run, where that is known."""
    try:
        suites = [ElementTree.fromstring(document)]
    except (ElementTree.ParseError, ValueError, LookupError):
        report.is_complete = False
        return
    for suite in suites:
        suites += [child for child in suite if child.tag in ("testsuite", "testsuites")]
        for case in suite.findall("testcase"):
            group = case.get("classname") or case.get("file") or suite.get("name") or "tests"
            name = case.get("name", "")
            if source and group.partition("$")[0] != source.partition("$")[0]:
                # A display name, or a member of a suite: neither can be asked for.
                group, name = source.partition("$")[0], f"{group} {name}"
            failure = next((child for child in case if child.tag in _FAILURES), None)
            is_skipped = case.find("skipped") is not None or case.get("status") in ("notrun", "disabled")
            outcome: Outcome = "failed" if failure is not None else "skipped" if is_skipped else "passed"
            message = "" if failure is None else (failure.text or "").strip() or failure.get("message", "")
            report.add_another(f"{group}::{name}", outcome, without_stack(message))


def without_stack(message: str) -> str:
    """Java and JavaScript put the cause first, and then dozens of the framework's own frames."""
    return "\n".join(line for line in message.splitlines() if not line.lstrip().startswith("at "))
