"""Kernel logistic regression: far from every vote, a score stays at the prior."""

import numpy as np

from review.llm.encoder import Matrix

PRIOR_LOG_ODDS = -0.5  # a comment is wanted until votes say otherwise
_NEWTON_STEPS = 12


def fit(kernel: Matrix, is_rejected: Matrix) -> Matrix:
    """A weight for each vote."""
    weights: Matrix = np.zeros(len(kernel))
    for _ in range(_NEWTON_STEPS):
        chance = chances(kernel, weights)
        curvature = chance * (1 - chance)
        system = np.eye(len(kernel)) + curvature[:, None] * kernel
        weights = np.linalg.solve(system, curvature * (kernel @ weights) + is_rejected - chance)
    return weights


def chances(kernel_to_votes: Matrix, weights: Matrix) -> Matrix:
    log_odds: Matrix = kernel_to_votes @ weights + PRIOR_LOG_ODDS
    chance: Matrix = (1 + np.tanh(log_odds / 2)) / 2
    return chance
