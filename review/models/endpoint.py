"""A model behind an OpenAI-compatible server."""

import threading
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from pydantic import BaseModel

from review.deadline import Deadline
from review.errors import InputError, ModelError, PromptRefused
from review.models.protocol import TOP_TOKENS, Call, Reply, Request, Token, Usage
from review.models.transport import Refusal, Transport, run_together


class _Listing(BaseModel):
    class Entry(BaseModel):
        id: str
        owned_by: str | None = None

    data: list[Entry] | None = None


class _TokenOdds(BaseModel):
    token: str
    logprob: float
    top_logprobs: list["_TokenOdds"] | None = None


class _Logprobs(BaseModel):
    content: list[_TokenOdds] | None = None
    tokens: list[str] = []
    token_logprobs: list[float | None] = []
    top_logprobs: list[dict[str, float] | None] | None = None


class _Choice(BaseModel):
    class Message(BaseModel):
        content: str | None = None

    message: Message | None = None
    text: str | None = None
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None

    def reply(self) -> Reply:
        first = self.logprobs.content[0] if self.logprobs and self.logprobs.content else None
        odds = {each.token: each.logprob for each in first.top_logprobs or []} if first else {}
        text = (self.message.content if self.message else self.text) or ""
        # JSON can carry half of a surrogate pair, which no file or terminal can.
        return Reply(text.encode(errors="replace").decode(), self.finish_reason == "length", odds)


class _Completion(BaseModel):
    choices: list[_Choice]
    model: str | None = None
    usage: Usage | None = None


class EndpointModel:
    def __init__(self, url: str, name: str | None, api_key: str | None, deadline: Deadline) -> None:
        self.usage = Usage()
        self._usage_lock = threading.Lock()
        self._transport = Transport(url, api_key)
        served = self._list_models(deadline)
        names = [entry.id for entry in served]
        if name is None and not names:
            raise InputError(f"{self._transport.url} lists no models; name one with --model")
        self.name = name or names[0]
        self._is_vllm = any(entry.owned_by == "vllm" for entry in served)
        self._unsupported: set[str] = set()
        if self.name not in names:
            self._confirm_unlisted(names, deadline)

    def generate(self, call: Call, requests: Sequence[Request]) -> list[list[Reply]]:
        return run_together([partial(self._sample, call, request) for request in requests], call.deadline)

    def read(self, call: Call, text: str) -> list[Token]:
        if "echo" in self._unsupported:
            return []
        body = {"prompt": text, "echo": True, "logprobs": TOP_TOKENS, "max_tokens": 1, "temperature": 0}
        try:
            [answer] = run_together([partial(self._complete, call, "completions", body)], call.deadline)
        except Refusal as refusal:
            if not refusal.is_about_length:
                self._unsupported.add("echo")
            return []
        logprobs = answer.choices[0].logprobs if answer.choices else None
        return _align(text, logprobs) if logprobs else []

    def _list_models(self, deadline: Deadline) -> list[_Listing.Entry]:
        try:
            [listing] = run_together(
                [partial(self._transport.ask, "models", None, _Listing, deadline)], deadline
            )
        except Refusal:
            return []
        return listing.data or []

    def _confirm_unlisted(self, served: Sequence[str], deadline: Deadline) -> None:
        """Gateways accept names that they do not list; some servers answer as another model instead."""
        unknown = f"{self._transport.url} does not serve {self.name!r}"
        unknown += f"; it has {', '.join(served[:5])}" if served else "; check that the URL ends in /v1"
        body = {"messages": [{"role": "user", "content": "Hello"}], "max_tokens": 1}
        probe = partial(self._complete, Call("critic", deadline), "chat/completions", body)
        try:
            [answer] = run_together([probe], deadline)
        except Refusal as refusal:
            raise InputError(unknown) from refusal
        if answer.model and answer.model in served and not answer.model.startswith(self.name):
            raise InputError(unknown)

    def _sample(self, call: Call, request: Request) -> list[Reply]:
        route = "completions" if isinstance(request.prompt, str) else "chat/completions"
        replies: list[Reply] = []
        # Some servers ignore `n` and some refuse it, so ask until there are enough.
        while len(replies) < request.samples:
            body = self._body(request, request.samples - len(replies))
            try:
                choices = self._complete(call, route, body).choices
            except Refusal as refusal:
                optional = {"n", "logprobs"} & body.keys()
                if refusal.is_about_length or not optional:
                    raise PromptRefused(str(refusal)) from refusal
                self._unsupported |= optional
                continue
            if not choices:
                raise ModelError(f"{self._transport.url} answered with no choices")
            replies += [choice.reply() for choice in choices]
        return replies[: request.samples]

    def _body(self, request: Request, samples: int) -> dict[str, Any]:
        body: dict[str, Any] = {
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "top_p": request.top_p,
        }
        if isinstance(request.prompt, str):
            body["prompt"] = request.prompt
        else:
            body["messages"] = [asdict(message) for message in request.prompt]
            if self._is_vllm:
                body["chat_template_kwargs"] = {"enable_thinking": False}
        if request.stop:
            body["stop"] = [request.stop]
        if samples > 1 and "n" not in self._unsupported:
            body["n"] = samples
        if request.wants_first_token and "logprobs" not in self._unsupported:
            body |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        if request.pattern and self._is_vllm:
            body["structured_outputs"] = {"regex": request.pattern}
        return body

    def _complete(self, call: Call, route: str, body: dict[str, Any]) -> _Completion:
        answer = self._transport.ask(
            route, {"model": call.adapter or self.name, **body}, _Completion, call.deadline
        )
        if answer.usage:
            with self._usage_lock:
                self.usage.prompt_tokens += answer.usage.prompt_tokens
                self.usage.completion_tokens += answer.usage.completion_tokens
        return answer


def _align(text: str, logprobs: _Logprobs) -> list[Token]:
    """Find each token in the text. Servers' own offsets drift after a BOS token or a split character."""
    tokens, position = [], 0
    rows = zip(logprobs.tokens, logprobs.token_logprobs, logprobs.top_logprobs or [], strict=False)
    for piece, logprob, alternatives in rows:
        if "\ufffd" in piece and not text.startswith(piece, position):
            piece, logprob = piece.partition("\ufffd")[0], None
        start = position
        while not text.startswith(piece, start) and not text[start : start + 1].isascii():
            start += 1
        if piece and text.startswith(piece, start):
            if logprob is not None:
                tokens.append(Token(start, piece, logprob, alternatives or {}))
            position = start + len(piece)
    return tokens
