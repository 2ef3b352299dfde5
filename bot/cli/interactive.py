"""`cupper fix --interactive`: a person's word on each fix."""

import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bot.cli.output import console, tell
from review.change.fix import Fix
from review.common.texts import as_text
from review.report.terminal import print_finding, print_verdict
from review.result.finding import Finding
from review.verify.verifier import Verifier

_QUESTION = "[a]ccept, [r]eject (a reason may follow), [e]dit, [s]kip or [q]uit? "


def choose_fixes(
    findings: list[Finding], verifier: Verifier, rejected: Callable[[Finding, str], None]
) -> list[Finding]:
    """Those to apply. An edited one has the person's fix, which the tests have backed."""
    chosen: list[Finding] = []
    for finding in findings:
        print_finding(console(stderr=True), finding)
        draft = finding.fix
        while draft:
            answer, reason = _ask()
            if answer == "quit":
                return chosen
            if answer == "reject":
                rejected(finding, reason)
            elif answer == "accept":
                chosen.append(finding)
            elif answer == "edit":
                if (edited := _edited(draft)) == draft:
                    tell("Nothing was changed.")
                    continue
                draft = edited
                verdict = verifier.verify(draft, reproductions=finding.backing.reproductions)
                print_verdict(console(stderr=True), verdict)
                if not verdict.backs_fix or set(finding.tests) & set(
                    verdict.checks.failing if verdict.checks else ()
                ):
                    tell("The tests do not back your version. Edit it again, or accept Cupper's.")
                    continue
                judged = replace(finding, fix_verdict=verdict)
                judged = judged if finding.fix_verdict else replace(finding, verdict=verdict)
                chosen.append(replace(judged, fix=draft))
            break
    return chosen


def _ask() -> tuple[str, str]:
    while True:
        print(_QUESTION, end="", file=sys.stderr, flush=True)
        line = as_text(sys.stdin.buffer.readline())
        word, _, reason = line.strip().partition(" ")
        if not line or not sys.stdin.isatty():
            print(file=sys.stderr)
        for answer in ("accept", "reject", "edit", "skip", "quit"):
            if (word and answer.startswith(word.lower())) or (not line and answer == "quit"):
                return answer, reason.strip()


def _edited(fix: Fix) -> Fix:
    """In copies, so that the working tree gets only what has been tested."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="cupper-") as folder:
        copies = {edit: Path(folder, edit.target) for edit in fix.edits if edit.after is not None}
        if not copies:
            return fix
        for edit, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(edit.after or b"")
        command = f"{editor} {shlex.join(map(str, copies.values()))}"  # as git runs it
        if code := subprocess.run(command, shell=True, stdout=sys.stderr).returncode:
            tell(f"{editor} ended with exit code {code}")
        written = {edit: copy.read_bytes() if copy.is_file() else edit.after for edit, copy in copies.items()}
    edits = (replace(edit, after=written.get(edit)) for edit in fix.edits)
    return Fix(fix.tree, tuple(edit for edit in edits if not edit.changes_nothing))
