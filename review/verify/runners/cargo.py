"""`cargo test`, read from its text: the test harness has no stable machine format."""

import re
import shlex

from review.verify.results import Outcome
from review.verify.runners.protocol import Invocation, Order, Report
from review.verify.sandbox.protocol import JobResult

_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_BINARY = re.compile(
    r"^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-\w{16}\)|Doc-tests (\S+))$", re.MULTILINE
)
_TEST = re.compile(r"^test (.+?) \.\.\. (ok|FAILED|ignored)(?:,.*)?$", re.MULTILINE)
_FAILURE = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:)", re.MULTILINE | re.DOTALL)
_LINE_NUMBER = re.compile(r" \(line (\d+)\)")


class CargoRunner:
    can_select = True

    def invoke(self, order: Order) -> Invocation:
        command = re.sub(r"\s(-q|--quiet|--nocapture|--no-fail-fast)\b", "", order.command)
        command = re.sub(r"\bcargo test\b", "cargo test --no-fail-fast", command)
        names = {re.sub(r" - should panic$| #\d+$", "", test.partition("::")[2]) for test in order.only or ()}
        # The harness splits a documentation test's name at its spaces, so those are not picked singly.
        if names and all(re.fullmatch(r"[\w:]+", name) for name in names):
            command += (
                f" -- {shlex.join(sorted(names))}" if re.fullmatch(r"cargo test( --\w\S*)*", command) else ""
            )
        return Invocation(command)

    def read(self, order: Order, result: JobResult) -> Report | None:
        if not _TEST.search(result.output):
            return None
        report = Report()
        parts = _BINARY.split(result.output)[1:]
        for path, crate, documented, output in zip(*(parts[offset::4] for offset in range(4)), strict=True):
            group = f"{documented} (documentation)" if documented else f"{crate} ({path})"
            messages, results = dict(_FAILURE.findall(output)), _TEST.findall(output)
            # An edit moves the documentation tests below it, so they are told apart by order, not by line.
            for name, outcome in sorted(
                results, key=lambda row: list(map(int, _LINE_NUMBER.findall(row[0])))
            ):
                report.add_another(
                    f"{group}::{_LINE_NUMBER.sub('', name)}", _OUTCOMES[outcome], messages.get(name, "")
                )
            announced = sum(map(int, re.findall(r"^running (\d+) tests?$", output, re.MULTILINE)))
            if len(results) != announced:  # it overflowed its stack, or exited
                report.add(group, "failed", output, unloaded=True)
        return report if report.outcomes else None
