"""What one server accepts. Its kind is known at the start; the rest is learnt from its first answers."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any

from review.llm.gbnf import as_grammar
from review.llm.protocol import TOP_TOKENS, Request

ROOM_TO_THINK = 4096
# In the order in which they are given up, where a refusal names none of them.
_OPTIONAL = ("reasoning_effort", "n", "logprobs", "structured_outputs", "grammar", "chat_template_kwargs")
_ONLY_IF_NAMED = ("max_tokens", "temperature", "top_p", "stop")  # hosted reasoning models refuse these
_EFFORTS = ("none", "low")


@dataclass
class Dialect:
    owner: str | None  # as the list of models names it
    refused: set[str] = field(default_factory=set)
    thinks: bool = False

    def body(self, request: Request) -> dict[str, Any]:
        is_chat = not isinstance(request.prompt, str)
        limit = "max_completion_tokens" if is_chat and "max_tokens" in self.refused else "max_tokens"
        efforts = (each for each in _EFFORTS if f"reasoning_effort={each}" not in self.refused)
        options = {
            "temperature": request.temperature,
            "top_p": request.top_p,
            "stop": [request.stop] if request.stop else None,
            "n": request.samples if request.samples > 1 else None,
            "logprobs": request.wants_first_token or None,
            "structured_outputs": {"regex": request.pattern}
            if request.pattern and self.owner == "vllm"
            else None,
            "grammar": as_grammar(request.pattern) if request.pattern and self.owner == "llamacpp" else None,
            "chat_template_kwargs": {"enable_thinking": False}
            if is_chat and self.owner in ("vllm", "llamacpp")
            else None,
            "reasoning_effort": next(efforts, None) if is_chat and self.thinks else None,
        }
        body = {
            name: value for name, value in options.items() if value is not None and name not in self.refused
        }
        if "logprobs" in body:
            body["top_logprobs"] = TOP_TOKENS
        if isinstance(request.prompt, str):
            return body | {"prompt": request.prompt, limit: request.max_tokens}
        room = request.max_tokens + (ROOM_TO_THINK if self.thinks else 0)
        return body | {"messages": list(map(asdict, request.prompt)), limit: room}

    def learn_from(self, refusal: str, body: dict[str, Any]) -> bool:
        """Whether there is something left to leave out."""
        if (
            "max_completion_tokens" in body
            and not self.thinks
            and re.search(r"output limit|higher max_tokens", refusal)
        ):
            self.thinks = True
            return True
        candidates = [
            name
            for name in (*_OPTIONAL, *_ONLY_IF_NAMED)
            if name in body and (name != "max_tokens" or "messages" in body)
        ]
        named = [name for name in candidates if re.search(rf"(?<![\\\w]){name}(_cmpl)?\b", refusal)]
        if "max_tokens" in named and "max_completion_tokens" not in refusal:
            named.remove("max_tokens")
        name = next(iter(named or [each for each in candidates if each in _OPTIONAL]), None)
        if name:
            self.refused.add(f"{name}={body[name]}" if name == "reasoning_effort" else name)
        return name is not None
