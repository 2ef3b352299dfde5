import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.llm.wire import Choice, Completion, Listing, error_inside

THOUGHT = {"type": "thinking", "thinking": [{"type": "text", "text": "Yes?"}]}
QUOTING = 'It strips `</think>` and "</think>".'


@pytest.mark.parametrize(
    ("message", "answer"),
    [
        ({"content": [THOUGHT, {"type": "text", "text": "N"}, {"type": "text", "text": "o"}]}, "No"),
        ({"content": [{"type": "reasoning", "text": "Yes?"}, {"type": "text", "text": "No"}]}, "No"),
        ({"content": "\n\nNo", "reasoning_content": "Yes?"}, "No"),
        ({"content": None, "reasoning": "Yes?"}, ""),
        ({"content": "<thought>Yes?</thought>No"}, "No"),
        ({"content": "Yes?\n</think>\n\nNo"}, "No"),
        ({"content": "<think>Yes, if"}, ""),
        ({"content": f"<think>Yes?</think>{QUOTING}"}, QUOTING),
        ({"content": QUOTING}, QUOTING),
        ({"content": "Use <think>x</think> here."}, "Use <think>x</think> here."),
    ],
)
def test_a_thought_is_no_part_of_the_reply(message, answer):
    assert Choice.model_validate({"message": message}).reply().text == answer


@given(st.lists(st.sampled_from(["a", "\n", "`", "<think>", "</think>"])).map("".join), st.text("a \n`>"))
def test_whatever_follows_a_thought_is_the_reply(answer, thought):
    choice = Choice.model_validate({"message": {"content": f"<think>{thought}</think>{answer}"}})
    assert choice.reply().text == answer.lstrip()


@pytest.mark.parametrize("others", [[], [{"token": "No", "logprob": -9999}]])
def test_one_token_alone_gives_no_odds(others):
    yes = {"token": "Yes", "logprob": 0}
    choice = {
        "message": {"content": "Yes"},
        "logprobs": {"content": [yes | {"top_logprobs": [yes, *others]}]},
    }
    assert Choice.model_validate(choice).reply().first_token == {}


def test_null_counts_as_absent_and_hidden_thinking_as_written():
    usage = {"prompt_tokens": 5, "completion_tokens": None, "total_tokens": 12, "prompt_tokens_details": None}
    answer = Completion.model_validate({"choices": [{"logprobs": {"tokens": None}}], "usage": usage})
    assert (answer.used.prompt_tokens, answer.used.completion_tokens) == (5, 7)


@pytest.mark.parametrize(
    ("listing", "server"),
    [
        ([{"id": "m", "owned_by": "vllm"}], "vllm"),
        ({"data": [{"id": "hf.co/acme/m:Q4", "owned_by": "acme"}]}, "ollama"),
        ({"data": [{"id": "ft:m:acme", "owned_by": "acme"}]}, "acme"),
        ({"data": None}, None),
    ],
)
def test_a_listing_tells_the_kind_of_server(listing, server):
    assert Listing.model_validate(listing).server == server


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"error": {"code": "429"}}, 429),
        ({"error": {"code": "server_error"}}, 502),
        ({"error": "busy"}, 502),
        ({"choices": [{"message": {"content": "Half"}, "error": {"code": 400}}]}, 400),
        ({"choices": [{"finish_reason": "error"}]}, 502),
        ({"error": None, "choices": [{"finish_reason": "stop"}]}, None),
    ],
)
def test_an_error_inside_a_200_is_found(body, status):
    assert (error_inside(json.dumps(body).encode()) or [None])[0] == status
