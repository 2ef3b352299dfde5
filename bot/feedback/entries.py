"""A review as rows of the log. No database here."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from bot.feedback.places import Place, digest
from bot.feedback.sites import sites_of
from bot.store.log import LoggedFinding, LoggedReview, LoggedUnit, Particulars, Setup
from review.change.disclosure import recorded_patch
from review.report.markdown import describe_finding
from review.report.safe_text import one_line
from review.result.finding import Finding
from review.result.review import Review
from review.result.trace import UnitTrace


@dataclass(frozen=True)
class Entry:
    review: LoggedReview
    units: list[LoggedUnit]
    findings: list[LoggedFinding]


def entry_for(place: Place, review: Review, kind: str = "review", at: float | None = None) -> Entry:
    """Its findings are not yet posted."""
    trace = review.trace
    row = LoggedReview(
        id=uuid.uuid4().hex[:20],
        repository=place.repository,
        place=place.name,
        head=review.head or "",
        kind=kind,
        status=review.status,
        model=one_line(review.model or ""),
        seconds=review.seconds,
        at=at or time.time(),
        setup=Setup(
            trace.prompt_version, trace.adapters, review.problems, trace.version, trace.min_confidence
        ),
    )
    units = [
        LoggedUnit(
            id=digest(row.id, number),
            review=row.id,
            subject=digest(place.repository, place.github_id is None, each.path, _gist(each)),
            trace=each,
        )
        for number, each in enumerate(_merged(trace.units))
    ]
    shown = [(each, "unposted") for each in review.findings] + [(each, "held") for each in review.held]
    return Entry(row, units, [_logged(each, state, place, row, units) for each, state in shown])


def _merged(traces: Sequence[UnitTrace]) -> list[UnitTrace]:
    """Each stage of a review keeps its own trace of a unit."""
    units: dict[tuple[str, int, int], UnitTrace] = {}
    for each in traces:
        key = (each.path, each.start_line, each.end_line)
        whole = units.setdefault(key, UnitTrace(*key))
        whole.exchanges += each.exchanges
        whole.feedback += each.feedback
        whole.attempts += each.attempts
        whole.editor_prompts |= each.editor_prompts
    return [each for each in units.values() if each.exchanges or each.attempts]


def _gist(trace: UnitTrace) -> list[str]:
    """The numbered code, which every prompt of a unit quotes."""
    prompts = [*(each.request.prompt for each in trace.exchanges), *trace.editor_prompts.values()]
    text = next((each[-1].content for each in prompts if not isinstance(each, str)), "")
    return [line for line in text.split("\n") if line.partition("| ")[0].isdecimal()]


def _logged(
    finding: Finding, state: str, place: Place, review: LoggedReview, units: list[LoggedUnit]
) -> LoggedFinding:
    patch, lines = recorded_patch(finding.fix) if finding.fix else "", (finding.start_line, finding.end_line)
    unit = _unit_of(finding, patch, units)
    chosen = [each.feedback for each in unit.trace.feedback if each.chosen] if unit else []
    return LoggedFinding(
        id=place.id_for(finding.fingerprint),
        review=review.id,
        unit=unit.id if unit else "",
        repository=place.repository,
        place=place.name,
        fingerprint=finding.fingerprint,
        state=state,
        preference=finding.preference,
        evidence=finding.verdict.label,
        model=review.model,
        at=review.at,
        text=one_line(finding.explanation or finding.observation),
        particulars=Particulars(
            finding.path,
            finding.definition,
            *lines,
            finding.severity,
            finding.confidence,
            sampled=chosen[-1] if chosen and finding.explanation else "",
            posted=describe_finding(finding),
            patch=patch,
            output=finding.verdict.output,
            sites=sites_of(finding.source, *lines, finding.fix),
        ),
    )


def _unit_of(finding: Finding, patch: str, units: list[LoggedUnit]) -> LoggedUnit | None:
    def rank(unit: LoggedUnit) -> tuple[bool, bool, int]:
        trace = unit.trace
        made_the_fix = any(each.patch == patch for each in trace.attempts)
        has_the_words = any(each.chosen and each.feedback == finding.explanation for each in trace.feedback)
        return made_the_fix, has_the_words, trace.start_line - trace.end_line

    def holds(unit: LoggedUnit) -> bool:
        trace = unit.trace
        return trace.path == finding.path and trace.start_line <= finding.start_line <= trace.end_line

    return max((unit for unit in units if holds(unit) or rank(unit)[0]), key=rank, default=None)
