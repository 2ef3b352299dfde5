"""reviewdog's format, through which a review reaches GitLab, Forgejo and other hosts."""

import json
from typing import Any

from review.common.redaction import redact_data
from review.report.markdown import describe_finding, summary
from review.report.suggestions import suggestions_for
from review.result.finding import Finding
from review.result.review import Review

_SEVERITIES = {"high": "ERROR", "medium": "WARNING", "low": "INFO"}


def review_as_rdjson(review: Review) -> str:
    diagnostics = list(map(_diagnostic, review.comments))
    if review.status != "complete":  # the format has no status, and an empty list would look like approval
        place = next(
            ({"path": f.path, "range": _lines(*f.changed_lines[0])} for f in review.files if f.changed_lines),
            {},
        )
        diagnostics.append({"message": summary(review), "location": place, "severity": "WARNING"})
    return json.dumps({"source": {"name": "Cupper"}, "diagnostics": redact_data(diagnostics)}, indent=2)


def _diagnostic(finding: Finding) -> dict[str, Any]:
    """reviewdog offers a suggestion only on the diagnostic's own lines."""
    offered = suggestions_for(finding)[:1]
    lines = _lines(*offered[0][:2]) if offered else _lines(finding.start_line, finding.end_line)
    return {
        "message": describe_finding(finding),
        "location": {"path": finding.path, "range": lines},
        "severity": "INFO" if finding.verdict.label == "unverified" else _SEVERITIES[finding.severity],
        "code": {"value": finding.verdict.label},
        "suggestions": [{"range": lines, "text": text.removesuffix("\n")} for _, _, text in offered],
    }


def _lines(start: int, end: int) -> dict[str, dict[str, int]]:
    return {"start": {"line": start}, "end": {"line": end}}
