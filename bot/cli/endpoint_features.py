"""What `doctor` says of an endpoint. Each feature is tried; a missing one is told by what is lost."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from review.common.deadline import Deadline
from review.common.errors import OutOfTime
from review.llm.client import ModelClient
from review.llm.endpoint import GREETING, EndpointModel
from review.llm.protocol import ModelCall
from review.llm.votes import VOTES, probability_from
from review.prompts.change.intent import passes_control


@dataclass(frozen=True)
class Feature:
    name: str
    is_present: bool
    detail: str


def features_of(model: EndpointModel, deadline: Deadline) -> Iterator[Feature]:
    call = ModelCall("critic", deadline)
    try:
        choices = model.complete(call, replace(GREETING, samples=2, temperature=1.0), deadline).choices
        yield _feature(
            "samples",
            len(choices) > 1,
            "one request gives several",
            "one for each request, so the prompt is paid for each time",
        )
        choices = model.complete(call, replace(GREETING, wants_first_token=True), deadline).choices
        yield _feature(
            "scores",
            any(choice.reply().first_token for choice in choices),
            "the selector's come from token probabilities",
            f"no token probabilities, so each Yes of the selector costs {VOTES - 1} more samples, "
            f"and no opinion scores above {probability_from(VOTES, VOTES):.2f}",
        )
        [[reply]] = model.generate(call, [replace(GREETING, max_tokens=8, pattern="42")])
        yield _feature(
            "format",
            reply.text == "42",
            "replies are held to their format",
            "not enforced, so a reply in another form is unusable; that matters to small models",
        )
        yield _feature(
            "echo",
            bool(model.read(call, "total = total + 1\n")),
            "a prompt's token probabilities guide edits",
            "no token probabilities for a prompt, so unlikely lines are not resampled; vLLM has them",
        )
        yield _feature(
            "probes",
            passes_control(ModelClient(model, {}, {}, deadline)),
            "the model passes the control, so it reads a change whole and writes probes",
            "the model fails the control, so it reads one function at a time and writes no probes",
        )
    except OutOfTime as error:
        yield Feature("others", False, f"not tried, as {error}")
    if room := model.dialect.room_to_think:
        yield Feature("thinking", True, f"the model thinks, and gets {room:,} more tokens a reply for it")


def _feature(name: str, is_present: bool, gain: str, loss: str) -> Feature:
    return Feature(name, is_present, gain if is_present else loss)
