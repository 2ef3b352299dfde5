"""What a review needs of a model, through each provider's API."""

from dataclasses import replace

import pytest

from bot.cli.endpoint_features import features_of
from review.common.deadline import Deadline
from review.common.errors import PromptRefused
from review.context.review_context import ReviewContext
from review.llm.endpoint import GREETING, EndpointModel
from review.llm.protocol import Message, ModelCall, Request
from review.pipeline import review
from review.policy import Policy
from review.prompts.change.intent import MAX_CLAIMS
from review.prompts.unit.selector import probability_of_yes
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from tests.support import providers
from tests.support.model_server import comment, opinion
from tests.support.repositories import Repo
from tests.support.verifying import bubblewrap

MEASURED, VOTED = 0.99, 5.5 / 6
# The confidence that a sure selector's Yes gets, and the features that `doctor` finds.
DIALECTS = {
    providers.Vllm: (MEASURED, "samples scores probes"),
    providers.VllmWithoutReasoningParser: (VOTED, "samples probes thinking"),
    providers.LlamaCpp: (MEASURED, "samples scores probes"),
    providers.Ollama: (MEASURED, "scores probes"),
    providers.OllamaBehindProxy: (VOTED, "probes thinking"),
    providers.OpenAi: (MEASURED, "samples scores probes"),
    providers.OpenAiReasoning: (VOTED, "samples probes thinking"),
    providers.Azure: (VOTED, "samples probes thinking"),
    providers.Anthropic: (VOTED, "probes"),
    providers.Gemini: (VOTED, "samples probes thinking"),
    providers.OpenRouter: (VOTED, "probes thinking"),
}
CALL = ModelCall("critic", Deadline())
WORDS = "return total + value\n"


@pytest.fixture(params=DIALECTS, ids=lambda provider: provider.__name__)
def server(request):
    with request.param() as server:
        yield server


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("dialects") / "repo")
    with repo.branch({}, {"users.rb": "user.delete\n"}).planned() as plan:
        yield plan


def connect(server):
    return EndpointModel(
        server.url, server.model if server.must_be_named else None, providers.KEY, Deadline()
    )


def run(plan, server):
    deadline, policy = Deadline(), Policy()
    verifier = Verifier.for_change(plan.change, policy.tests, SandboxConfig(bubblewrap()), deadline)
    return review(ReviewContext(plan, policy, verifier, connect(server), deadline))


def after(text):
    return (Message("user", text), Message("assistant", "Go on."), *GREETING.prompt)


def test_a_strong_model_counts_as_strong_and_its_finding_is_shown(plan, server):
    server.be_strong().reading = opinion("users.rb", 1)
    result = run(plan, server)
    assert (result.status, result.problems) == ("complete", ())
    assert [each.confidence for each in result.findings] == [0.95]


@pytest.mark.slow
def test_a_small_model_gets_its_samples(plan, server):
    server.critic = comment(1)
    result = run(plan, server)
    assert (result.status, len(result.findings)) == ("complete", 1)


@pytest.mark.parametrize("status", [401, 402, 403])
def test_a_key_that_stops_working_loses_no_finding(plan, strong, status):
    texts = [*(f"Number {number}." for number in range(MAX_CLAIMS)), "Later."]  # the last is judged apart
    strong.must_be_named, strong.reading = (
        False,
        "".join(opinion("users.rb", 1, text=text) for text in texts),
    )
    strong.intercept = lambda request: b"Later." in request.body and (status, {})
    result = run(plan, strong)
    assert len(result.findings) == 1 and str(status) in result.problems[0]


@pytest.mark.quick_cases("Reasoning", "Gemini", "OpenRouter")
def test_thinking_does_not_use_up_a_first_reply_of_one_token(server):
    server.critic = 0.99
    [[reply]] = connect(server).generate(CALL, [replace(GREETING, wants_first_token=True)])
    assert probability_of_yes(reply) == pytest.approx(DIALECTS[type(server)][0])


def test_a_prompt_is_read_whole_or_refused(server):
    client, fitting = connect(server), WORDS * ((server.context - 2500) * 4 // len(WORDS))
    [[reply]] = client.generate(CALL, [Request(after(fitting), 6000)])
    assert reply.text == "No problem."

    too_long = (Message("user", WORDS * server.context + "Name the most important problem"),)
    with pytest.raises(PromptRefused, match=r"context|too long|token count"):
        client.generate(CALL, [Request(too_long, 6000)])


@pytest.mark.parametrize("server", [providers.Ollama, providers.OpenRouter], indirect=True)
def test_a_server_that_would_cut_a_prompt_by_a_little_is_told_not_to(server):
    with pytest.raises(PromptRefused, match="context"):
        connect(server).generate(CALL, [Request(after("1, 2" * server.context), 100)])


@pytest.mark.parametrize("server", [providers.Vllm, providers.LlamaCpp, providers.Ollama], indirect=True)
def test_a_prompt_that_leaves_no_room_for_its_reply_is_too_long(server):
    server.critic = "word" * 1000
    with pytest.raises(PromptRefused, match="context length"):
        connect(server).generate(CALL, [Request(after("word" * (server.context - 500)), 6000)])


@pytest.mark.parametrize("server", [providers.Gemini], indirect=True)
def test_a_long_thought_gets_more_room(server):
    server.thinking, server.context = 20_000, 100_000
    [[reply]] = connect(server).generate(CALL, [Request(GREETING.prompt, 1024)])
    assert (reply.text, reply.cut_off) == ("No problem.", False)


@pytest.mark.quick_cases("Ollama", "Azure")
def test_doctor_finds_what_it_supports(server):
    server.be_strong().critic = 0.01
    present = [each.name for each in features_of(connect(server), Deadline()) if each.is_present]
    assert present == DIALECTS[type(server)][1].split()


@pytest.mark.parametrize("server", [providers.Vllm], indirect=True)
def test_doctor_sees_a_format_that_is_enforced(server):
    def obey(request):
        server.critic = request.body and request.json.get("structured_outputs", {}).get("regex", "Hi")

    server.intercept = obey
    assert "format" in {each.name for each in features_of(connect(server), Deadline()) if each.is_present}
