"""How the probe script shows and compares Python values, and bounds a call's time."""

from __future__ import annotations

import inspect
import itertools
import math
import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MAX_ITEMS = 200
_WAITING_FACTOR = 20


class Hang(BaseException):
    """The call used up its processor time, which a busy machine does not shorten."""


class Stall(BaseException):
    """The call waits for something, such as the network that a sandbox lacks."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        raise Hang if number == signal.SIGPROF else Stall

    for number in (signal.SIGPROF, signal.SIGALRM):
        signal.signal(number, stop)
    # They repeat, as the code may swallow the first.
    signal.setitimer(signal.ITIMER_PROF, seconds, 0.05)
    signal.setitimer(signal.ITIMER_REAL, seconds * _WAITING_FACTOR, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


def resolved(value: Any, depth: int = 0) -> Any:
    """With coroutines run and iterators listed."""
    if inspect.iscoroutine(value):
        import asyncio

        return resolved(asyncio.run(value))
    if isinstance(value, Iterator) and depth < 3:
        return [resolved(item, depth + 1) for item in itertools.islice(value, MAX_ITEMS)]
    return value


def shown(value: Any) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))


def canonical(value: Any) -> str:
    """The same for values that `==` calls equal, give or take a float's last digits."""
    if isinstance(value, float) and math.isfinite(value):
        return str(int(value)) if value == int(value) else f"{round(value, 12) + 0.0:.9g}"
    if isinstance(value, dict):
        return "{" + ",".join(sorted(f"{canonical(k)}:{canonical(v)}" for k, v in value.items())) + "}"
    if isinstance(value, (set, frozenset)):
        return "set(" + ",".join(sorted(map(canonical, value))) + ")"
    if isinstance(value, (list, tuple)):
        return ("list(" if isinstance(value, list) else "tuple(") + ",".join(map(canonical, value)) + ")"
    if isinstance(value, Iterator):
        return "iterator"
    return shown(int(value) if isinstance(value, bool) else value)


def is_as_documented(actual: Any, expected: Any) -> bool:
    """Prose rounds its numbers, and is loose about brackets."""
    if isinstance(expected, float) and isinstance(actual, (int, float)):
        places = len(repr(expected).partition(".")[2])
        slack = 10.0**-places if places > 1 and "e" not in repr(expected) else 0.0
        return math.isclose(actual, expected, rel_tol=1e-9, abs_tol=max(slack * 0.99, 1e-12))
    if isinstance(expected, (list, tuple)) and isinstance(actual, (list, tuple)):
        return len(actual) == len(expected) and all(map(is_as_documented, actual, expected))
    if isinstance(expected, dict) and isinstance(actual, dict):
        return actual.keys() == expected.keys() and all(
            is_as_documented(actual[k], expected[k]) for k in actual
        )
    if isinstance(expected, str) and not isinstance(actual, (str, int, float, type(None))):
        return str(actual) == expected
    return bool(actual == expected)
