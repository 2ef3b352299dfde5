"""The fastest that the engine reads and writes tokens, with full batches and nothing to wait for."""

import time
import uuid
from dataclasses import dataclass

from review.deadline import Deadline
from review.models.protocol import Call, Model, Request, Usage

_READERS, _WRITERS, _WRITTEN = 4, 32, 32


@dataclass(frozen=True)
class EngineLimit:
    prefill: float  # tokens a second
    decode: float  # after a prompt of a few tokens
    decode_in_context: float = 0.0  # after one as long as a unit's, which each new token must attend to

    def seconds_for(self, usage: Usage, in_context: bool = False) -> float:
        decode = (self.decode_in_context if in_context else 0) or self.decode
        return (usage.prompt_tokens - usage.cached_tokens) / self.prefill + usage.completion_tokens / decode


def measure_limit(model: Model) -> EngineLimit | None:
    """None where the engine does not count tokens, or ends every sample at once."""

    def timed(requests: list[Request]) -> tuple[Usage, float]:
        before, started = model.usage.since(), time.monotonic()
        model.generate(Call("editor", Deadline()), requests)
        return model.usage.since(before), time.monotonic() - started

    def counting(length: int) -> str:
        """It begins in a new way each time, so no cache knows it, and it does not invite an end."""
        return f"# {uuid.uuid4().hex[:8]}\nnumbers = [{', '.join(map(str, range(length)))},"

    timed([Request(counting(4), 2, pattern="[ 0-9,]+")])  # loads the model and the grammar engine
    read, reading = timed([Request(counting(100), 1) for _ in range(_READERS)])
    prefill = (read.prompt_tokens - read.cached_tokens) / reading

    def decode_after(prompt: str) -> float:
        timed([Request(prompt, 1)])  # so that both runs below find it cached
        _, starting = timed([Request(prompt, 1, _WRITERS, temperature=0.1)])
        written, writing = timed([Request(prompt, _WRITTEN, _WRITERS, temperature=0.1)])
        return (written.completion_tokens - _WRITERS) / max(writing - starting, writing / 2)

    rates = [prefill, decode_after(counting(8)), decode_after(counting(100))]
    return EngineLimit(*(round(rate, 2) for rate in rates)) if min(rates) > 0 else None
