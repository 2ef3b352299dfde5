"""Node's own runner, Jest, Vitest, Mocha and Bun, under whatever command starts them."""

import json
import re
import shlex
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError

from review.verify.results import Outcome
from review.verify.runners.junit import read_junit, without_stack
from review.verify.runners.protocol import Invocation, Order, Report
from review.verify.sandbox.protocol import JobResult
from review.verify.scripts import script

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_OWN_REPORTER = re.compile(r"\s--test-reporter(-destination)?[= ]\S+")


class _Case(BaseModel):
    fullName: str
    status: str
    failureMessages: list[str] | None = None


class _File(BaseModel):
    name: str
    status: str
    message: str = ""
    assertionResults: list[_Case] = []
    isScript: bool = False


class _Results(BaseModel):
    testResults: list[_File]


@dataclass(frozen=True)
class NodeRunner:
    can_select: bool  # by file, and only under Jest and Vitest
    can_add_reporter: bool  # node refuses one beside a reporter that is named where we cannot remove it

    def invoke(self, order: Order) -> Invocation:
        folder, outputs = order.places.inputs / "node", order.places.outputs
        files = sorted({test.partition("::")[0] for test in order.only or ()})
        settings = {"tree": str(order.places.tree), "outputs": str(outputs), "files": files}
        options = f"--require {json.dumps(str(folder / 'preload.cjs'))}"
        command = order.command
        if self.can_add_reporter:
            reporter = json.dumps(str(folder / "reporter.mjs"))
            options += f" --test-reporter={reporter} --test-reporter-destination=stdout"
            command = _OWN_REPORTER.sub("", command)
        junit = f"bun test --reporter=junit --reporter-outfile={shlex.quote(str(outputs / 'bun-report'))}"
        command = re.sub(r"\bbun test\b", lambda _: junit, command)
        return Invocation(
            f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(options)}\n{command}',
            {
                "node/order.json": json.dumps(settings).encode(),
                "node/preload.cjs": script("node_preload.cjs"),
                "node/reporter.mjs": script("node_reporter.mjs"),
            },
        )

    def read(self, order: Order, result: JobResult) -> Report | None:
        report, found = Report(), False
        for name, content in sorted(result.outputs.items()):
            if name.startswith(("mocha-", "bun-")):
                read_junit(content, report)
            elif name.startswith(("node-", "jest-", "vitest-")):
                _read_json(content, f"{order.places.tree}/", report)
            else:
                continue
            found = True
        return report if found else None


def _read_json(content: bytes, root: str, report: Report) -> None:
    try:
        results = _Results.model_validate(json.loads(content))
    except (ValidationError, ValueError):
        report.is_complete = False
        return
    for file in results.testResults:
        group = file.name.removeprefix(root)
        for case in file.assertionResults:
            message = without_stack("\n".join(case.failureMessages or []))
            report.add_another(
                f"{group}::{case.fullName.strip()}", _OUTCOMES.get(case.status, "skipped"), message
            )
        if file.status == "failed" and all(case.status != "failed" for case in file.assertionResults):
            report.add(group, "failed", without_stack(file.message), unloaded=True)
        elif file.isScript and not file.assertionResults:
            report.add(group, "passed")
