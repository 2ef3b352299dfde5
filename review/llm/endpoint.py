"""A model behind an OpenAI-compatible server."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from review.common.deadline import Deadline
from review.common.errors import InputError, ModelError, PromptRefused
from review.llm.adapters import is_registered
from review.llm.dialect import Dialect
from review.llm.protocol import TOP_TOKENS, Message, ModelCall, Reply, Request, Token, Usage
from review.llm.transport import DEFAULT_CONCURRENCY, Refusal, Transport, run_together
from review.llm.wire import Completion, Listing


class EndpointModel:
    def __init__(
        self,
        url: str,
        name: str | None,
        api_key: str | None,
        deadline: Deadline,
        concurrency: int | None = None,
    ) -> None:
        self.usage, self.concurrency = Usage(), concurrency or DEFAULT_CONCURRENCY
        self._usage_lock = threading.Lock()
        self._transport = Transport(url, api_key, self.concurrency)
        served = self._list_models(deadline)
        if name is None and not served:
            raise InputError(f"{self._transport.url} lists no models; name one with --model")
        self.name = name or self._names[0]
        roots = sorted(
            (entry.id, entry.root or "")
            for entry in served
            if self.name in (entry.id, entry.parent) and not is_registered(entry.id)  # those come and go
        )
        self.identity = f"{self._transport.url} {self.name} {roots}"
        self._dialect = Dialect(served[0].owned_by if served else None)
        if self.name not in self._names:
            self._confirm_unlisted(deadline)

    def generate(self, call: ModelCall, requests: Sequence[Request]) -> list[list[Reply]]:
        tasks = [partial(self._sample, call, request) for request in requests]
        return run_together(tasks, call.deadline, self.concurrency)

    def read(self, call: ModelCall, text: str) -> list[Token]:
        if "echo" in self._dialect.refused:
            return []
        body = {"prompt": text, "echo": True, "logprobs": TOP_TOKENS, "max_tokens": 1, "temperature": 0}
        try:
            choices = self._complete(call, body, call.deadline).choices
        except Refusal as refusal:
            if not refusal.is_about_length:
                self._dialect.refused.add("echo")
            return []
        logprobs = choices[0].logprobs if choices else None
        if not (logprobs and logprobs.tokens):  # llama.cpp and Ollama ignore `echo`
            self._dialect.refused.add("echo")
        return logprobs.aligned_with(text) if logprobs else []

    def load(self, adapter: str, deadline: Deadline) -> None:
        """vLLM reads the folder itself, so it must have it at the same path, unless it has loaded it."""
        if self._listed_as(adapter):
            return
        cause = "only vLLM loads one while it runs"
        if self._dialect.owner == "vllm" and Path(adapter).is_absolute():
            order = {"lora_name": Path(adapter).name, "lora_path": adapter}
            try:
                self._transport.tell("load_lora_adapter", order, deadline)
            except ModelError as error:  # also where another worker was first
                cause = f"{error}. vLLM must see that folder, and be started as by `cupper vllm --hot-swap`"
            self._list_models(deadline)
        if not self._listed_as(adapter):
            raise InputError(
                f"{self._transport.url} does not serve the adapter {Path(adapter).name}: {cause}"
            )

    def _list_models(self, deadline: Deadline) -> list[Listing.Entry]:
        try:
            served = self._transport.ask("models", None, Listing, deadline).data or []
        except Refusal:
            served = []
        self._names = [entry.id for entry in sorted(served, key=lambda entry: entry.parent is not None)]
        self._by_folder = {entry.root: entry.id for entry in served if entry.parent}
        return served

    def _confirm_unlisted(self, deadline: Deadline) -> None:
        """Gateways accept names that they do not list; some servers answer as another model instead."""
        served = self._names
        unknown = f"{self._transport.url} does not serve {self.name!r}"
        unknown += f"; it has {', '.join(served[:5])}" if served else "; check that the URL ends in /v1"
        try:
            answer = self._negotiate(
                ModelCall("critic", deadline), Request((Message("user", "Hello"),), 1), deadline
            )
        except PromptRefused as refusal:
            raise InputError(unknown) from refusal
        if answer.model and answer.model in served and not answer.model.startswith(self.name):
            raise InputError(unknown)

    def _sample(self, call: ModelCall, request: Request, deadline: Deadline) -> list[Reply]:
        choices = self._negotiate(call, request, deadline).choices
        if not choices:
            raise ModelError(f"{self._transport.url} answered with no choices")
        replies = [choice.reply() for choice in choices][: request.samples]
        # Some servers ignore `n` and some refuse it.
        rest = [partial(self._sample, call, replace(request, samples=1))] * (request.samples - len(replies))
        return replies + [reply for [reply] in run_together(rest, deadline, self.concurrency)]

    def _negotiate(self, call: ModelCall, request: Request, deadline: Deadline) -> Completion:
        dialect = self._dialect
        while True:
            had_room, body = dialect.thinks, dialect.body(request)
            try:
                answer = self._complete(call, body, deadline)
            except Refusal as refusal:
                # A 404 is about the model, as when a restarted vLLM has lost an adapter, and no option.
                if (
                    refusal.is_about_length
                    or refusal.status == 404
                    or not dialect.learn_from(refusal.detail, body)
                ):
                    raise PromptRefused(str(refusal)) from refusal
                continue
            if had_room or not answer.was_lost_in_thought:
                return answer
            dialect.thinks = True

    def _complete(self, call: ModelCall, body: dict[str, Any], deadline: Deadline) -> Completion:
        route = "completions" if "prompt" in body else "chat/completions"
        name = self._served_as(call.adapter) if call.adapter else self.name
        answer = self._transport.ask(route, {"model": name, **body}, Completion, deadline)
        with self._usage_lock:
            self.usage.add(answer.used)
        return answer

    def _served_as(self, adapter: str) -> str:
        if name := self._listed_as(adapter):
            return name
        # Some servers would answer as the base model.
        raise InputError(f"{self._transport.url} does not serve the adapter {adapter!r}")

    def _listed_as(self, adapter: str) -> str | None:
        """A folder is found by its path on the server, or else by its last part."""
        folder = Path(adapter)
        names = (adapter, self._by_folder.get(adapter), folder.name if folder.is_absolute() else None)
        return next((name for name in names if name and name in self._names), None)
