"""What is said while a long job runs."""

import math

from review.common.deadline import Deadline


def still_running(what: str, seconds: float, how_far: str, deadline: Deadline) -> str:
    left = "" if math.isinf(deadline.left) else f"{_duration(deadline.left)} of the budget left"
    return "  " + "; ".join(filter(None, [f"{what}: {_duration(seconds)} so far", how_far, left]))


def _duration(seconds: float) -> str:
    return f"{max(seconds, 0):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
