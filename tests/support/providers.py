"""The scripted model behind each provider's API, as that provider's docs, source and tracker describe it."""

import json

from tests.support.model_server import ModelServer

KEY = "x"  # a placeholder, as local servers are given, and a part of many words in errors
CONTEXT = 16_384


def tokens_in(text):
    return -(-len(text) // 4)


def error(message, status=400, **fields):
    return status, {"error": {"message": message, **fields}}


class Provider(ModelServer):
    """A token is four characters. Thinking comes first, and counts against the reply's limit."""

    model = "scripted"
    must_be_named = True
    context = CONTEXT
    thinking = 0  # tokens before each reply
    gives_logprobs = gives_samples = True

    def listing(self):
        return 200, {"object": "list", "data": [{"id": self.model, "owned_by": "system"}]}

    def refusal(self, body):
        return None

    def overflow(self, prompt, limit):
        if prompt + limit > self.context:
            return error(
                f"This model's maximum context length is {self.context} tokens. However, you requested "
                f"{prompt + limit} tokens ({prompt} in the messages, {limit} in the completion).",
                code="context_length_exceeded",
            )
        return None

    def thought_for(self, body):
        return self.thinking

    def respond(self, answer, thought):
        return 200, answer

    def answer(self, request):
        if special := self.intercept(request):
            return special
        if request.path == "/v1/models":
            return self.listing()
        if request.path != "/v1/chat/completions":
            return error("Not found", 404)
        return self.complete(request.json)

    def complete(self, body):
        if body["model"] != self.model:
            return error(f"The model `{body['model']}` does not exist.", 404)
        prompt = tokens_in("".join(message["content"] for message in body["messages"]))
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or 0
        if refusal := self.refusal(body) or self.overflow(prompt, limit):
            return refusal
        room = min(limit or self.context, self.context - prompt)
        thought, written = min(self.thought_for(body), room), 0
        ignored = {"n": not self.gives_samples, "logprobs": not self.gives_logprobs}
        choices = self._chat({name: value for name, value in body.items() if not ignored.get(name)})
        for choice in choices:
            text = choice["message"]["content"]
            choice["message"]["content"] = kept = text[: 4 * (room - thought)]
            choice["finish_reason"] = "stop" if kept == text else "length"
            written += thought + tokens_in(kept)
        usage = {"prompt_tokens": prompt, "completion_tokens": written, "total_tokens": prompt + written}
        return self.respond({"model": self.model, "choices": choices, "usage": usage}, thought)


class Vllm(Provider):
    must_be_named = False
    thinking = 2000

    def listing(self):
        entry = {"id": self.model, "owned_by": "vllm", "root": self.model, "parent": None}
        return 200, {"data": [entry | {"max_model_len": self.context}]}

    def thought_for(self, body):
        return self.thinking * body.get("chat_template_kwargs", {}).get("enable_thinking", True)

    def overflow(self, prompt, limit):
        maximum = f"This model's maximum context length is {self.context} tokens"
        if prompt >= self.context:
            return error(f"{maximum}. However, your request has {prompt} input tokens.")
        if prompt + limit > self.context:
            return error(
                f"'max_tokens' or 'max_completion_tokens' is too large: {limit}. "
                f"{maximum} and your request has {prompt} input tokens."
            )
        return None


class VllmWithoutReasoningParser(Vllm):
    """With a model that always thinks, so its tags are in the text."""

    def thought_for(self, body):
        return self.thinking

    def respond(self, answer, thought):
        for message in (choice["message"] for choice in answer["choices"]):
            closing = "</think>\n\n" if thought == self.thinking else ""
            message["content"] = f"<think>{'No? ' * (thought - 1)}{closing}{message['content']}"
        return 200, answer


class LlamaCpp(Vllm):
    def listing(self):
        return 200, {"models": [{"name": self.model}], "data": [{"id": self.model, "owned_by": "llamacpp"}]}

    def complete(self, body):
        return super().complete(body | {"model": self.model})  # it has one, whatever is asked for

    def overflow(self, prompt, limit):
        if prompt >= self.context:
            message = f"request ({prompt} tokens) exceeds the available context size ({self.context} tokens)"
            return error(message, code=400, type="exceed_context_size_error")
        return None


class Ollama(LlamaCpp):
    """It drops the start of a long prompt, unless its own route is told not to."""

    model = "scripted:latest"
    context = 4096
    gives_samples = False

    def listing(self):
        return 200, {"object": "list", "data": [{"id": self.model, "owned_by": "library"}]}

    def thought_for(self, body):
        return 0 if body.get("think") is False else self.thinking

    def complete(self, body):
        last = body["messages"][-1]
        if body.get("truncate", True) and tokens_in(json.dumps(body["messages"])) >= self.context:
            body = body | {"messages": [last | {"content": last["content"][-2 * self.context :]}]}
        return super().complete(body)

    def respond(self, answer, thought):
        answer["choices"][0]["message"]["reasoning"] = "No? " * thought
        return 200, answer

    def answer(self, request):
        if request.path == "/api/version":
            return 200, {"version": "0.32.9"}
        if request.path != "/api/chat":
            return super().answer(request)
        body = request.json
        assert body["stream"] is False
        status, answer = self.complete(body | {"max_tokens": body["options"].get("num_predict")})
        if status != 200:
            return status, {"error": answer["error"]["message"]}
        [choice], usage = answer["choices"], answer["usage"]
        return 200, {
            "model": self.model,
            "message": {"content": choice["message"]["content"], "thinking": choice["message"]["reasoning"]},
            "done_reason": choice["finish_reason"],
            "logprobs": (choice.get("logprobs") or {}).get("content"),
            "prompt_eval_count": usage["prompt_tokens"],
            "eval_count": usage["completion_tokens"],
        }


class OllamaBehindProxy(Ollama):
    """Only /v1 is passed on."""

    def answer(self, request):
        return super().answer(request) if request.path.startswith("/v1/") else (404, b"Not found")


class OpenAi(Provider):
    def refusal(self, body):
        known = {"model", "messages", "max_tokens", "temperature", "top_p", "stop", "n", "logprobs"}
        if unknown := body.keys() - known - {"top_logprobs", "max_completion_tokens"}:
            return error(f"Unrecognized request argument supplied: {min(unknown)}")
        return None


class OpenAiReasoning(Provider):
    thinking = 2000

    def refusal(self, body):
        unsupported = "Unsupported parameter: '{}' is not supported with this model."
        if "max_tokens" in body:
            return error(unsupported.format("max_tokens") + " Use 'max_completion_tokens' instead.")
        if body.get("temperature", 1) != 1:
            return error("Unsupported value: 'temperature'. Only the default (1) value is supported.")
        if name := next((each for each in ("top_p", "stop") if each in body), None):
            return error(unsupported.format(name), param=name)
        if body.get("logprobs"):
            return error("You are not allowed to request logprobs from this model", 403)
        return None

    def respond(self, answer, thought):
        if thought == 1:
            return error(
                "Could not finish the message because max_tokens or model output limit was reached. "
                "Please try again with higher max_tokens."
            )
        answer["usage"]["completion_tokens_details"] = {"reasoning_tokens": thought * len(answer["choices"])}
        return 200, answer


class Azure(OpenAiReasoning):
    """It lists base models and answers as one, but is asked by a deployment's name."""

    model = "reviews"

    def listing(self):
        return 200, {"data": [{"id": "dall-e-3"}, {"id": "base-2025-04-16"}]}

    def respond(self, answer, thought):
        return super().respond(answer | {"model": "base-2025-04-16"}, thought)


class Anthropic(Provider):
    gives_logprobs = False

    def listing(self):
        return error("Invalid bearer token", 401, type="authentication_error")

    def refusal(self, body):
        if body.get("n", 1) != 1:
            return error("n: Input should be 1")
        if "temperature" in body and "top_p" in body:
            return error("`temperature` and `top_p` cannot both be specified for this model.")
        return None

    def overflow(self, prompt, limit):
        if prompt >= self.context:
            return error(f"prompt is too long: {prompt} tokens > {self.context} maximum")
        return None


class Gemini(Provider):
    """Its errors come in a list, and its thinking shows only in the total of tokens."""

    thinking = 2000

    def listing(self):
        return 200, {"data": [{"id": f"models/{self.model}", "owned_by": "google"}]}

    def _invalid(self, message):
        return 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]

    def refusal(self, body):
        if body.get("logprobs"):
            return self._invalid(f"Logprobs is not enabled for models/{self.model}")
        if body.get("reasoning_effort") == "none":
            return self._invalid(
                "Unable to submit request because Thinking can't be disabled for this model."
            )
        return None

    def overflow(self, prompt, limit):
        if prompt >= self.context:
            return self._invalid(f"The input token count ({prompt}) exceeds the maximum number of tokens.")
        return None

    def respond(self, answer, thought):
        answer["usage"]["completion_tokens"] -= thought * len(answer["choices"])
        for message in (choice["message"] for choice in answer["choices"]):
            if not message["content"]:
                del message["content"]
        return 200, answer


class OpenRouter(Provider):
    """It wraps its provider's errors, reports the first in a 200, and drops the middle of a long prompt."""

    model = "vendor/scripted"
    thinking = 2000
    gives_logprobs = gives_samples = False
    is_busy = True

    def listing(self):
        return 200, {"data": [{"id": self.model, "top_provider": {"context_length": self.context}}]}

    def complete(self, body):
        if self.is_busy:
            self.is_busy = False
            return *error("Rate-limited upstream", 200, code=429), {"Retry-After": "0"}
        if {"id": "context-compression", "enabled": False} not in body.get("plugins", []):
            body = body | {"messages": list(map(self._without_middle, body["messages"]))}
        return super().complete(body)

    def _without_middle(self, message):
        text, half = message["content"], self.context // 2
        return message | {"content": text[:half] + text[half:][-half:]}

    def refusal(self, body):
        if body.get("max_tokens", 16) < 16:
            _, raw = error(
                "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
            )
            return error("Provider returned error", code=400, metadata={"raw": json.dumps(raw, indent=2)})
        return None

    def respond(self, answer, thought):
        answer["choices"][0]["message"]["reasoning"] = "No? " * thought
        return 200, answer
