import threading

import pytest

from review.deadline import Deadline
from review.errors import InputError, ModelError, OutOfTime, PromptRefused
from review.models.endpoint import EndpointModel
from review.models.protocol import Call, Message, Request

CHAT = (Message("user", "Hello"),)


def connect(server, name=None, key=None):
    return EndpointModel(server.url, name, key, Deadline())


def ask(client, adapter=None, deadline=None, **options):
    [replies] = client.generate(
        Call("critic", deadline or Deadline(), adapter), [Request(CHAT, 8, **options)]
    )
    return [reply.text for reply in replies]


def test_it_takes_the_served_model_sends_the_key_and_counts_tokens(model):
    model.critic = ["one", "two"]
    client = connect(model, key="dummy")
    assert ask(client, samples=2) == ["one", "two"]
    assert (client.name, client.usage.prompt_tokens, client.usage.completion_tokens) == ("scripted", 10, 2)
    assert model.received[-1].headers["Authorization"] == "Bearer dummy"


def test_an_adapter_is_asked_for_by_name(model):
    ask(connect(model), adapter="an-adapter")
    assert model.received[-1].json["model"] == "an-adapter"


@pytest.mark.parametrize(("owner", "expected"), [("vllm", {"regex": "a+"}), ("other", None)])
def test_only_vllm_is_sent_its_own_options(model, owner, expected):
    model.owner = owner
    ask(connect(model), pattern="a+")
    assert model.received[-1].json.get("structured_outputs") == expected


@pytest.mark.parametrize(
    "answer", [(400, {"error": "n must be 1"}), (200, {"choices": [{"message": {"content": "No problem."}}]})]
)
def test_a_server_that_refuses_or_ignores_n_is_asked_again(model, answer):
    model.intercept = lambda request: answer if b'"n"' in request.body else None
    assert ask(connect(model), samples=3) == ["No problem."] * 3


def test_a_passing_fault_is_retried(model):
    client, faults = connect(model), [(429, {}, {"Retry-After": "0"}), (503, {}, {"Retry-After": "0"})]
    model.intercept = lambda request: faults.pop() if faults else None
    assert ask(client) == ["No problem."]


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        ((500, {"error": "down, dummy-key"}, {"Retry-After": "0"}), ModelError, r"500.*down, \[redacted\]"),
        ((200, b"<html>"), ModelError, "OpenAI-compatible"),
        ((200, {"choices": []}), ModelError, "no choices"),
        ((400, {"error": "maximum context length is 8"}), PromptRefused, "context length"),
        ((401, {}), InputError, "CUPPER_API_KEY"),
        ((307, {}, {"Location": "/elsewhere"}), ModelError, "307"),
    ],
)
def test_a_lasting_fault_is_named(model, answer, error, words):
    client = connect(model, key="dummy-key")
    model.intercept = lambda request: answer
    with pytest.raises(error, match=words):
        ask(client, samples=2)
    assert "/elsewhere" not in {request.path for request in model.received}


def test_a_named_model_is_never_swapped(model):
    swapped = {"model": "scripted", "choices": [{"message": {"content": "Hi"}}]}
    model.intercept = lambda request: (200, swapped) if request.method == "POST" else None
    with pytest.raises(InputError, match="does not serve 'other'; it has scripted"):
        connect(model, "other")


def test_a_call_is_cancelled_while_the_server_hangs(model):
    client, deadline, release = connect(model), Deadline(), threading.Event()
    model.intercept = lambda request: (deadline.cancel(), release.wait(60), None)[-1]
    with pytest.raises(OutOfTime, match="cancelled"):
        ask(client, deadline=deadline)
    release.set()


def test_tokens_are_found_after_a_start_token_and_a_split_character(model):
    tokens = ["<s>", "x", " \ufffd", "\ufffd", " +", " 1", "generated"]
    logprobs = {"tokens": tokens, "token_logprobs": [None] + [-1] * 6, "top_logprobs": [None] + [{}] * 6}
    client = connect(model)
    model.intercept = lambda request: (200, {"choices": [{"text": "", "logprobs": logprobs}]})
    read = client.read(Call("editor", Deadline()), "x é + 1")
    assert [(token.offset, token.text) for token in read] == [(0, "x"), (3, " +"), (5, " 1")]
