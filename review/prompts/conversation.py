"""One role's turns with the model."""

from dataclasses import dataclass, field

from review.context.lookups import Lookup, Lookups
from review.models.protocol import Message, Request, Role
from review.prompts import render
from review.prompts.replies import lookups_in
from review.stack.caller import Caller
from review.stack.replies import Unusable, text_of


@dataclass
class Conversation:
    caller: Caller
    role: Role
    max_tokens: int
    lookups: Lookups | None = None
    lookups_left: int = 0
    _messages: list[Message] = field(default_factory=lambda: [Message("system", render("system"))])

    def ask(self, template: str, **details: object) -> str:
        """Raises Unusable where the reply is empty or cut off."""
        self._messages.append(Message("user", render(template, lookups=self.lookups_left, **details)))
        [[reply]] = self.caller.generate(self.role, [Request(tuple(self._messages), self.max_tokens)])
        try:
            text = text_of(reply)
        except Unusable:
            self.caller.forget()
            raise
        self._messages.append(Message("assistant", text))
        return text

    def look_up(self, reply: str) -> list[tuple[Lookup, str]]:
        """The answers to as many of a reply's look-ups as the budget allows."""
        allowed = lookups_in(reply)[: self.lookups_left]
        self.lookups_left -= len(allowed)
        return [(each, self.lookups.answer(each)) for each in allowed if self.lookups]
