"""The in-process model's answers, beside one plain forward pass on the CPU for each row."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import torch

from review.common.deadline import Deadline
from review.common.progress import silent
from review.llm.local.hardware import Hardware
from review.llm.local.model import LocalModel, load_tokenizer
from review.llm.protocol import ModelCall, Reply, Request
from training.benchmarks.gpu.checks import GpuCheck, largest, random_text
from training.benchmarks.gpu.networks import load_plainly

# In log probability. Each is above its format's rounding, and float32's is far below that of 16 bits.
TOLERANCES = {torch.float32: 0.002, torch.float16: 0.1, torch.bfloat16: 0.6}
_LEAST_ADAPTER_EFFECT = 2.0
_LONG = 1100  # tokens: more than a GPU is fed at once
_TOP_P_MARGIN = 0.15  # rounding moves the edge of the nucleus


class _Reference:
    def __init__(self, model: Path, adapter: Path | None) -> None:
        self._network, self._tokenizer = load_plainly(model, adapter), load_tokenizer(model)

    def ids(self, text: str) -> list[int]:
        return list(self._tokenizer(text)["input_ids"])

    @torch.no_grad()
    def logprobs(self, text: str) -> torch.Tensor:
        """Of what follows each character."""
        logits: torch.Tensor = self._network(torch.tensor([self.ids(text)]), use_cache=False).logits
        return logits[0].log_softmax(-1)


def check_inference(folder: Path, adapter: Path, hardware: Hardware) -> Iterator[GpuCheck]:
    model, limit = LocalModel(str(folder), silent, hardware), TOLERANCES[hardware.dtype]
    text, scores = random_text(_LONG, seed=0), []
    # The base comes second, to show an adapter that stays on.
    for suffix, used in ((", with an adapter", adapter), ("", None)):
        call, reference = (
            ModelCall("critic", Deadline(), str(used) if used else None),
            _Reference(folder, used),
        )
        with linear_outputs() as seen:
            # The second batch begins as the first did, so it is answered partly from the cache.
            batches = [_requests(text, seed) for seed in (1, 2)]
            answers = [
                pair for each in batches for pair in zip(each, model.generate(call, each), strict=True)
            ]
            scores.append(torch.tensor([token.logprob for token in model.read(call, text)]))
        elsewhere = sum(each != (hardware.device, hardware.dtype) for each in seen)
        yield GpuCheck(f"layers run on another device or in another format{suffix}", elsewhere, 0)

        first, later = list[float](), list[float]()
        for request, replies in answers:
            for reply in replies:
                prompt = str(request.prompt)
                logprobs = reference.logprobs(prompt + reply.text)[len(prompt) - 1 : -1]
                first += _first_token_errors(reference, reply, logprobs[0])
                later += _shortfalls(reference, request, reply, logprobs)
        yield GpuCheck(f"first tokens of a batch{suffix}", largest(first), limit)
        yield GpuCheck(f"decoded tokens of a batch{suffix}", largest(later), limit)
        expected = reference.logprobs(text)[range(len(text) - 1), reference.ids(text)[1:]]
        yield GpuCheck(f"scores of a text{suffix}", largest(scores[-1] - expected), limit)
    effect = largest(scores[0] - scores[1])
    yield GpuCheck("the adapter's effect on those scores", effect, _LEAST_ADAPTER_EFFECT, is_minimum=True)


def _requests(text: str, seed: int) -> list[Request]:
    """Rows that share a prefix or nothing, of very different lengths, which end at different steps."""

    def request(prompt: str, tokens: int, **sampling: Any) -> Request:
        return Request(prompt, tokens, pattern=f"[a-z]{{{tokens}}}", wants_first_token=True, **sampling)

    return [
        request(text[:40] + random_text(9, seed), 6),
        request(text + random_text(5, seed), 20),
        request(text[:40], 12, samples=3, temperature=0.8, top_p=0.5),
        request(random_text(3, seed), 24),
        request(text[:70] + random_text(30, seed), 16),
    ]


def _first_token_errors(reference: _Reference, reply: Reply, logprobs: torch.Tensor) -> list[float]:
    return [
        logprob - float(logprobs[reference.ids(token)[0]])
        for token, logprob in reply.first_token.items()
        if len(token) == 1 and token.isascii()  # other bytes have no text of their own
    ]


def _shortfalls(reference: _Reference, request: Request, reply: Reply, logprobs: torch.Tensor) -> list[float]:
    """How far each token is below the least likely that could be drawn. Near ties may go either way."""
    letters = logprobs[:, reference.ids(ascii_lowercase)].sort(descending=True).values
    floor = letters[:, 0]
    if request.temperature:
        shares = (letters / request.temperature).softmax(-1)
        is_outside = shares.cumsum(-1) - shares >= request.top_p + _TOP_P_MARGIN
        floor = letters.masked_fill(is_outside, torch.inf).min(-1).values
    chosen = logprobs[range(len(reply.text)), reference.ids(reply.text)]
    return (floor - chosen).clamp(min=0).tolist()


@contextmanager
def linear_outputs() -> Iterator[list[tuple[str, torch.dtype]]]:
    """A model that fell back to the CPU, or to float32, would agree with the reference all too well."""
    seen = []

    def note(module: torch.nn.Module, _: object, output: Any) -> None:
        if isinstance(module, torch.nn.Linear):
            seen.append((output.device.type, output.dtype))

    with torch.nn.modules.module.register_module_forward_hook(note):
        yield seen
