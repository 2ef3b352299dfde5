"""One figure, and the limit that it must keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from string import ascii_lowercase

import torch


@dataclass(frozen=True)
class GpuCheck:
    name: str
    value: float
    limit: float
    is_minimum: bool = False

    @property
    def passed(self) -> bool:
        """A value that is not a number fails either way."""
        return self.value >= self.limit if self.is_minimum else self.value <= self.limit


def largest(differences: Sequence[float] | torch.Tensor) -> float:
    """Unlike `max`, it never passes over a NaN."""
    return float(torch.as_tensor(differences).abs().max())


def random_text(length: int, seed: int) -> str:
    return "".join(Random(seed).choices(f"{ascii_lowercase} ", k=length))
