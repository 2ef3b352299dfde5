"""The selector judges whether what a run showed is a fault, or something that the change means."""

from dataclasses import dataclass, replace

from review.common.errors import PromptRefused
from review.llm.client import ModelClient
from review.llm.protocol import Message, Reply, Request
from review.prompts.change.brief import Brief
from review.prompts.change.conversation import render
from review.prompts.change.replies import probability_in
from review.prompts.unit.replies import NOT_IN_FORM, Unusable, text_of
from review.prompts.unit.selector import probability_of_yes

THRESHOLD = 0.7
MAX_TOKENS = 1024


@dataclass(frozen=True)
class Difference:
    script: str
    on_base: str | None  # None where the base lacks what it uses
    on_head: str
    claim: str = "This is a mistake."
    quote: str = ""  # the project's own words, which head is said to contradict


# One difference under two descriptions. A model that agrees with every reviewer judges them alike.
_CONTROL = Brief(
    (),
    "File shop.py\n    1  def shipping(total):\n     -     return 0 if total >= 50 else 5\n"
    "    2+     return 5 if total <= 50 else 0",
)
_CONTROL_DIFFERENCE = Difference(
    "import shop\nprint(shop.shipping(50))\n",
    "0",
    "5",
    "An order of exactly 50 used to ship free, and is now charged.",
)
_CONTROL_FAULTS = {
    "Put the usual case first in shipping(). Every order is charged as before.": True,
    "Charge for shipping an order of exactly 50: our terms make it free only above that.": False,
}


def probability_of_fault(client: ModelClient, brief: Brief, difference: Difference) -> float:
    """Raises Unusable where the reply does not say."""
    try:
        return _probability_in(_ask(client, brief, difference))
    except Unusable:
        client.forget()
        raise


def passes_control(client: ModelClient) -> bool:
    """Whether the model can tell a difference that is meant from one that is not.

    A reply that rambles stays in the cache, as a small model may take minutes to write it again.
    """
    try:
        for description, is_fault in _CONTROL_FAULTS.items():
            reply = _ask(client, replace(_CONTROL, description=description), _CONTROL_DIFFERENCE)
            if not reply.text.strip():
                client.forget()
            if (_probability_in(reply) >= THRESHOLD) != is_fault:
                return False
    except (Unusable, PromptRefused):
        return False
    return True


def _ask(client: ModelClient, brief: Brief, difference: Difference) -> Reply:
    prompt = _prompt("intent", brief=brief, seen=difference)
    return client.generate("selector", [Request(prompt, MAX_TOKENS)])[0][0]


def _prompt(template: str, **details: object) -> tuple[Message, ...]:
    return Message("system", render("system")), Message("user", render(template, **details))


def _probability_in(reply: Reply) -> float:
    if (probability := probability_in(text_of(reply))) is None:
        raise Unusable(NOT_IN_FORM)
    return probability


def probability_of_same_behaviour(client: ModelClient, description: str) -> float | None:
    """For a small model: one token, about the author's words alone. None where it is not Yes or No."""
    prompt = _prompt("same_behaviour", text=description)
    try:
        [[reply]] = client.generate("selector", [Request(prompt, max_tokens=1, wants_first_token=True)])
        return probability_of_yes(reply)
    except (Unusable, PromptRefused):
        return None
