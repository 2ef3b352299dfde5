"""What every method trains on: a prompt, and a reply to make likelier, or less likely, or one of each."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from random import Random
from typing import Any

from review.llm.protocol import Message

Row = dict[str, Any]
CHAT_OPTIONS = {"enable_thinking": False}  # as prompts are served


@dataclass(frozen=True)
class Example:
    problem: str
    prompt: tuple[Message, ...]
    good: str | None = None
    bad: str | None = None
    keyword: str = ""  # starts the reply in the faithful editor's first phase

    def rows(self, method: str) -> Iterator[Row]:
        """In TRL's columns."""
        start = {"problem_id": self.problem, "prompt": list(map(asdict, self.prompt))}
        if method == "kto":
            for text, label in ((self.good, True), (self.bad, False)):
                yield from [] if text is None else [start | {"completion": turn(text), "label": label}]
        elif method == "dpo" and self.good is not None and self.bad is not None:
            yield start | {"chosen": turn(self.good), "rejected": turn(self.bad)}
        elif method != "dpo" and self.good is not None:
            yield start | {"completion": turn(self.good)}

    def suits(self, method: str) -> bool:
        return any(self.rows(method))


def in_epochs(examples: Sequence[Example], count: int, seed: int) -> list[Example]:
    """Shuffled anew each time that they run out."""
    random, drawn = Random(seed), list[Example]()
    while len(drawn) < count:
        drawn += random.sample(examples, len(examples))
    return drawn[:count]


def turn(text: str) -> list[Row]:
    return [asdict(Message("assistant", text))]
