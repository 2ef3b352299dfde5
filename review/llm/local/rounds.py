"""Calls from several threads, run as one batch."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, TypeVar

from review.common.deadline import Deadline

_GATHER_SECONDS = 0.02  # threads whose calls ended together come back within this
_POLL_SECONDS = 0.05

Work = TypeVar("Work")


@dataclass(eq=False)
class _Entry(Generic[Work]):
    work: Work
    kind: object
    is_done: bool = False


class Rounds(Generic[Work]):
    """Whichever waiting thread gets the model runs all the work of its own kind."""

    def __init__(self) -> None:
        self._model = threading.Lock()
        self._waiting: list[_Entry[Work]] = []

    def join(
        self, work: Work, deadline: Deadline, run: Callable[[list[Work]], None], kind: object = None
    ) -> None:
        mine = _Entry(work, kind)
        self._waiting.append(mine)
        try:
            with self.alone(deadline, unless=lambda: mine.is_done):
                if mine.is_done:
                    return
                time.sleep(_GATHER_SECONDS)
                # If this fails, or its own deadline passes, the others are still waiting and go again.
                entries = [each for each in list(self._waiting) if not each.is_done and each.kind == kind]
                run([entry.work for entry in entries])
                for entry in entries:
                    entry.is_done = True
        finally:
            self._waiting.remove(mine)

    @contextmanager
    def alone(self, deadline: Deadline, unless: Callable[[], bool] = lambda: False) -> Iterator[None]:
        while not (is_held := self._model.acquire(timeout=_POLL_SECONDS)) and not unless():
            deadline.check()
        try:
            yield
        finally:
            if is_held:
                self._model.release()
