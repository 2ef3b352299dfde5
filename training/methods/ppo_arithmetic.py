"""PPO's formulas, each on the tokens of one reply."""

import torch
from torch import Tensor

CLIP = 0.2
DISCOUNT = 1.0
GAE_LAMBDA = 0.95
TARGET_KL = 6.0
KL_HORIZON = 10_000  # replies


def token_rewards(reward: float, logprobs: Tensor, reference: Tensor, beta: float) -> Tensor:
    """Each token pays for leaving the reference, and the last earns the reply's reward."""
    rewards = beta * (reference - logprobs)
    rewards[-1] += reward
    return rewards


def advantages_of(
    rewards: Tensor, values: Tensor, discount: float = DISCOUNT, decay: float = GAE_LAMBDA
) -> Tensor:
    """Generalised advantage estimation. Nothing follows the last token."""
    surprises = rewards + discount * torch.cat([values[1:], values.new_zeros(1)]) - values
    advantages = surprises.clone()
    for place in reversed(range(len(rewards) - 1)):
        advantages[place] += discount * decay * advantages[place + 1]
    return advantages


def whitened(parts: list[Tensor]) -> list[Tensor]:
    whole = torch.cat(parts) if parts else torch.zeros(1)
    return [(each - whole.mean()) / (whole.std(correction=0) + 1e-8) for each in parts]


def policy_loss(logprobs: Tensor, old: Tensor, advantages: Tensor) -> Tensor:
    ratio = (logprobs - old).exp()
    return -torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages).mean()


def value_loss(values: Tensor, old: Tensor, returns: Tensor) -> Tensor:
    clipped = old + (values - old).clamp(-CLIP, CLIP)
    return torch.maximum((values - returns) ** 2, (clipped - returns) ** 2).mean() / 2


def next_beta(beta: float, divergence: float, replies: int) -> float:
    """The penalty rises while replies are further from the reference than the target, and falls otherwise."""
    error = min(max(divergence / TARGET_KL - 1, -0.2), 0.2)
    return beta * (1 + error * replies / KL_HORIZON)
