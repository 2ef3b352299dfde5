"""How well a reward tells correct feedback from wrong: a faithful editor, an ordinary one, and a judge."""

from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from training.benchmarks.papers.judged import judged_by, unseen_bugs
from training.benchmarks.papers.results import Benchmark, Table, Values, gains, means, proportion
from training.bugs import Bug
from training.context import LeftOut, TrainingContext
from training.data.judged import rate_comments
from training.rewards.coffee_eval import CoffeeEval
from training.stats import Estimate, bootstrap

JUDGE = "judge"
_APPROVAL = 4  # of the judge's 5; an editor must pass every test
_TESTS = 35


def benchmark(
    source: str,
    limit: int | None,
    editors: Mapping[str, str | None],
    judge: str | None,
    context: TrainingContext,
) -> Benchmark:
    work = partial(rewards_for, editors=editors, judge=judge, context=context)
    return Benchmark(
        f"Rewards, {judged_by(judge)}", unseen_bugs(source, limit, _TESTS, context), work, _figures
    )


def rewards_for(
    bug: Bug, editors: Mapping[str, str | None], judge: str | None, context: TrainingContext
) -> Values:
    if not bug.wrong_feedback:
        raise LeftOut("no wrong feedback")
    values, comments = Values(), {"correct": bug.comment, "wrong": bug.wrong_comment}
    for name, adapter in editors.items():
        shares = CoffeeEval(context, {"editor": adapter} if adapter else {}).of_each(
            bug, [*comments.values()]
        )
        values |= {f"{name}, {truth} feedback": each for truth, each in zip(comments, shares, strict=True)}
    for truth, comment in comments.items():
        # Alone, as a reward would see it.
        [rating] = rate_comments(context.client(model=judge), bug.subject, "instruction-following", [comment])
        values[f"{JUDGE}, {truth} feedback"] = rating
    return values | {"judge failures": None in values.values()}


def _figures(table: Table, other: Table) -> list[Estimate]:
    return [*means(table), *qualities(table), *gains(table, other)]


def qualities(table: Table) -> Iterator[Estimate]:
    """A bug's two comments are resampled together."""
    names = dict.fromkeys(
        name.partition(",")[0] for values in table.values() for name in values if "," in name
    )
    for name in names:
        pairs = [
            [each[f"{name}, {truth} feedback"] for truth in ("correct", "wrong")] for each in table.values()
        ]
        if known := [pair for pair in pairs if None not in pair]:
            approved = np.array(known) >= (_APPROVAL if name == JUDGE else 1)
            # The bootstrap would give no width to a share of all or none.
            yield from proportion(f"{name}, precision", (approved.nonzero()[1] == 0).tolist())
            yield from proportion(f"{name}, recall", approved[:, 0].tolist())
            yield bootstrap(f"{name}, F1", approved.tolist(), _f1)
            yield bootstrap(f"{name}, Pearson", known, _pearson)


def _f1(approved: np.ndarray) -> float:
    return float(2 * approved[:, 0].sum() / (approved.sum() + len(approved)))


def _pearson(scores: np.ndarray) -> float:
    truth = np.tile([1, 0], len(scores))
    return float(np.corrcoef(scores.ravel(), truth)[0, 1]) if np.ptp(scores) else 0.0
