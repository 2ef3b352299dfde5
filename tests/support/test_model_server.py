import httpx
import pytest

from tests.support.model_server import ModelServer


def ask(server, prompt):
    body = {"model": "scripted", "messages": [{"role": "user", "content": prompt}]}
    return httpx.post(f"{server.url}/chat/completions", json=body, trust_env=False)


def test_a_prompt_of_no_known_role_fails_the_test_even_if_the_caller_ignores_the_error():
    with pytest.raises(AssertionError, match="cannot tell this prompt's role"), ModelServer() as server:
        ask(server, "Say something.")


def test_a_quoted_mark_does_not_decide_the_role(model):
    reply = ask(model, "    print('Name the most important problem')\nMake the smallest edit")
    assert reply.json()["choices"][0]["message"]["content"] == model.editor and not model.prompts("critic")
