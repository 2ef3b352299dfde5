"""One reply being written, token by token."""

from collections.abc import Sequence

import torch
from llguidance import LLMatcher, LLTokenizer

from review.llm.protocol import TOP_TOKENS, Reply, Request

_LONGEST_LOOP = 24  # tokens


def likeliest(logprobs: torch.Tensor, vocabulary: LLTokenizer) -> dict[str, float]:
    values, tokens = logprobs.topk(TOP_TOKENS)
    return {
        vocabulary.decode_str([token]): value
        for token, value in zip(tokens.tolist(), values.tolist(), strict=True)
        if not vocabulary.is_special_token(token)
    }


def is_looping(tokens: Sequence[int]) -> bool:
    """Whether they end with one stretch, four times or more."""
    for period in range(1, _LONGEST_LOOP + 1):
        span = max(3 * period, _LONGEST_LOOP)
        if len(tokens) >= span + period and tokens[-span:] == tokens[-span - period : -period]:
            return True
    return False


class Sample:
    def __init__(self, request: Request, vocabulary: LLTokenizer, generator: torch.Generator) -> None:
        self.tokens: list[int] = []
        self._request, self._vocabulary, self._generator = request, vocabulary, generator
        self._ended = False
        self._first_token: dict[str, float] = {}
        grammar = request.pattern and LLMatcher.grammar_from_regex(request.pattern)
        self._matcher = LLMatcher(vocabulary, grammar, log_level=0) if grammar else None
        if self._matcher and self._matcher.is_error():
            raise ValueError(f"bad reply pattern: {self._matcher.get_error()}")

    @property
    def is_finished(self) -> bool:
        if self._ended or len(self.tokens) >= self._request.max_tokens:
            return True
        # A sentence that goes round in circles holds up its whole batch. Code may well repeat itself.
        return self._request.pattern is not None and is_looping(self.tokens) and "\n" not in self._text

    @property
    def reply(self) -> Reply:
        text = self._text.partition(self._request.stop)[0] if self._request.stop else self._text
        return Reply(text, not self._ended, self._first_token)

    def extend(self, logits: torch.Tensor) -> None:
        if self._request.wants_first_token and not self.tokens:
            self._first_token = likeliest(logits.log_softmax(dim=-1), self._vocabulary)
        if self._matcher:
            allowed = torch.frombuffer(bytearray(self._matcher.compute_logit_bias()), dtype=torch.uint8)
            logits = logits.masked_fill(allowed[: len(logits)] == 0, -torch.inf)
        token = self._draw(logits)
        if token in self._vocabulary.eos_tokens:
            self._ended = True
            return
        self.tokens.append(token)
        if self._matcher:
            self._matcher.consume_token(token)
            self._ended = self._matcher.is_stopped()
        if self._request.stop and self._request.stop in self._text:
            self._ended = True

    @property
    def _text(self) -> str:
        return self._vocabulary.decode_str(self.tokens)

    def _draw(self, logits: torch.Tensor) -> int:
        if self._request.temperature == 0:
            return int(logits.argmax())
        # The nucleus of a code model is far smaller than this, and sorting a whole vocabulary is slow.
        values, tokens = (logits / self._request.temperature).softmax(dim=-1).topk(min(256, len(logits)))
        values[values.cumsum(dim=0) - values >= self._request.top_p] = 0
        return int(tokens[torch.multinomial(values, 1, generator=self._generator)])
