"""Whether a finding is the known bug: what it ran shows the fault on the fix's parent, and not on the fix.

Against that parent, and not against head, so that no commit between the two gets the credit.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from review.report.markdown import located_finding
from review.result.finding import Finding
from review.verify.calls.call import Call
from review.verify.calls.driver import PATIENT_SECONDS, Driver
from review.verify.calls.examples import calls_in
from review.verify.calls.languages import Language, language_for
from review.verify.evidence import FailingInput
from review.verify.reproduction import Reproduction, same_output
from review.verify.verifier import Verifier
from training.benchmarks.escaped.cases import EscapedComment
from training.benchmarks.escaped.replay import Replay


def unscored(finding: Finding) -> EscapedComment:
    return EscapedComment(
        label=finding.verdict.label,
        is_inline=finding.is_inline,
        severity=finding.severity,
        confidence=finding.confidence,
        claims_bug=finding.preference in ("correctness", "instruction-following"),
        has_tested_fix=bool(finding.fix and finding.backing.backs_fix),
        has_regression_test=bool(finding.regression_test_path),
        text=located_finding(finding),
    )


def scored(finding: Finding, at_fix: Verifier, parent: str, path: str) -> EscapedComment:
    """`path` is the file at fault. Raises SetupError where its tests cannot be set up at the fix."""
    if finding.reproduction:
        is_hit, changes = _replay_probe(finding.reproduction, at_fix, path)
    elif failing_input := finding.verdict.evidence.failing_input:
        is_hit, changes = _replay_input(failing_input, at_fix, finding.path)
    else:
        is_hit = changes = bool(finding.tests) and (
            _fixes_a_test(finding.tests, at_fix, parent, path)
            or _fixes_an_example(finding.tests, at_fix, finding.path)
        )
    return unscored(finding).model_copy(update={"is_hit": is_hit, "changes_with_fix": changes})


def _replay_probe(seen: Reproduction, at_fix: Verifier, path: str) -> tuple[bool, bool]:
    runner = at_fix.probe_runner(path, ())
    [before], [after] = (runner.run([seen.script], files) for files in (at_fix.base_files() or {}, {}))
    is_hit = before.ran and not seen.is_gone_in(before) and seen.is_gone_in(after)
    return is_hit, not same_output(before.shown, after.shown)


def _replay_input(seen: FailingInput, at_fix: Verifier, path: str) -> tuple[bool, bool]:
    language, suite = language_for(path), at_fix.environment_for(path)
    if not (language and suite and (call := read_call(seen.call, language))):
        return False, False
    driver = Driver(suite, language, path)
    [before], [after] = (driver.run([call], e, PATIENT_SECONDS) for e in (at_fix.base_files() or {}, {}))
    changes = "unusable" not in (before.kind, after.kind) and not same_output(str(before), str(after))
    if seen.on_base is not None:
        is_gone = same_output(str(after), seen.on_base)
    else:  # to refuse the input on purpose ends a crash too
        is_gone = after.kind == "value" or after.is_deliberate
    return changes and is_gone, changes


def read_call(text: str, language: Language) -> Call | None:
    """As a finding shows it, where the function's name may follow code that builds its receiver."""
    for name in dict.fromkeys(re.findall(r"[\w$]+(?=\()", text)):
        for call, start, end in calls_in(text, name, language):
            if end == len(text):
                return replace(call, callee=text[:start] + name)
    return None


def _fixes_a_test(tests: Sequence[str], at_fix: Verifier, parent: str, path: str) -> bool:
    for baseline in at_fix.baselines_for(path):
        replay = Replay(at_fix, baseline.suite, at_fix.tree)
        passing = replay.on_fix(tests).having("passed").intersection(tests)
        if passing and passing & replay.on_source_of(parent, passing).having("failed"):
            return True
    return False


def _fixes_an_example(tests: Sequence[str], at_fix: Verifier, path: str) -> bool:
    content = at_fix.files.read(path) or b""
    examples = at_fix.examples_for(path, range(1, content.count(b"\n") + 2))
    if examples is None or not (passing := examples.head.having("passed").intersection(tests)):
        return False
    return bool(examples.base and passing & examples.base.having("failed"))
