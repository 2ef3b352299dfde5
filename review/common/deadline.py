import math
import threading
import time

from review.common.errors import OutOfTime

_POLL_SECONDS = 0.05


class Deadline:
    """A time budget that another thread can also end early. Long work calls `check` as it goes."""

    def __init__(self, seconds: float | None = None, within: "Deadline | None" = None) -> None:
        self._seconds, self._within = math.inf if seconds is None else seconds, within
        self._started = time.monotonic()
        self._cancelled = threading.Event()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        """Infinite where there is no budget."""
        return min(self._seconds - self.elapsed, self._within.left if self._within else math.inf)

    @property
    def is_cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self._within:
            self._within.check()
        if self._cancelled.is_set():
            raise OutOfTime("the review was cancelled")
        if self.elapsed >= self._seconds:
            raise OutOfTime(f"the budget of {self._seconds:g} s ran out")

    def sleep(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._cancelled.wait(min(left, _POLL_SECONDS))
            self.check()
