"""The selector judges whether what a probe showed is a fault, or something that the change means."""

from dataclasses import dataclass, replace

from review.context.brief import Brief
from review.prompts.conversation import Conversation
from review.prompts.replies import probability_in
from review.stack.caller import Caller
from review.stack.replies import Unusable
from review.verify.reproduction import Reproduction

THRESHOLD = 0.7
MAX_TOKENS = 1024

# One difference under two descriptions. A model that agrees with every reviewer judges them alike.
_CONTROL = Brief(
    (),
    "File shop.py\n    1  def shipping(total):\n     -     return 0 if total >= 50 else 5\n"
    "    2+     return 5 if total <= 50 else 0",
)
_CONTROL_SEEN = Reproduction("", "import shop\nprint(shop.shipping(50))\n", "", "0", "5", "base")
_CONTROL_CLAIM = "An order of exactly 50 used to ship free, and is now charged."
_CONTROL_FAULTS = {
    "Put the usual case first in shipping(). Every order is charged as before.": True,
    "Charge for shipping an order of exactly 50: our terms make it free only above that.": False,
}


@dataclass(frozen=True)
class IntentJudge:
    caller: Caller

    def is_able(self) -> bool:
        """Whether the model can tell a difference that is meant from one that is not."""
        for description, is_fault in _CONTROL_FAULTS.items():
            found = self.probability(
                replace(_CONTROL, description=description), _CONTROL_SEEN, _CONTROL_CLAIM
            )
            if found is None or (found >= THRESHOLD) != is_fault:
                return False
        return True

    def probability(self, brief: Brief, seen: Reproduction, claim: str) -> float | None:
        """That it is a fault. None where the reply does not say."""
        conversation = Conversation(self.caller, "selector", MAX_TOKENS)
        try:
            return probability_in(conversation.ask("intent", brief=brief, seen=seen, claim=claim))
        except Unusable:
            return None
