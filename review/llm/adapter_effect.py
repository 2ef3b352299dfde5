"""Whether a server applies an adapter. vLLM silently skips weights whose names match no layer."""

from collections.abc import Mapping
from dataclasses import replace

from review.common.errors import InputError
from review.llm.protocol import Message, Model, ModelCall, Request

SAMPLE = "Lines 2-2 | high | correctness | `mean` divides by zero:\n    return sum(values) / len(values)\n"
_SMALLEST_EFFECT = 1e-3  # on a log probability
_TIMES_THE_NOISE = 3


def require_effect(model: Model, call: ModelCall) -> None:
    """The base model is asked before and after, as a busy server's own answers vary."""
    base = replace(call, adapter=None)
    before, adapted, after = (_logprobs(model, each) for each in (base, call, base))
    if not (before and adapted):
        raise InputError(f"the server gives no probabilities, so the {call.role}'s adapter cannot be checked")
    if _distance(before, adapted) <= max(_SMALLEST_EFFECT, _TIMES_THE_NOISE * _distance(before, after)):
        raise InputError(
            f"the server gives the same probabilities with the {call.role}'s adapter as without; "
            f"the adapter's weights may not be named as the server names the layers of {model.name}"
        )


def _logprobs(model: Model, call: ModelCall) -> Mapping[str, float]:
    if tokens := model.read(call, SAMPLE):
        return {str(token.offset): token.logprob for token in tokens}
    [[reply]] = model.generate(call, [Request((Message("user", SAMPLE),), 1, wants_first_token=True)])
    return reply.first_token


def _distance(one: Mapping[str, float], other: Mapping[str, float]) -> float:
    """Infinite where not even the likeliest tokens are the same."""
    return max((abs(one[key] - other[key]) for key in one.keys() & other.keys()), default=float("inf"))
