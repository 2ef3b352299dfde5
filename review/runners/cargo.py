"""`cargo test`, read from its text: the test harness has no stable machine format."""

import re
from collections import Counter

from review.runners.protocol import Invocation, Order, Report
from review.runners.results import WHOLE_SUITE, Outcome
from review.runners.wrapping import selection, wrapped
from review.sandbox.protocol import JobResult

Results = dict[str, tuple[Outcome, str]]  # by test, with what a failure printed

_BINARY = re.compile(
    r" {3,5}(?:Running (?:unittests )?(\S+) \([^\n]*?([\w-]+)-\w{16}\)|Doc-tests (\S+))$", re.MULTILINE
)
_START = re.compile(r"^running \d+ tests?$", re.MULTILINE)
# The harness writes this in one piece. What a test's child process prints can land on either side of it.
_TEST = re.compile(r"test ((?:\S+ - (?:[^\n(]{1,200} )?\(line \d+\))|\S+)(?: - [a-z ]{1,20})? \.\.\. ")
_SUMMARY = re.compile(r"test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored;")
_FAILURE = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- |^failures:)", re.MULTILINE | re.DOTALL)
_FAILED_TARGET = re.compile(r"^error: (doc)?test failed", re.MULTILINE)
_RUST_PATH = re.compile(r"[\w:#]+")
_LINE_NUMBER = re.compile(r" \(line (\d+)\)")
# These two come from cargo_binary.sh.
_ALONE = re.compile(r"^cupper: alone: (.+)$", re.MULTILINE)
_RAN_TO_THE_END = "\ncupper: every test ran\n"


class CargoRunner:
    can_select = True

    def invoke(self, order: Order) -> Invocation:
        names = {re.sub(r" #\d+$", "", test.partition("::")[2]) for test in order.only or ()}
        # The harness splits a documentation test's name at its spaces, so those are not picked singly.
        only = selection(names, " ") if all(map(_RUST_PATH.fullmatch, names)) else ""
        return wrapped("cargo", order, {"CUPPER_ONLY": only}, ["cargo_binary.sh"])

    def read(self, order: Order, result: JobResult) -> Report | None:
        report = Report()
        for name, content in sorted(result.outputs.items()):
            log = content.decode(errors="replace") if name.startswith("cargo-") else ""
            unnamed, *parts = _BINARY.split(log)
            if _FAILED_TARGET.search(unnamed):  # the wrapper has exited 0, which must not count as a pass
                report.add(WHOLE_SUITE, "failed", unnamed, unloaded=True)
            for path, crate, documented, output in zip(*(parts[n::4] for n in range(4)), strict=True):
                group = f"{documented} (documentation)" if documented else f"{crate} ({path})"
                _read_target(group, output, bool(documented), report)
        return report if report.outcomes else None


def _read_target(group: str, output: str, is_documentation: bool, report: Report) -> None:
    together, *alone = _ALONE.split(output)
    results: Results = {}
    if alone:
        for name, printed in zip(alone[::2], alone[1::2], strict=True):
            results |= _results_in(printed) or {name: ("failed", printed.partition(_RAN_TO_THE_END)[0])}
        is_whole = _RAN_TO_THE_END in output
        # Tests that are sound alone can still crash together.
        has_own_failure = all(_SUMMARY.search(printed) for printed in alone[1::2])
    else:
        # Since the 2024 edition, documentation tests run in two batches.
        batches = (
            _START.split(together)[1:] if is_documentation else [together] * bool(_START.search(together))
        )
        found = list(map(_results_in, batches))
        results = {name: each for batch in found for name, each in (batch or {}).items()}
        is_whole = None not in found
        has_failing_test = any(outcome == "failed" for outcome, _ in results.values())
        has_own_failure = bool(_FAILED_TARGET.search(output)) and not has_failing_test
    # An edit moves the documentation tests below it, so they are told apart by order, not by line.
    for name in sorted(results, key=lambda name: list(map(int, _LINE_NUMBER.findall(name)))):
        report.add_another(f"{group}::{_LINE_NUMBER.sub('', name)}", *results[name])
    if has_own_failure or not is_whole:
        report.add(group, "failed", together, unloaded=True)
    if not is_whole:
        report.cut_short = f"a crash in {group}"


def _results_in(output: str) -> Results | None:
    """Of one run of the harness. None unless they add up to its closing summary."""
    summaries = list(_SUMMARY.finditer(output))
    if not summaries:
        return None
    output = output[: summaries[-1].start()]  # an earlier one is from a harness that a test started
    passed, failed, ignored = map(int, summaries[-1].groups())
    listed = output.rpartition("\nfailures:\n")[2] if failed else ""
    failures = {line.strip() for line in listed.split("\n")}
    messages = dict(_FAILURE.findall(output))
    pieces = _TEST.split(_FAILURE.split(output)[0])
    lines = list(zip(pieces[1::2], pieces[2::2], strict=True))
    skipped = {name for name, rest in lines if rest.startswith("ignored")}
    if len(skipped) < ignored:
        skipped = {name for name, rest in lines if re.search(r"ignored(,.*)?$", rest, re.MULTILINE)}
    results: Results = {
        name: (
            "skipped" if name in skipped else "failed" if name in failures else "passed",
            messages.get(name, ""),
        )
        for name, _ in lines
    }
    if len(results) > passed + failed + ignored:  # trybuild, for one, prints such lines for its own files
        results = {name: each for name, each in results.items() if _RUST_PATH.fullmatch(name)}
    counts = Counter(outcome for outcome, _ in results.values())
    return results if counts == Counter(passed=passed, failed=failed, skipped=ignored) else None
