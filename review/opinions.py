"""Checks on what the model merely thinks, and on the edits that follow from it."""

import re
from contextlib import suppress

from review.change.fix import Fix
from review.errors import SandboxError
from review.finding import Finding
from review.probes.comparing import Timing, change_of_behaviour, time_edit
from review.probes.probe import ProbedFunction
from review.stack.replies import Feedback
from review.verify.toolchains.project import SetupError
from review.verify.verifier import Verifier

_KEEPING_BEHAVIOUR = ("readability", "complexity", "style", "explanation")
_OF_SPEED = re.compile(
    r"\b(faster|quicker|slow(er|s|ly)?|speed\w*|(in)?efficien\w+|performan\w+|optimi[sz]\w+)\b", re.IGNORECASE
)
_MAX_LINES_OF_ONE_PROBLEM = 3


def claims_speed(finding: Finding, language: str) -> bool:
    """Its words can be read only in English, so in another language any comment on complexity may."""
    is_english = language.lower() in ("", "en", "english")
    return finding.preference != "correctness" and (
        bool(_OF_SPEED.search(finding.explanation)) or (finding.preference == "complexity" and not is_english)
    )


class EditCheck:
    """For an edit that the tests back and that should only make the code nicer or faster."""

    def __init__(self, feedback: Feedback, probe: ProbedFunction | None, must_be_faster: bool) -> None:
        self._probe = probe if feedback.preference in _KEEPING_BEHAVIOUR else None
        self._must_be_faster = must_be_faster
        self.timings: dict[Fix, Timing] = {}

    def objection(self, fix: Fix) -> str | None:
        if self._probe and (difference := change_of_behaviour(self._probe, fix)):
            return difference
        if not self._must_be_faster:
            return None
        timing = time_edit(self._probe, fix) if self._probe else None
        if timing is None or not timing.is_faster:
            return (
                f"it is not faster: {timing}" if timing else "it is said to be faster, and could not be timed"
            )
        self.timings[fix] = timing
        return None


def is_left_to_linter(finding: Finding, verifier: Verifier) -> bool:
    """Where a linter reports those few lines, or names what the comment names."""
    names = set(re.findall(r"[`'\"]([\w.]+)[`'\"]", finding.explanation))
    is_narrow = finding.end_line - finding.start_line < _MAX_LINES_OF_ONE_PROBLEM
    with suppress(SetupError, SandboxError):
        for baseline in verifier.baselines_for(finding.path):
            for line, report in baseline.tidiness.reports_on(finding.path).items():
                is_same = names & {*re.findall(r"[\w.]+", report)} or (
                    is_narrow and finding.preference in ("style", "readability")
                )
                if finding.start_line <= line <= finding.end_line and is_same:
                    return True
    return False
