"""The JSON format. Fields may be added, never removed."""

import json
from dataclasses import asdict
from typing import Any

from review.change.patch import write_patch
from review.finding import Finding, Review
from review.redaction import redact
from review.verify.evidence import Verdict

SCHEMA = 1


def review_as_json(review: Review, **extra: Any) -> str:
    return json.dumps(review_as_data(review) | extra, indent=2)


def review_as_data(review: Review) -> dict[str, Any]:
    return {
        "schema": SCHEMA,
        "status": review.status,
        "base": review.base,
        "head": review.head,
        "model": review.model,
        "files": [
            asdict(file) | {"units": [{"name": n, "start_line": a, "end_line": b} for n, a, b in file.units]}
            for file in review.files
        ],
        "findings": [_finding(finding) for finding in review.findings],
        "held_back": [_finding(finding) for finding in review.held],
        "problems": review.problems,
        "notes": review.notes,
        "usage": asdict(review.usage) | {"seconds": round(review.seconds, 2)},
    }


def verdict_as_json(verdict: Verdict) -> str:
    nothing_ran: dict[str, Any] = {"command": None, "fixed": [], "passed": 0}
    tests = asdict(verdict.checks) if verdict.checks else nothing_ran
    document = {"evidence": verdict.label, "reason": verdict.reason, "tests": tests, "output": verdict.output}
    return json.dumps(document, indent=2)


def _finding(finding: Finding) -> dict[str, Any]:
    checks = finding.verdict.checks
    return {
        "path": finding.path,
        "start_line": finding.start_line,
        "end_line": finding.end_line,
        "preference": finding.preference,
        "severity": finding.severity,
        "confidence": round(finding.confidence, 3),
        "body": redact(finding.body),
        "evidence": finding.verdict.label,
        "fix": finding.fix and {"patch": write_patch(finding.fix)},
        "tests": checks and asdict(checks),
        "output": finding.verdict.output,
        "fingerprint": finding.fingerprint,
        "definition": finding.definition,
        "reason": redact(finding.verdict.reason),
        "explanation": finding.explanation,
        "regression_test": redact(finding.regression_test) or None,
    }
