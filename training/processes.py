"""The processes of one `accelerate launch`. Alone, nothing here imports torch."""

import os
from collections.abc import Sequence
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

Item = TypeVar("Item")


def count() -> int:
    return int(os.environ.get("WORLD_SIZE", 1))


def rank() -> int:
    return int(os.environ.get("RANK", 0)) if count() > 1 else 0


def is_first() -> bool:
    return rank() == 0


def own_share(items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: count()]


def gathered(share: Sequence[Item]) -> list[Item]:
    """Every process's results for its own share, in the order of the whole."""
    if count() == 1:
        return list(share)
    from accelerate.utils import gather_object

    state()
    numbered = gather_object([(rank() + count() * index, each) for index, each in enumerate(share)])
    return [each for _, each in sorted(numbered, key=lambda pair: pair[0])]


def wait_for_all() -> None:
    if count() > 1:
        state().wait_for_everyone()


@cache
def state() -> Any:
    from accelerate import PartialState

    from review.llm.local.hardware import detect_hardware

    # One process may wait long for another that is still sampling or testing its share.
    return PartialState(cpu=detect_hardware().device == "cpu", timeout=timedelta(hours=12))
