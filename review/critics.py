"""The critic and the selector on many units at once, beside the thread that runs the tests."""

import threading
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from review.briefing import Briefing
from review.change.units import Unit
from review.deadline import Deadline
from review.stack.caller import cache_key
from review.unit_review import UnitReview

# Work on a unit is wasted if a test then fails in it, so quick tests are waited for.
HEAD_START_SECONDS = 10.0


class Critics:
    def __init__(self, briefing: Briefing, pool: ThreadPoolExecutor) -> None:
        self._briefing, self._means, self._pool = briefing, briefing.means, pool
        self._started: dict[Unit, tuple[UnitReview, Future[None]]] = {}
        self._lock = threading.Lock()
        self.deadline = Deadline(within=briefing.means.deadline)

    def start(self, units: Sequence[Unit]) -> None:
        """Those that have been started are left alone."""
        with self._lock:
            for unit in units:
                if unit not in self._started:
                    work = UnitReview(unit, self._briefing, deadline=Deadline(within=self.deadline))
                    self._started[unit] = work, self._pool.submit(work.form_opinion)

    @contextmanager
    def ahead_of_tests(self, units: Sequence[Unit]) -> Iterator[None]:
        def start_early() -> None:
            if self._briefing.trust.threshold is None:
                return  # no opinion may be given, and a unit must not count as reviewed for that
            seen, cache = self._means.seen, self._means.cache
            self.start([u for u in units if u.digest() not in seen and not cache.get(_failed_before(u))])

        timer = threading.Timer(HEAD_START_SECONDS, start_early)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def leave_out(self, suspects: Collection[Unit]) -> None:
        """These are reviewed with their failures instead, and not started early another time."""
        for unit in suspects:
            self._means.cache[_failed_before(unit)] = True
            if started := self._started.pop(unit, None):
                started[0].caller.deadline.cancel()

    def result(self, unit: Unit) -> UnitReview:
        work, future = self._started[unit]
        future.result()
        return work

    def finished(self) -> Iterator[UnitReview]:
        """After a stop, the units that got through all the same."""
        for work, future in self._started.values():
            if future.done() and not future.cancelled() and future.exception() is None:
                yield work


@contextmanager
def open_critics(briefing: Briefing) -> Iterator[Critics]:
    pool = ThreadPoolExecutor(briefing.means.model.concurrency, "critic")
    critics = Critics(briefing, pool)
    try:
        yield critics
    finally:
        critics.deadline.cancel()
        pool.shutdown(cancel_futures=True)


def _failed_before(unit: Unit) -> str:
    return cache_key("a test failed in", unit.digest())
