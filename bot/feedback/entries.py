"""A review as rows of the log. No database here."""

import time
import uuid
from dataclasses import dataclass, replace
from itertools import islice

from bot.feedback.code.sites import sites_of
from bot.feedback.repositories.places import Place, digest
from bot.store.log import LoggedFinding, LoggedReview, LoggedUnit, Particulars, Setup
from review.change.disclosure import recorded_patch
from review.report.account import account_of, headline
from review.report.markdown import describe_finding
from review.report.safe_text import one_line
from review.result.finding import Finding
from review.result.review import AuthorsView, Review
from review.result.trace import UnitTrace

MAX_SKIPPED = 200  # files whose reasons are kept


@dataclass(frozen=True)
class Entry:
    review: LoggedReview
    units: list[LoggedUnit]
    findings: list[LoggedFinding]


def entry_for(
    place: Place, review: Review, kind: str = "review", at: float | None = None, job: str = ""
) -> Entry:
    """Its findings are not yet posted."""
    trace, public = review.trace, review.for_author()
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
            trace.prompt_version,
            trace.adapters,
            review.problems,
            trace.version,
            trace.min_confidence,
            review.notes,
            headline(review) if kind in ("review", "shadow") else "",
            job,
            dict(islice(((each.path, each.reason) for each in public.files if each.reason), MAX_SKIPPED)),
            cost=None if kind == "rebuilt" else review.cost,
            for_author=AuthorsView(public.problems, public.notes),
        ),
    )
    # A probe's conversations are long, and nothing trains on them.
    kept = {id(each): replace(each, exchanges=[]) for each in trace.probing if _has_results(each)}
    kept |= {id(each): each for each in trace.units if each.exchanges or _has_results(each)}
    units = {
        key: LoggedUnit(
            id=digest(row.id, number),
            review=row.id,
            subject=digest(place.repository, place.github_id is None, each.path, _code_in(each)),
            trace=each,
        )
        for number, (key, each) in enumerate(kept.items())
    }
    shown = [
        (each, "shadow" if kind == "shadow" and each.is_inline else "unposted")
        for each in (*review.findings, *review.over_cap)
    ] + [(each, "held") for each in review.held]
    findings = [_logged(each, state, place, row, units.get(id(each.trace))) for each, state in shown]
    row.setup.raised.update({each.fingerprint: each.unit for each in findings})
    return Entry(row, list(units.values()), findings)


def _has_results(trace: UnitTrace) -> bool:
    return bool(trace.inputs or trace.feedback or trace.probes or trace.attempts)


def _code_in(trace: UnitTrace) -> list[str]:
    return trace.inputs[0].subject.numbered_code.split("\n") if trace.inputs else []


def _logged(
    finding: Finding, state: str, place: Place, review: LoggedReview, unit: LoggedUnit | None
) -> LoggedFinding:
    patch, lines = recorded_patch(finding.fix) if finding.fix else "", (finding.start_line, finding.end_line)
    chosen = [each.feedback for each in unit.trace.feedback if each.chosen] if unit else []
    account, seen = account_of(finding), finding.reproduction
    is_models_claim = finding.explanation or finding.verdict.evidence.failing_input
    fix_label = finding.backing.label if finding.backing.backs_fix else "unverified"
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
            sampled=chosen[-1] if chosen and is_models_claim else "",
            posted=describe_finding(finding),
            patch=patch,
            output=finding.verdict.output,
            sites=[] if finding.hides_code else sites_of(finding.source, *lines, finding.fix),
            observed=account.evidence,
            fix_label=fix_label if finding.fix else "",
            backing=account.fix,
            reproduction=seen and replace(seen, intended=(), hidden=()),
            is_inline=finding.is_inline,
            hold=finding.hold,
        ),
    )
