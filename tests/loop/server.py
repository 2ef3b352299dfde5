"""An endpoint that loads adapters as vLLM does. Its critic is scripted, and another role is a real model."""

import re
from functools import cached_property
from itertools import cycle, islice

from review.common.deadline import Deadline
from review.common.fences import fenced
from review.llm.client import ModelClient
from review.llm.opening import open_model
from review.llm.protocol import Message, Request
from tests.support.model_server import CutOff, _choice, comment, edit
from tests.support.serving import Server


class ScriptedCritic(Server):
    def __init__(self, name, functions, cache):
        super().__init__()
        self.url, self._name, self._cache = f"{self.origin}/v1", name, cache
        self._functions, self._adapters = {each.name: each for each in functions}, {}

    @cached_property
    def _model(self):
        return open_model(self._name, None, None, Deadline(), lambda line: None)

    def answer(self, request):
        if request.path == "/v1/models":
            loaded = ({"id": name, "root": at, "parent": self._name} for name, at in self._adapters.items())
            return 200, {"data": [{"id": self._name, "owned_by": "vllm"}, *loaded]}
        if request.path == "/v1/load_lora_adapter":
            self._adapters[request.json["lora_name"]] = request.json["lora_path"]
            return 200, b"Success"
        if request.path != "/v1/chat/completions":
            return 404, {"error": {"message": "no such route"}}
        body = request.json
        return 200, {"choices": [self._first_token(body)] if body.get("logprobs") else self._replies(body)}

    def _replies(self, body):
        replies = (comment(each.line, each.kind, each.text) for each in self._planted(body))
        return [_choice(each, body) for each in islice(cycle(replies), body.get("n", 1))]

    def _first_token(self, body):
        if len(self._planted(body)) == 1:  # it is posted whatever its score, so the model is spared
            return _choice(0.5, body)
        client = self._client("selector", body)
        *system, asked = (Message(**each) for each in body["messages"])
        # The prompts about its other comments come next, and cost less in one batch.
        quoted = [f"on line {each.line}:\n{fenced(each.text)}" for each in self._planted(body)]
        others = [asked.content.replace(own, e) for own in quoted if own in asked.content for e in quoted]
        prompts = [(*system, Message("user", each)) for each in (asked.content, *others)]
        [reply], *_ = client.generate("selector", [Request(e, 1, wants_first_token=True) for e in prompts])
        odds = [{"token": token, "logprob": each} for token, each in reply.first_token.items()]
        logprobs = {"content": [{**odds[0], "top_logprobs": odds}]}
        return {"message": {"content": reply.text}, "finish_reason": "length", "logprobs": logprobs}

    def _client(self, role, body):
        adapter = self._adapters.get(body["model"])
        return ModelClient(self._model, {role: adapter} if adapter else {}, self._cache, Deadline())

    def _function(self, body):
        name = re.search(r"^1\| def (\w+)", body["messages"][-1]["content"], re.MULTILINE)
        return self._functions[name[1]] if name else None

    def _planted(self, body):
        return function.comments if (function := self._function(body)) else []


class WithEditor(ScriptedCritic):
    """The real model edits, except for a function in `offers`, which gets the version there."""

    def __init__(self, name, functions, cache, offers):
        super().__init__(name, functions, cache)
        self._offers = offers

    def _replies(self, body):
        asked, function = body["messages"][-1]["content"], self._function(body)
        if function is None or "A reviewer comments on" not in asked:
            return super()._replies(body)
        if offer := self._offers.get(function.name):
            [(number, line)] = changed_lines(function.code, offer)
            return [_choice(fenced(offer, "python") if "again, whole" in asked else edit(number, line), body)]
        prompt, pattern = tuple(Message(**each) for each in body["messages"]), body.get("structured_outputs")
        request = Request(prompt, body["max_tokens"], pattern=pattern and pattern["regex"])
        [[reply]] = self._client("editor", body).generate("editor", [request])
        return [_choice(CutOff(reply.text) if reply.cut_off else reply.text, body)]


def changed_lines(before, after):
    pairs = zip(before.splitlines(), after.splitlines(), strict=True)
    return [(number, new) for number, (old, new) in enumerate(pairs, 1) if old != new]
