"""Opinions that the project's own linter gives already."""

import re
from contextlib import suppress

from review.common.errors import SandboxError
from review.result.finding import Finding
from review.toolchains.project import SetupError
from review.verify.verifier import Verifier

_MAX_LINES_OF_ONE_PROBLEM = 3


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
