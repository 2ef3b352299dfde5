"""Tokens a second through the in-process model, as a review calls it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from review.common.deadline import Deadline
from review.common.progress import silent
from review.llm.local.hardware import Hardware
from review.llm.local.model import MAX_BATCH_ROWS, UNITS_AT_ONCE, LocalModel
from review.llm.protocol import ModelCall, Request
from training.benchmarks.gpu.checks import random_text

_RUNS = 3


@dataclass(frozen=True)
class Load:
    name: str
    prompts: int
    prompt_tokens: int
    samples: int
    reply_tokens: int


LOADS = (
    Load("reading prompts", UNITS_AT_ONCE, 1000, 1, 1),
    Load("decoding 1 row", 1, 500, 1, 64),
    Load(f"decoding {MAX_BATCH_ROWS} rows", UNITS_AT_ONCE, 500, MAX_BATCH_ROWS // UNITS_AT_ONCE, 64),
)


@dataclass(frozen=True)
class Speed:
    name: str
    median: float
    slowest: float
    fastest: float


def measure_speed(folder: Path, hardware: Hardware) -> Iterator[Speed]:
    model = LocalModel(str(folder), silent, hardware)
    for load in LOADS:
        _, *rates = (_rate(model, load, run) for run in range(1 + _RUNS))  # the first warms it up
        yield Speed(load.name, median(rates), min(rates), max(rates))


def _rate(model: LocalModel, load: Load, run: int) -> float:
    """Decoding is charged for its prompts' time too."""
    # As in reviews, lengths differ from run to run: some kernels are compiled anew for each.
    lengths = [load.prompt_tokens + run * load.reply_tokens + number for number in range(load.prompts)]
    requests = [
        Request(
            random_text(length, seed=length + 10_000 * run),
            load.reply_tokens,
            load.samples,
            temperature=0.8,
            top_p=0.95,
            pattern=f"[a-z]{{{load.reply_tokens}}}",
        )
        for length in lengths
    ]
    before, started = model.usage.since(), time.perf_counter()
    model.generate(ModelCall("critic", Deadline()), requests)
    seconds, used = time.perf_counter() - started, model.usage.since(before)
    return (
        used.completion_tokens if load.reply_tokens > 1 else used.prompt_tokens - used.cached_tokens
    ) / seconds
