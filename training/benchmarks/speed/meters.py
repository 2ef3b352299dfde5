"""What is watched while a review runs."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psutil

from review.common.deadline import Deadline
from review.common.errors import InputError
from review.llm.protocol import Model, ModelCall, Reply, Request, Token, Usage

_MIB = 1 << 20


class Metered:
    """A model that counts its requests, and the time in which it has at least one."""

    def __init__(self, model: Model) -> None:
        self.name, self.identity, self.concurrency = model.name, model.identity, model.concurrency
        self.usage, self._model = model.usage, model
        self.requests, self.busy_seconds = 0, 0.0
        self._active, self._since, self._lock = 0, 0.0, threading.Lock()

    def generate(self, call: ModelCall, requests: Sequence[Request]) -> list[list[Reply]]:
        with self._busy(len(requests)):
            return self._model.generate(call, requests)

    def read(self, call: ModelCall, text: str) -> list[Token]:
        with self._busy(1):
            return self._model.read(call, text)

    def load(self, adapter: str, deadline: Deadline) -> None:
        self._model.load(adapter, deadline)

    @contextmanager
    def _busy(self, requests: int) -> Iterator[None]:
        with self._lock:
            self._since = self._since if self._active else time.monotonic()
            self._active, self.requests = self._active + 1, self.requests + requests
        try:
            yield
        finally:
            with self._lock:
                self._active -= 1
                self.busy_seconds += 0 if self._active else time.monotonic() - self._since


class Scripted:
    """Answers after a fixed wait, so that what is left to measure is Cupper's own work."""

    name = identity = "scripted"
    concurrency = 16
    _SECONDS_A_CALL = 0.05

    def __init__(self) -> None:
        self.usage = Usage()

    def generate(self, call: ModelCall, requests: Sequence[Request]) -> list[list[Reply]]:
        time.sleep(self._SECONDS_A_CALL)
        if call.role == "selector":
            return [[Reply("No")] for _ in requests]
        comments = [Reply(f"Lines 2-2 | low | readability | Wording {number}.") for number in range(32)]
        return [comments[: request.samples] for request in requests]

    def read(self, call: ModelCall, text: str) -> list[Token]:
        return []

    def load(self, adapter: str, deadline: Deadline) -> None:
        raise InputError("a scripted model takes no adapter")


class PeakMemory:
    """Of this process, which holds the model only where there is no endpoint."""

    mib = 0

    def __enter__(self) -> "PeakMemory":
        self._ended = threading.Event()
        self._watcher = threading.Thread(target=self._watch)
        self._watcher.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._watcher.join()

    def _watch(self) -> None:
        process, is_last = psutil.Process(), False
        while not is_last:
            is_last = self._ended.wait(0.1)
            self.mib = max(self.mib, process.memory_info().rss // _MIB)
