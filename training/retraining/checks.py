"""The gate's tests. Each compares the candidate with the incumbent on the same cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from statistics import fmean

_RESAMPLES = 2000
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class GateCheck:
    name: str
    incumbent: float
    candidate: float
    cases: int
    passed: bool
    detail: str = ""
    is_guard: bool = False  # one that fails declines the run; any other only leaves its role as it was

    def __str__(self) -> str:
        figures = f"{self.incumbent:.2f} -> {self.candidate:.2f} on {self.cases}"
        return f"{self.name}: {figures}" + f", {self.detail}" * bool(self.detail)


def ranks_better(
    name: str,
    before: Sequence[float],
    after: Sequence[float],
    is_good: Sequence[bool],
    changes: Sequence[str],
    must_win: bool,
) -> GateCheck:
    """By the chance that a good reply is scored above a bad one, which the base rate cannot raise.

    Whole changes are resampled, as one change's replies are not independent.
    """
    import numpy as np

    good = np.array(is_good)
    wins = [(np.sign(np.subtract.outer(s[good], s[~good])) + 1) / 2 for s in map(np.array, (before, after))]
    names, owner = np.unique(changes, return_inverse=True)
    drawn = np.random.default_rng(0).multinomial(len(names), [1 / len(names)] * len(names), _RESAMPLES)
    of_good, of_bad = drawn[:, owner[good]], drawn[:, owner[~good]]
    pairs = of_good.sum(1) * of_bad.sum(1)
    old, new = (((of_good @ each) * of_bad).sum(1)[pairs > 0] / pairs[pairs > 0] for each in wins)
    low, high = np.quantile(new - old, [_SIGNIFICANCE, 1 - _SIGNIFICANCE])
    beats_chance = np.quantile(new, _SIGNIFICANCE / 2) > 0.5
    passed = len(names) > 1 and beats_chance and (low > 0 if must_win else high >= 0)
    detail = f"gain {low:+.2f} to {high:+.2f}" + ", and not clearly above chance" * (not beats_chance)
    return GateCheck(name, float(wins[0].mean()), float(wins[1].mean()), len(good), bool(passed), detail)


def holds_up(
    name: str, before: Sequence[float], after: Sequence[float], margin: float, more_is_better: bool = True
) -> GateCheck:
    """Fails on a mean loss over the margin, or over half of it where a paired sign test is significant."""
    gains = [(new - old) * (1 if more_is_better else -1) for old, new in zip(before, after, strict=True)]
    lost, moved = sum(each < 0 for each in gains), sum(each != 0 for each in gains)
    chance = sum(comb(moved, k) for k in range(lost, moved + 1)) / 2**moved
    is_significant = chance < _SIGNIFICANCE and fmean(gains) < -margin / 2
    passed = fmean(gains) >= -margin - 1e-9 and not is_significant
    return GateCheck(name, fmean(before), fmean(after), len(gains), passed, is_guard=True)
