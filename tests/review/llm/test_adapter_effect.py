import pytest

from review.common.deadline import Deadline
from review.common.errors import InputError
from review.llm.adapter_effect import SAMPLE, require_effect
from review.llm.endpoint import EndpointModel
from review.llm.protocol import ModelCall


def check(model, *replies):
    """On a server with no `echo`, which answers as the base, the adapter and the base."""
    script, model.marks[SAMPLE] = iter(replies), "critic"
    model.critic = lambda prompt: next(script)
    client = EndpointModel(model.url, None, None, Deadline())
    require_effect(client, ModelCall("critic", Deadline(), "an-adapter"))


def test_an_adapter_that_moves_the_probabilities_passes(model):
    check(model, 0.6, 0.7, 0.601)
    assert model.models_asked() == ["scripted", "an-adapter", "scripted"]


@pytest.mark.parametrize(
    ("replies", "words"),
    [((0.6, 0.6, 0.6), "same"), ((0.6, 0.61, 0.59), "same"), (("A", "B", "A"), "no probabilities")],
)
def test_one_that_is_not_seen_to_is_refused(model, replies, words):
    with pytest.raises(InputError, match=words):
        check(model, *replies)
