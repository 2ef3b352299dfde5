"""Failing tests and examples: mended where they can be, and reported either way."""

from collections.abc import Iterable, Iterator, Sequence

from review.briefing import Briefing
from review.change.units import Unit
from review.critics import Critics
from review.finding import Finding
from review.localisation import functions_in_traceback
from review.survey import Survey
from review.suspects import Suspicion
from review.unit_review import UnitReview
from review.verify.guards.refusals import is_protected
from review.verify.results import TestKey

_MAX_OTHER_PARTS = 3
_IF_UNDONE = "Undoing the change here makes it pass, which is no fix; if it is meant, update the check"


def mend_failures(
    units: Sequence[Unit], survey: Survey, briefing: Briefing, critics: Critics, done: list[UnitReview]
) -> list[Unit]:
    """One by one, as a fix to one unit can clear the rest. Returns the units in which nothing fails."""
    suspects = [unit for unit in units if unit in survey.suspicions]
    others = [unit for unit in units if unit not in survey.suspicions]
    critics.leave_out(suspects)
    for unit in suspects:
        if suspicion := _open_suspicion(unit, survey, _findings(done)):
            briefing.means.progress(f"[{len(done) + 1}/{len(units)}] {unit.title}")
            done.append(UnitReview(unit, briefing, suspicion))
            done[-1].mend(meanwhile=lambda: critics.start(others))
        else:
            others.append(unit)
    tried: set[TestKey] = set()
    for work in done:
        suspicion = _open_suspicion(work.unit, survey, _findings(done))
        if (
            suspicion
            and suspicion.is_provable
            and not suspicion.keys <= tried
            and not is_protected(work.unit, briefing.means.verifier.files)
        ):
            tried |= suspicion.keys
            if parts := _other_parts(work.unit, suspicion, survey, briefing):
                work.mend_across(parts)
    return others


def unmended_failures(
    units: Sequence[Unit], survey: Survey, done: Sequence[UnitReview], sandbox: str | None
) -> Iterator[Finding]:
    """A test that the change broke is a finding, whatever the model made of it."""
    findings, undoable = _findings(done), {work.unit for work in done if work.passes_if_undone}
    for unit in sorted(dict.fromkeys([*units, *survey.suspicions]), key=lambda unit: unit not in undoable):
        suspicion = _open_suspicion(unit, survey, findings)
        if suspicion and (verdict := suspicion.as_verdict(sandbox)).label == "reproduced":
            changed = set(unit.changed)
            lines = sorted(changed & suspicion.focus or changed & suspicion.lines or changed)
            finding = Finding(
                unit.source, unit.name, lines[0], lines[-1], "correctness", "high", 1.0, verdict
            )
            findings.append(finding)
            remark = _IF_UNDONE if unit in undoable else suspicion.remark
            yield finding.with_remark(remark) if remark else finding


def _other_parts(unit: Unit, suspicion: Suspicion, survey: Survey, briefing: Briefing) -> list[Unit]:
    """Functions in the traceback, changed or not, and the other units that these failures reach."""
    limits, tree = briefing.policy.limits, briefing.means.verifier.files
    reached = [other for other, each in survey.suspicions.items() if each.keys & suspicion.keys]
    chosen = [unit]
    for other in (*functions_in_traceback(suspicion.first_failure, tree, limits.unit_lines), *reached):
        overlaps = any(e.path == other.path and e.start <= other.end and other.start <= e.end for e in chosen)
        is_excluded = briefing.exclusions.reason_for(other.source)
        if not (overlaps or is_excluded or is_protected(other, tree) or other.over_limit(limits)):
            chosen.append(other)
    return chosen[1 : 1 + _MAX_OTHER_PARTS]


def _findings(done: Iterable[UnitReview]) -> list[Finding]:
    return [work.finding for work in done if work.finding]


def _open_suspicion(unit: Unit, survey: Survey, findings: Sequence[Finding]) -> Suspicion | None:
    suspicion = survey.suspicions.get(unit)
    return suspicion and suspicion.without(_accounted_for(findings))


def _accounted_for(findings: Sequence[Finding]) -> set[TestKey]:
    """Failures on head that a finding mends or already reports."""
    return {
        key for finding in findings for each in finding.verdict.evidence.comparisons for key in each.settled
    }
