"""Which inputs a function is meant to take: those that its documentation allows, and its callers suggest."""

import operator
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise

from review.verify.calls.call import Call, Function, Value, is_number, is_sized, parts_of

Rule = Callable[[Call], bool]

_COUNTS = {"one": 1, "two": 2, "three": 3, "four": 4}
_OPERATORS = {"<": operator.lt, "<=": operator.le, "≤": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATORS |= {"≥": operator.ge, "!=": operator.ne}
_TERM = r"-?\d+(?:\.\d+)?(?![\w^*])|len\(\w+\)|\w+\.length|\w+"
_COMPARISON = re.compile(rf"(?<![\w^*.])(?=({_TERM})`?\s*(<=|>=|!=|[<>≤≥])\s*`?({_TERM}))")
_RANGE = re.compile(r"(?:between|from|range(?: of)?) [\[(]?(-?\d+)(?: and | to |, ?|\.\.)(-?\d+)")
_DEMAND = re.compile(
    r"\b(must|assum\w+|guaranteed?|require[sd]|preconditions?|constraints?|valid|well-formed|undefined"
    r"|has to|have to|expects?|only (works|takes|accepts|for)"
    r"|will (always|never)|should (not|only|have|contain))\b"
)


class Preconditions:
    """`known` are calls that people wrote and that work, so words that they contradict state no rule."""

    def __init__(self, target: Function, known: Sequence[Call]) -> None:
        prose = " ".join(target.doc.lower().split())
        rules = [*_worded(prose), *_compared(target)]
        self._rules = [rule for rule in rules if all(map(rule, known))]
        self._habits = set.intersection(*map(_traits, known)) if known else set()
        if len({repr(call.values) for call in known}) < 2:  # one call shows little of what is fixed
            self._habits = {trait for trait in self._habits if not trait.startswith("exactly")}
        self._largest = max((abs(part) for call in known for part in _numbers(call)), default=10)
        self._knows_negatives = any(part < 0 for call in known for part in _numbers(call))
        self._target = target
        self._options = {each for call in known for each in self._options_of(call)}
        sentences = re.split(r"(?<=[.;]) ", prose)
        self.has_unread_demand = any(
            _DEMAND.search(s) and not any(_worded(s)) and not _COMPARISON.search(s) for s in sentences
        )

    def allow(self, call: Call) -> bool:
        """A demand that cannot be read might forbid any edge, so then only usual inputs are allowed."""
        if self.has_unread_demand and not (
            self.is_usual(call) and _is_positive(call) and _has_length(1, call)
        ):
            return False
        return all(rule(call) for rule in self._rules)

    def is_usual(self, call: Call) -> bool:
        """Whether it keeps what all known calls have in common. Empty and zero are usual."""
        numbers = list(_numbers(call))
        return (
            self._habits <= _traits(call)
            and self._options_of(call) <= self._options
            and all(abs(number) <= 2 * self._largest + 2 for number in numbers)
            and (self._knows_negatives or all(number >= 0 for number in numbers))
        )

    def _options_of(self, call: Call) -> set[tuple[str, str]]:
        """An optional string is a mode or a format, and few of its variants mean anything."""
        defaults = {each.name: each.default for each in self._target.parameters if each.default}
        return {
            (name, value)
            for name, value in call.bound(self._target).items()
            if isinstance(value, str) and name in defaults and defaults[name][1:-1] != value
        }


def _worded(prose: str) -> Iterator[Rule]:
    if re.search(r"non-? ?empty|(not|never|n't|cannot) (be )?(an )?empty|one or more", prose):
        yield partial(_has_length, 1)
    for count in re.findall(r"at least (\d{1,3}|one|two|three|four)\b", prose):
        least = _COUNTS.get(count) or int(count)
        yield partial(_has_length, least)
        yield partial(_is_within, least, float("inf"))
    if re.search(r"positive|natural number|(greater|more|larger) than (0|zero)|above (0|zero)", prose):
        yield _is_positive
    if re.search(r"non-? ?negative|(not|never|n't|cannot) (be )?negative|unsigned", prose):
        yield partial(_is_within, 0, float("inf"))
    if re.search(r"non-? ?zero|(not|never|n't|cannot) (be )?(zero|0)\b", prose):
        yield lambda call: all(_numbers(call))
    if re.search(r"sorted|ascending|increasing", prose):
        yield lambda call: all(map(_is_sorted, _lists(call)))
    if re.search(r"distinct|unique|no duplicates", prose):
        yield lambda call: all(len(set(map(repr, each))) == len(each) for each in _lists(call))
    if re.search(r"(same|equal) (length|size)", prose):
        yield lambda call: len({len(value) for value in call.values if is_sized(value)}) <= 1
    for low, high in _RANGE.findall(prose):
        yield partial(_is_within, int(low), int(high))
        yield partial(_has_length, min(int(low), 1))


def _compared(target: Function) -> Iterator[Rule]:
    """Such as `0 <= k < len(items)`."""

    def term(text: str, call: Call) -> Value:
        name = re.sub(r"^len\(|\)$|\.length$", "", text)
        value = {key.lower(): each for key, each in call.bound(target).items()}.get(name)
        if name != text:
            return len(value) if value is not None and is_sized(value) else None
        return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else value

    def holds(left: str, sign: str, right: str, call: Call) -> bool:
        sides = term(left, call), term(right, call)
        return not all(map(is_number, sides)) or bool(_OPERATORS[sign](*sides))

    return (partial(holds, *found) for found in _COMPARISON.findall(target.doc.lower()))


def _numbers(call: Call) -> Iterator[float]:
    return (part for value in call.values for part in parts_of(value) if is_number(part))


def _lists(call: Call) -> Iterator[Sequence[Value]]:
    return (value for value in call.values if isinstance(value, list | tuple))


def _has_length(least: int, call: Call) -> bool:
    parts = (part for value in call.values for part in parts_of(value))
    return all(len(value) >= least for value in call.values if is_sized(value)) and (
        least < 1 or all(len(part) for part in parts if is_sized(part))
    )


def _is_within(low: float, high: float, call: Call) -> bool:
    return all(low <= number <= high for number in _numbers(call))


def _is_positive(call: Call) -> bool:
    return all(number > 0 for number in _numbers(call))


def _is_sorted(items: Sequence[Value]) -> bool:
    try:
        return all(a <= b for a, b in pairwise(items))
    except TypeError:
        return True


def _traits(call: Call) -> set[str]:
    """Structure that a function may well rely on without saying so."""
    traits = set()
    for position, value in enumerate(call.values):
        if isinstance(value, str) and (marks := re.sub(r"[\w\s]+", "w", value)).strip("w"):
            traits.add(f"{position} has the form {marks}")
        if isinstance(value, dict):
            traits.add(f"exactly {position} has the keys {sorted(map(repr, value))}")
        if isinstance(value, tuple):
            traits.add(f"{position} has {len(value)} fields")
        if isinstance(value, list):
            shapes = {
                repr(sorted(map(repr, item)) if isinstance(item, dict) else len(item))
                for item in value
                if isinstance(item, list | tuple | dict)
            }
            traits.add(f"{position} has rows of one shape" if len(shapes) <= 1 else "")
            traits.add(f"{position} has rows that are not empty" if not shapes & {"0", "[]"} else "")
            traits |= {f"exactly {position} has rows like {shape}" for shape in shapes if len(shapes) == 1}
    for (first, one), (second, other) in combinations(enumerate(call.values), 2):
        if is_sized(one) and is_sized(other) and len(one) == len(other):
            traits.add(f"{first} and {second} are as long")
        for index, sized in ((one, other), (other, one)):
            if isinstance(index, int) and is_sized(sized):
                traits |= {
                    f"{first} and {second}: within {extra}" for extra in (0, 1) if index < len(sized) + extra
                }
    return traits - {""}
