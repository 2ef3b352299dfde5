"""The selector judges whether what a run showed is a fault, or something that the change means."""

from collections.abc import Sequence
from dataclasses import dataclass

from review.common.errors import PromptRefused
from review.llm.client import ModelClient
from review.llm.protocol import Message, Reply, Request
from review.prompts.change.brief import Brief
from review.prompts.change.conversation import render
from review.prompts.change.replies import Judgement, judgements_in
from review.prompts.unit.replies import NOT_IN_FORM, Unusable, text_of
from review.prompts.unit.selector import probability_of_yes

THRESHOLD = 0.7
MAX_CLAIMS = 12  # in one request
A_MISTAKE = "This is a mistake."
_TOKENS, _TOKENS_FOR_EACH = 768, 256


@dataclass(frozen=True)
class Claim:
    claim: str
    script: str = ""  # empty for an opinion
    on_base: str | None = None  # None where the base lacks what it uses
    on_head: str = ""
    quote: str = ""  # the project's own words, which head is said to contradict


# Like differences, of which the description means some. A model that agrees with every reviewer fails.
_CONTROL = Brief(
    (),
    """File shop.py
    1  def shipping(total):
     -     return 0 if total >= 50 else 5
    2+     return 5 if total <= 50 else 0
    3  def discount(items):
     -     return 10 if items >= 3 else 0
    4+     return 0 if items <= 3 else 10
    5  def points(total):
     -     return 1 if total >= 20 else 0
    6+     return 0 if total <= 20 else 1""",
    "Our terms give free shipping only above 50, and a point only above 20, so stop giving them at exactly "
    "those totals. In discount(), only put the usual case first: every discount stays as it is.",
)
_CONTROL_FAULTS = {
    Claim("An order of 50 used to ship free, and is now charged.", "print(shipping(50))", "0", "5"): False,
    Claim("Three items used to get a discount, and now get none.", "print(discount(3))", "10", "0"): True,
    Claim("An order of 20 used to earn a point, and now earns none.", "print(points(20))", "1", "0"): False,
}


def judge(
    client: ModelClient, brief: Brief, claims: Sequence[Claim], reported: Sequence[str] = ()
) -> list[Judgement]:
    """Raises Unusable where the reply does not judge each."""
    try:
        return _judgements_in(_ask(client, brief, claims, reported), len(claims))
    except Unusable:
        client.forget()
        raise


def passes_control(client: ModelClient) -> bool:
    """Whether the model can tell a difference that is meant from one that is not.

    A reply that rambles stays in the cache, as a small model may take minutes to write it again.
    """
    try:
        reply = _ask(client, _CONTROL, list(_CONTROL_FAULTS), ())
        if not reply.text.strip():
            client.forget()
        judgements = _judgements_in(reply, len(_CONTROL_FAULTS))
    except (Unusable, PromptRefused):
        return False
    return [each.probability >= THRESHOLD for each in judgements] == list(_CONTROL_FAULTS.values())


def _ask(client: ModelClient, brief: Brief, claims: Sequence[Claim], reported: Sequence[str]) -> Reply:
    prompt = _prompt("intent", brief=brief, claims=claims, reported=reported)
    tokens = min(_TOKENS + _TOKENS_FOR_EACH * len(claims), brief.limits.reply_tokens)
    return client.generate("selector", [Request(prompt, tokens)])[0][0]


def _prompt(template: str, **details: object) -> tuple[Message, ...]:
    return Message("system", render("system")), Message("user", render(template, **details))


def _judgements_in(reply: Reply, count: int) -> list[Judgement]:
    judgements = judgements_in(text_of(reply))
    if not judgements.keys() >= set(range(1, count + 1)):
        raise Unusable(NOT_IN_FORM)
    return [judgements[number] for number in range(1, count + 1)]


def probability_of_same_behaviour(client: ModelClient, description: str) -> float | None:
    """For a small model: one token, about the author's words alone. None where it is not Yes or No."""
    prompt = _prompt("same_behaviour", text=description)
    try:
        [[reply]] = client.generate("selector", [Request(prompt, max_tokens=1, wants_first_token=True)])
        return probability_of_yes(reply)
    except (Unusable, PromptRefused):
        return None
