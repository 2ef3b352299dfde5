"""Node's own runner, Jest, Vitest, Mocha and Bun, under whatever command starts them."""

import json
import os
import re
import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from pydantic import BaseModel, ValidationError

from review.runners.junit import read_junit, without_stack
from review.runners.protocol import Invocation, Order, Report
from review.runners.results import Outcome, group_of, is_in_group
from review.runners.wrapping import wrapped
from review.sandbox.protocol import JobResult
from review.sandbox.scripts import script

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed"}
_OWN_REPORTER = re.compile(r"\s--test-reporter(-destination)?[= ]\S+")
_QUOTED_OR_NODE_OPTIONS = re.compile(r"""'[^']*'|"[^"]*"|\b(NODE_OPTIONS=)""")
_NO_TEST_FILES = re.compile(rb"No test(s| files) found")
_SCRIPTS = (
    "node_preload.cjs",
    "node_members.sh",
    "node_jest_filter.cjs",
    "node_reports.cjs",
    "node_reporter.mjs",
    "node_mocha.cjs",
)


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
    cutShort: str | None = None


@dataclass(frozen=True)
class Member:
    """A package of a workspace. Its paths are from the repository's root."""

    folder: str
    command: str
    test_files: tuple[str, ...]


@dataclass(frozen=True)
class NodeRunner:
    can_select: bool  # by file
    can_add_reporter: bool  # node refuses one beside a reporter that is named where we cannot remove it
    members: tuple[Member, ...] = ()  # where there are any, they and `own_command` make up the command
    own_command: str = ""

    def invoke(self, order: Order) -> Invocation:
        folder, outputs = order.places.inputs / "node", order.places.outputs
        files = sorted({group_of(test) for test in order.only or ()} if self.can_select else ())
        settings = {"tree": str(order.places.tree), "outputs": str(outputs), "files": files}
        inputs = {f"node/{name}": script(name) for name in _SCRIPTS}
        inputs["node/order.json"] = json.dumps(settings).encode()
        options = f"--require {json.dumps(str(folder / 'node_preload.cjs'))}"
        if self.can_add_reporter:
            reporter = json.dumps(str(folder / "node_reporter.mjs"))
            options += f" --test-reporter={reporter} --test-reporter-destination=stdout"

        def prepared(command: str) -> str:
            return with_node_options(
                options, _OWN_REPORTER.sub("", command) if self.can_add_reporter else command
            )

        command = prepared(self.own_command if self.members else order.command)
        start = (
            wrapped("bun", replace(order, command=command)) if "bun test" in command else Invocation(command)
        )
        if not self.members:
            return Invocation(start.script, {**start.inputs, **inputs})

        inputs["node/root.sh"] = os.fsencode(start.script)
        calls = []
        for number, member in enumerate(self.members):
            wanted = [file for file in files if is_in_group(file, member.folder)]
            if wanted or not files:
                paths = (json.dumps(f"{order.places.tree}/{file}") for file in wanted or member.test_files)
                inputs[f"node/{number}.files"] = "".join(f"{path}\n" for path in paths).encode()
                inputs[f"node/{number}.sh"] = os.fsencode(prepared(member.command))
                calls += [str(number), str(order.places.tree / member.folder)]
        words = [str(folder / "node_members.sh"), str(outputs), *calls]
        return Invocation(f"sh {shlex.join(words)}", {**start.inputs, **inputs})

    def read(self, order: Order, result: JobResult) -> Report | None:
        report = Report()
        found = bool(self.members and not self.own_command)
        unloaded = {name.partition("-")[2] for name in result.outputs if name.startswith("unloaded-")}
        times_seen = defaultdict[str, Counter[str]](Counter)
        for name, content in sorted(result.outputs.items()):
            runner, member = name.partition("-")[0], name.partition("-in-")[2]
            # A test that both the root and its own member run is one test.
            report.times_seen = times_seen[member]
            if member in unloaded:
                continue
            if runner == "unfinished":
                report.cut_short = f"a crash or an exit in {content.decode(errors='replace')}"
            elif runner not in ("bun", "node", "jest", "vitest", "mocha"):
                continue
            elif not content:
                report.cut_short = f"a run of {runner} that ended with no report"
            elif runner == "bun":
                found = True
                read_junit(content, report)
            else:
                found = True
                _read_json(runner, content, f"{order.places.tree}/", report)
        for number, each in enumerate(self.members):
            output = result.outputs.get(f"unloaded-{number}")
            if output is not None and not _NO_TEST_FILES.search(output):
                found = True
                report.add(
                    each.folder, "failed", without_stack(output.decode(errors="replace")), unloaded=True
                )
        if report.cut_short and not found and not result.exit_code:
            return Report(is_complete=False)  # its exit code of 0 is no pass
        return report if found else None


def with_node_options(options: str, command: str) -> str:
    """They are kept where the command sets its own, as Jest's users do for ES modules."""
    if not re.search(r"\$\{?NODE_OPTIONS", command):
        command = _QUOTED_OR_NODE_OPTIONS.sub(
            lambda found: found[0] + '"$NODE_OPTIONS "' * bool(found[1]), command
        )
    return f'export NODE_OPTIONS="$NODE_OPTIONS "{shlex.quote(options)}\n{command}'


def _read_json(runner: str, content: bytes, root: str, report: Report) -> None:
    try:
        results = _Results.model_validate(json.loads(content))
    except (ValidationError, ValueError):
        report.is_complete = False
        return
    report.cut_short = results.cutShort or report.cut_short
    for file in results.testResults:
        group = file.name.removeprefix(root)
        # Jest calls a skipped test pending, and Vitest one that its worker did not live to finish.
        is_unfinished = runner == "vitest" and any(case.status == "pending" for case in file.assertionResults)
        if is_unfinished or (runner == "jest" and re.search("(?i)jest worker", file.message)):
            report.cut_short = f"a crash in {group}"
        for case in file.assertionResults:
            message = without_stack("\n".join(case.failureMessages or []))
            report.add_another(
                f"{group}::{case.fullName.strip()}", _OUTCOMES.get(case.status, "skipped"), message
            )
        if file.status == "failed" and all(case.status != "failed" for case in file.assertionResults):
            report.add(group, "failed", without_stack(file.message), unloaded=True)
        elif file.isScript and not file.assertionResults:
            report.add(group, "passed")
