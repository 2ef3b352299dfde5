"""From all the findings to the few that are posted: merging, the team's filter, and the cap."""

from collections.abc import Iterable
from dataclasses import dataclass

from review.context.feedback_filter import FILTERED_LABELS
from review.context.review_context import ReviewContext
from review.result.finding import Finding, best_first, strength
from review.select.merging import merged


@dataclass(frozen=True)
class Ranking:
    shown: tuple[Finding, ...]
    held: tuple[Finding, ...]  # like ones that the team rejected
    notes: tuple[str, ...]


def rank(findings: Iterable[Finding], context: ReviewContext) -> Ranking:
    """What a run showed is never held back or dropped."""
    policy = context.policy.review
    rejections = [(each, _rejection(each, context)) for each in merged(findings)]
    held = [each for each, chance in rejections if chance > policy.hold_above]
    wanted = [(each, chance) for each, chance in rejections if chance <= policy.hold_above]
    ranked = [each for each, _ in sorted(wanted, key=lambda pair: (strength(pair[0])[0], pair[1]))]
    room = max(policy.max_findings, sum(each.verdict.label not in FILTERED_LABELS for each in ranked))

    notes = list(context.feedback_filter.notes)
    if held:
        notes.append(f"Opinions held back, as they are like ones that were rejected: {len(held)}")
    if len(ranked) > room:
        left_out = len(ranked) - room
        notes.append(
            f"{left_out} lesser findings are left out, as review.max_findings is {policy.max_findings}"
        )
    return Ranking(tuple(best_first(ranked[:room])), tuple(held), tuple(notes))


def _rejection(finding: Finding, context: ReviewContext) -> float:
    if finding.verdict.label not in FILTERED_LABELS:
        return 0.0
    text = finding.explanation or finding.observation
    return context.feedback_filter.rejection(text, finding.preference, finding.fingerprint)
