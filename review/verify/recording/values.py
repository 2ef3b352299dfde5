"""Other values for an argument: its edges, and mixtures of it with the other values that tests pass there."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from review.verify.calls.call import Value, is_number
from review.verify.inputs.variation import with_item

_TOKEN = re.compile(r"\w+|\s+|.", re.DOTALL)
_MAX_ITEMS = 6
_MAX_TEXT = 2000


def edges_of(value: Value) -> Iterator[Value]:
    """Those that authors most often overlook."""
    if isinstance(value, bool):
        yield not value
    elif is_number(value):
        yield from (type(value)(each) for each in (0, 1, -1, value + 1, value - 1))
    elif isinstance(value, bytes):
        yield from (each.encode(errors="replace") for each in edges_of(value.decode("latin-1")))
    elif isinstance(value, str):
        yield from ("", " ", f"{value}\n", f"\n{value}", f" {value} ", value.strip(), value[:1], value[:-1])
        yield from (value.swapcase(), re.sub(r"\d+", "0", value), re.sub("[a-z]", "é", value, count=1))
    elif isinstance(value, dict):
        yield {}
        for key in list(value)[:_MAX_ITEMS]:
            yield {name: item for name, item in value.items() if name != key}
            yield from (value | {key: each} for each in edges_of(value[key]))
    elif isinstance(value, list | tuple):
        yield from (value[:0], value[:1], type(value)([*value, *value[-1:]]), value[::-1])
        for place in sorted({0, len(value) - 1}) if value else ():
            yield from (with_item(value, place, each) for each in edges_of(value[place]))


def loosely_typed(value: Value) -> Iterator[Value]:
    """As data from outside comes: with an item that is null, or a number that is text."""
    places = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for place in places[:_MAX_ITEMS]:
        item = value[place]
        others = [None, *([str(item)] if is_number(item) else []), *loosely_typed(item)]
        yield from (with_item(value, place, each) for each in others)


@dataclass(frozen=True)
class Mixer:
    dice: random.Random
    words: Sequence[str]  # the strings in the changed lines, as the code branches on those

    def mix(self, value: Value, others: Sequence[Value]) -> Value:
        """It keeps its type."""
        other = self.dice.choice([each for each in others if type(each) is type(value)] or [value])
        if self.dice.random() < 0.15:
            return other
        if isinstance(value, str) and len(value) + len(other) < _MAX_TEXT:
            return self._mix_text(value, other)
        if isinstance(value, dict) and value and self.dice.random() < 0.7:
            key = self.dice.choice(list(value))
            mixed = self.mix(value[key], [other[key]] if key in other else list(other.values()))
            return self.dice.choice([other | value, value | {key: mixed}])
        if isinstance(value, list | tuple) and value and self.dice.random() < 0.7:
            place = self.dice.randrange(len(value))
            return self.dice.choice([value + other, with_item(value, place, self.mix(value[place], other))])
        return self.dice.choice(list(edges_of(value)) or [value])

    def _mix_text(self, text: str, other: str) -> str:
        by_line = "\n" in text and self.dice.random() < 0.4
        parts, lent = ((each.splitlines(True) if by_line else _TOKEN.findall(each)) for each in (text, other))
        start, first = self.dice.randint(0, len(parts)), self.dice.randint(0, len(lent))
        end, word = start + self.dice.randint(1, 3), self.dice.choice([*self.words, " ", "\n"])
        choices = [
            parts[:start],
            parts[start:],
            parts[:start] + parts[end:],
            parts[:end] + parts[start:],
            parts[:start] + lent[first:],
            parts[:start] + lent[first : first + 3] + parts[start:],
            [*parts[:start], word, *parts[start:]],
            [*parts[:start], word, *parts[start + 1 :]],
            [*parts[:start], word],
            [text, "\n" if by_line else " ", other],
        ]
        return "".join(self.dice.choice(choices))
