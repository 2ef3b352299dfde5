"""What one server accepts. Its kind is known at the start; the rest is learnt from its answers."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from review.llm.gbnf import as_grammar
from review.llm.protocol import TOP_TOKENS, Message, Request
from review.llm.transport import Refusal

ROOM_TO_THINK = (8192, 32768)  # tokens beyond the reply's own; the second once the first has run out
_SHORTEST_LIMIT = 16  # of a server that has a minimum
# What a request can do without, and the words by which servers refuse it.
_OPTIONS = {
    "n": r"n|n_cmpl|candidates|candidate_?count",
    "logprobs": r"(top_)?logprobs",
    "structured_outputs": "structured_outputs",
    "grammar": "grammar",
    "chat_template_kwargs": "chat_template_kwargs",
    "top_p": "top_?p",
    "temperature": "temperature",
    "stop": "stop(_sequences)?",
    "reasoning_effort": "reasoning(_effort)?|think(ing)?",
    "system": "system|developer|roles?",
}
_LIMIT = r"max_?(completion|output|new)?_?tokens"


@dataclass(frozen=True)
class Dialect:
    server: str | None  # such as vllm, llamacpp, ollama or openrouter
    refused: frozenset[str] = frozenset()
    room_to_think: int = 0
    left_out: frozenset[str] = frozenset()  # of one request, as the cause may lie in its prompt

    def body(self, request: Request) -> dict[str, Any]:
        is_chat, without = not isinstance(request.prompt, str), self.refused | self.left_out
        pattern, limit = request.pattern, request.max_tokens + self.room_to_think * is_chat
        limit_name = "max_completion_tokens" if is_chat and "max_tokens" in without else "max_tokens"
        options = {
            limit_name: max(limit, _SHORTEST_LIMIT) if "short limit" in without else limit,
            "temperature": request.temperature,
            "top_p": request.top_p,
            "stop": [request.stop] if request.stop else None,
            "n": request.samples if request.samples > 1 else None,
            "logprobs": request.wants_first_token or None,
            "structured_outputs": {"regex": pattern} if pattern and self.server == "vllm" else None,
            "grammar": as_grammar(pattern) if pattern and self.server == "llamacpp" else None,
            "chat_template_kwargs": {"enable_thinking": False}
            if is_chat and self.server in ("vllm", "llamacpp")
            else None,
            "reasoning_effort": "low" if is_chat and self.room_to_think else None,
            # Or it may drop the middle of a prompt that is too long.
            "plugins": [{"id": "context-compression", "enabled": False}]
            if self.server == "openrouter"
            else None,
        }
        body = {name: value for name, value in options.items() if value is not None and name not in without}
        if "limit" in without:
            del body[limit_name]
        if "logprobs" in body:
            body["top_logprobs"] = TOP_TOKENS
        if isinstance(request.prompt, str):
            return body | {"prompt": request.prompt}
        messages = _without_system(request.prompt) if "system" in without else request.prompt
        return body | {"messages": list(map(asdict, messages))}

    def after(self, refusal: Refusal, body: dict[str, Any]) -> "Dialect | None":
        """What to try next, if anything."""

        def says(words: str) -> bool:
            return bool(re.search(rf"(?<![\\\w])({words})\b", refusal.detail, re.IGNORECASE))

        # A 404 is about the model, as when a restarted vLLM has lost an adapter, and no option.
        if refusal.status < 400 or refusal.status in (401, 402, 404, 501):
            return None
        limit = body.get("max_tokens") or body.get("max_completion_tokens") if "messages" in body else None
        # The server then allows what its context or its own cap leaves, which is less than was asked for.
        unlimited = replace(self, left_out=self.left_out | {"limit"})
        if refusal.is_about_length:
            return unlimited if limit and says(f"{_LIMIT}|completion|output") else None
        roles = [message["role"] for message in body.get("messages", ())]
        sent = [name for name in _OPTIONS if name in body or name in roles]
        if named := next((name for name in sent if says(_OPTIONS[name])), None):
            return self.without(named)
        if limit and says(_LIMIT):
            if says("output limit|higher max_tokens"):
                return self.with_more_room()
            if "max_tokens" in body and says("max_completion_tokens"):
                return self.without("max_tokens")
            return self.without("short limit") if limit < _SHORTEST_LIMIT else unlimited
        return replace(self, left_out=self.left_out | set(sent)) if sent else None

    def without(self, option: str) -> "Dialect":
        return replace(self, refused=self.refused | {option})

    def with_more_room(self) -> "Dialect | None":
        room = next((each for each in ROOM_TO_THINK if each > self.room_to_think), None)
        return replace(self, room_to_think=room) if room else None

    def merged_with(self, other: "Dialect") -> "Dialect":
        room = max(self.room_to_think, other.room_to_think)
        return Dialect(self.server, self.refused | other.refused, room)


def _without_system(messages: Sequence[Message]) -> Sequence[Message]:
    match messages:
        case [Message("system", rules), Message("user", task), *rest]:
            return [Message("user", f"{rules}\n\n{task}"), *rest]
    return [replace(each, role="user") if each.role == "system" else each for each in messages]
