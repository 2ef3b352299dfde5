"""Whether a candidate may replace the incumbent.

A new adapter stays only if it ranks later changes' replies more as the team and the tests did. What stays
must then keep the comments that were accepted, and hold up on the regression set.
"""

import gc
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

from review.context.calibration import Calibration, trust_in
from review.llm.adapters import Scaling, scaling_of
from review.llm.protocol import Role
from review.policy import ReviewPolicy
from review.prompts.unit.versions import prompt_version
from training.card import read_card
from training.context import TrainingContext
from training.data.labeled_replies import LabeledReply
from training.retraining.checks import GateCheck, holds_up, ranks_better
from training.retraining.plan import TrainingPlan, shortfall
from training.retraining.regression import ServedModel, escaped_checks, regression_checks

if TYPE_CHECKING:
    from training.methods.reply_scores import ReplyScore

KEPT = 0.9  # of the accepted comments, by the new threshold
_MARGIN = 0.2


@dataclass(frozen=True)
class Incumbent:
    adapters: Mapping[Role, str]
    calibration: Calibration | None
    own_threshold: float | None = None  # the repository's, which no calibration moves
    must_go: bool = False  # it has seen forgotten data, so its equal will do, and nothing of it is kept
    untuned: Calibration | None = None  # the base model's, which says whether it is strong

    def threshold_with(self, calibration: Calibration | None) -> float | None:
        return (
            trust_in(calibration, ReviewPolicy()).threshold
            if self.own_threshold is None
            else self.own_threshold
        )

    def served(self, adapters: Mapping[Role, str], calibration: Calibration | None) -> ServedModel:
        return ServedModel(adapters, self.threshold_with(calibration), self.untuned)


@dataclass
class GateResult:
    adapters: dict[Role, str]
    calibration: Calibration | None
    improved: list[Role] = field(default_factory=list)
    checks: list[GateCheck] = field(default_factory=list)

    @property
    def objection(self) -> str | None:
        if not self.improved:
            return "nothing is clearly better on later changes: " + "; ".join(map(str, self.checks))
        worse = [str(each) for each in self.checks if each.is_guard and not each.passed]
        return f"it is worse: {'; '.join(worse)}" if worse else None


@dataclass(frozen=True)
class _Scored:
    labeled: LabeledReply
    before: "ReplyScore"
    after: "ReplyScore"


def run_gate(
    trained: Mapping[Role, Path],
    incumbent: Incumbent,
    plan: TrainingPlan,
    model: str,
    context: TrainingContext,
) -> GateResult:
    result = GateResult({} if incumbent.must_go else dict(incumbent.adapters), incumbent.calibration)
    for role, folder in trained.items():
        context.progress(f"Comparing the {role}s on later changes")
        rival = None if incumbent.must_go and role != "selector" else incumbent.adapters.get(role)
        reads = _read_both(role, rival, str(folder), plan, model)
        voted = [each for each in reads if each.labeled.deciders]
        is_by_people = not shortfall([each.labeled for each in voted], plan.options.min_held_out)
        reads = voted if is_by_people else reads
        result.checks.append(check := _ranking(role, reads, "people" if is_by_people else "tests", incumbent))
        if not check.passed:
            continue
        result.improved.append(role)
        result.adapters[role] = str(folder)
        if role == "selector":
            scaling = _rescale(folder, reads)
            # Comments that tests judged were written by a rule, and say nothing of the critic's own.
            result.calibration = (
                recalibrated(_chances(reads, scaling)) if is_by_people else result.calibration
            )
            result.checks += _still_posts(voted, incumbent, scaling, result.calibration)
        elif role == "critic":
            liked = [each for each in reads if each.labeled.is_good and each.labeled.is_comment]
            old, new = [each.before.speaks for each in liked], [each.after.speaks for each in liked]
            result.checks += (
                [holds_up("speaks where a comment was wanted", old, new, _MARGIN)] if liked else []
            )
    if result.objection is None:
        sides = (
            incumbent.served(incumbent.adapters, incumbent.calibration),
            incumbent.served(result.adapters, result.calibration),
        )
        samples = plan.options.samples
        result.checks += regression_checks(*sides, plan.options.regression_bugs, samples, context)
        result.checks += escaped_checks(*sides, plan.escaped, samples, context)
    return result


def recalibrated(chances: Sequence[tuple[float, bool]]) -> Calibration:
    """The threshold lies midway between the accepted comments that it keeps and the next comment below."""
    accepted = sorted((chance for chance, is_good in chances if is_good), reverse=True)
    lowest = accepted[math.ceil(KEPT * len(accepted)) - 1]
    threshold = (lowest + max((chance for chance, _ in chances if chance < lowest), default=0)) / 2
    return Calibration(
        threshold=threshold,
        precision=round(fmean(is_good for chance, is_good in chances if chance >= threshold), 3),
        bar=round(len(accepted) / len(chances), 3),
        opinions=len(chances),
        cases=len(chances),
        prompt_version=prompt_version(),
    )


def _read_both(role: Role, old: str | None, new: str, plan: TrainingPlan, model: str) -> list[_Scored]:
    from training.methods.reply_scores import read_replies

    labeled_replies = [each for each in plan.held_out if each.role == role]
    sides = [
        read_replies(plan.options.recipe(model, role, "sft"), adapter, labeled_replies)
        for adapter in (old, new)
    ]
    gc.collect()
    return [_Scored(each, a, b) for each, a, b in zip(labeled_replies, *sides, strict=True) if a and b]


def _ranking(role: Role, reads: Sequence[_Scored], basis: str, incumbent: Incumbent) -> GateCheck:
    name, labels = f"the {role}'s agreement with {basis}", [each.labeled.is_good for each in reads]
    if len(set(labels)) < 2:
        return GateCheck(name, 0.5, 0.5, len(reads), False, "too few are within `max_tokens`")
    before, after = [each.before.score for each in reads], [each.after.score for each in reads]
    changes = [each.labeled.change for each in reads]
    if role == "selector":
        return ranks_better(name, before, after, labels, changes, must_win=not incumbent.must_go)
    # A reply's likelihood says more about its prompt than about the model, so its change is ranked.
    gains = [new - old for old, new in zip(before, after, strict=True)]
    return ranks_better(name, [0.0] * len(gains), gains, labels, changes, must_win=True)


def _rescale(folder: Path, reads: Sequence[_Scored]) -> Scaling:
    from training.methods.scores import fit_scaling

    scaling = fit_scaling([each.after.score for each in reads], [each.labeled.is_good for each in reads])
    card = read_card(folder)
    assert card is not None
    card.model_copy(update={"scaling": scaling}).write(folder)
    return scaling


def _chances(reads: Sequence[_Scored], scaling: Scaling) -> list[tuple[float, bool]]:
    return [(scaling.of_odds(each.after.score), each.labeled.is_good) for each in reads]


def _still_posts(
    voted: Sequence[_Scored], incumbent: Incumbent, scaling: Scaling, calibration: Calibration | None
) -> Iterator[GateCheck]:
    """Saying nothing is never rejected, so it must not count as winning."""
    old_scaling = scaling_of(incumbent.adapters.get("selector")) or Scaling()
    old_threshold, new_threshold = (
        incumbent.threshold_with(incumbent.calibration),
        incumbent.threshold_with(calibration),
    )
    if liked := [each for each in voted if each.labeled.is_good]:
        old = [
            old_threshold is not None and old_scaling.of_odds(each.before.score) >= old_threshold
            for each in liked
        ]
        new = [
            new_threshold is not None and scaling.of_odds(each.after.score) >= new_threshold for each in liked
        ]
        yield holds_up("accepted comments still posted", old, new, _MARGIN)
