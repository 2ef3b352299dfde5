"""New inputs from known ones, and simpler inputs from one that shows a fault. Types never change."""

import random
from collections.abc import Iterator, Sequence

from review.verify.calls.call import Call, Value, is_number, is_sized, parts_of

_MAX_CONSTANT = 10_000
_MAX_LENGTH = 200


def distinct(calls: Sequence[Call]) -> list[Call]:
    return list({repr(call): call for call in calls}.values())


def vary(seeds: Sequence[Call], constants: Sequence[Value], count: int) -> list[Call]:
    """The edges of the first seeds, and then seeded random walks from all of them."""
    dice, seeds = random.Random(0), [seed for seed in seeds if seed.values]
    edges = [call for seed in seeds[:3] for call in _one_step(seed, constants)]
    calls = dice.sample(edges, min(len(edges), count // 2))
    calls += [
        seed.with_value(n, value[:0])
        for seed in seeds[:1]
        for n, value in enumerate(seed.values)
        if isinstance(value, list | str)
    ]
    for _ in range(count if seeds else 0):
        call = dice.choice(seeds)
        for _ in range(dice.randint(1, 3)):
            position = dice.randrange(len(call.values))
            others = [seed.values[position] for seed in seeds if len(seed.values) > position]
            kin = [other for other in others if type(other) is type(call.values[position])]
            call = call.with_value(
                position, dice.choice([*_variants(call.values[position], constants), *kin[:3]])
            )
        calls.append(call)
    return distinct(calls)[:count]


def _one_step(call: Call, constants: Sequence[Value]) -> Iterator[Call]:
    for position, value in enumerate(call.values):
        yield from (call.with_value(position, each) for each in _variants(value, constants))


def _variants(value: Value, constants: Sequence[Value]) -> list[Value]:
    """Never empty. `constants` are the code's own, as its boundaries lie beside them."""
    if isinstance(value, bool):
        return [not value]
    if is_number(value):
        near = [
            c + step for c in constants if is_number(c) and abs(c) <= _MAX_CONSTANT for step in (-1, 0, 1)
        ]
        numbers = [0, 1, 2, 3, -1, value - 1, value + 1, value + 2, -value, value // 2, *near]
        return [type(value)(each) for each in numbers] + ([value + 0.5] if isinstance(value, float) else [])
    if not is_sized(value) or len(value) > _MAX_LENGTH:
        return [value]
    if isinstance(value, dict):
        changed = [
            value | {key: each} for key in list(value)[:3] for each in _variants(value[key], constants)[:4]
        ]
        return [{}, *changed, *({k: v for k, v in value.items() if k != key} for key in list(value)[:3])]
    if isinstance(value, set):
        return [set(), *(value - {item} for item in sorted(value, key=repr)[:3])]
    variants = [
        value[:0],
        value[:1],
        value[:2],
        value[1:],
        value[:-1],
        value[::-1],
        value + value[:1],
        value + value[-1:],
        value[1:] + value[:1],
    ]
    if isinstance(value, str):
        words = [c for c in constants if isinstance(c, str)][:8]
        variants += [value.swapcase(), value.title(), f" {value}", f"{value} ", value * 2]
        return variants + [each for word in words for each in (word, value + word[-1:], word[:1] + value)]
    for position in (
        sorted({0, len(value) // 2, len(value) - 1}) if value and not isinstance(value, bytes) else ()
    ):
        variants += [with_item(value, position, each) for each in _variants(value[position], constants)[:14]]
    return variants


def with_item(value: Value, place: Value, item: Value) -> Value:
    if isinstance(value, dict):
        return value | {place: item}
    return type(value)([*value[:place], item, *value[place + 1 :]])


def size_of(call: Call) -> tuple[int, float]:
    parts = [part for value in call.values for part in parts_of(value)]
    length = sum(1 + (len(part) if isinstance(part, str | bytes) else 0) for part in parts)
    return length, sum(abs(part) + (part < 0) / 2 for part in parts if is_number(part))


def simpler(call: Call) -> list[Call]:
    """The simplest first."""
    calls = [call.with_value(n, each) for n, value in enumerate(call.values) for each in smaller(value)]
    return sorted((each for each in distinct(calls) if size_of(each) < size_of(call)), key=size_of)


def smaller(value: Value) -> Iterator[Value]:
    if is_number(value):
        toward = 1 if value < 0 else -1
        yield from (type(value)(each) for each in (0, 1, 2, -1, abs(value), int(value / 2), value + toward))
    elif isinstance(value, dict):
        for key in list(value)[:8]:
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: each} for each in smaller(value[key]))
    elif isinstance(value, set):
        yield from (value - {item} for item in sorted(value, key=repr)[:8])
    elif is_sized(value):
        half = len(value) // 2
        yield from (value[:0], value[:1], value[-1:], value[:half], value[half:])
        for position in range(min(len(value), 12)):
            yield value[:position] + value[position + 1 :]
            if isinstance(value, list | tuple):
                yield from (with_item(value, position, each) for each in smaller(value[position]))
