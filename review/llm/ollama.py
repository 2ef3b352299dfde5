"""Ollama's own chat API. Its OpenAI-compatible one cuts a long prompt silently, and cannot be told not to."""

from typing import Any

from pydantic import BaseModel

from review.common.deadline import Deadline
from review.llm.transport import NotCompatible, Refusal, Transport
from review.llm.wire import Choice, Completion, Logprobs, TokenOdds

_OPTIONS = {"max_tokens": "num_predict", "temperature": "temperature", "top_p": "top_p", "stop": "stop"}


class _Version(BaseModel):
    version: str


class _Answer(BaseModel):
    class Message(BaseModel):
        content: str = ""
        thinking: str | None = None

    message: Message
    model: str | None = None
    done_reason: str | None = None
    logprobs: list[TokenOdds] | None = None
    prompt_eval_count: int = 0
    eval_count: int = 0


def is_reachable(transport: Transport, deadline: Deadline) -> bool:
    """A proxy may pass on nothing but /v1."""
    try:
        transport.ask("../api/version", None, _Version, deadline)
    except (Refusal, NotCompatible):
        return False
    return True


def chat(transport: Transport, body: dict[str, Any], deadline: Deadline) -> Completion:
    """Takes and gives what the OpenAI-compatible route does."""
    native: dict[str, Any] = {
        name: body[name] for name in ("model", "messages", "logprobs", "top_logprobs") if name in body
    }
    native |= {
        "stream": False,
        "truncate": False,
        "shift": False,
        "think": body.get("reasoning_effort", False),
    }
    native["options"] = {own: body[name] for name, own in _OPTIONS.items() if name in body}
    answer = transport.ask("../api/chat", native, _Answer, deadline)
    choice = Choice(
        message=Choice.Message(content=answer.message.content, reasoning=answer.message.thinking),
        finish_reason=answer.done_reason,
        logprobs=Logprobs(content=answer.logprobs),
    )
    usage = Completion.Counts(prompt_tokens=answer.prompt_eval_count, completion_tokens=answer.eval_count)
    return Completion(choices=[choice], model=answer.model, usage=usage)
