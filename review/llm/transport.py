"""HTTP to a model server: bounded concurrency, a few retries, and errors that name their cause."""

import asyncio
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar, cast

import httpx
from pydantic import BaseModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from review.common.deadline import Deadline
from review.common.errors import InputError, ModelError
from review.common.redaction import REDACTED, redact

DEFAULT_CONCURRENCY = 16
TIMEOUT = httpx.Timeout(900, connect=10)  # a server on a CPU can take minutes over one batch
_RETRIES, _RETRIES_WHEN_LIMITED = 2, 6
_BACKOFF = wait_exponential(max=30)
_MAX_RETRY_AFTER = 60
_POLL_SECONDS = 0.05

Answer = TypeVar("Answer", bound=BaseModel)
Result = TypeVar("Result")


class Refusal(ModelError):
    """The server is up, and will not do this."""

    def __init__(self, message: str, detail: str, status: int = 400) -> None:
        super().__init__(message)
        self.detail, self.status = detail, status

    @property
    def is_about_length(self) -> bool:
        return bool(re.search(r"context|too (long|large)|maximum.*length", self.detail, re.IGNORECASE))


class _Outage(ModelError):
    """A failure that may pass."""

    def __init__(self, message: str, retries: int, retry_after: str = "") -> None:
        super().__init__(message)
        self.retries, self._retry_after = retries, retry_after

    def pause(self, state: RetryCallState) -> float:
        asked = self._retry_after
        return min(int(asked), _MAX_RETRY_AFTER) if asked.isdecimal() else _BACKOFF(state)


def _outage_in(state: RetryCallState) -> _Outage:
    return cast(_Outage, state.outcome and state.outcome.exception())


class Transport:
    def __init__(self, url: str, api_key: str | None, concurrency: int) -> None:
        try:
            self._base = httpx.URL(url)
        except httpx.InvalidURL:
            self._base = httpx.URL()
        if self._base.scheme not in ("http", "https") or not self._base.host:
            raise InputError("the endpoint must be a URL such as http://localhost:8000/v1")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InputError("CUPPER_API_KEY holds characters that no key has")
        self._api_key = api_key
        self.url = str(self._base.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._slots = threading.Semaphore(concurrency)
        self._has_answered = False

    def ask(self, route: str, body: dict[str, Any] | None, shape: type[Answer], deadline: Deadline) -> Answer:
        response = self.tell(route, body, deadline)
        try:
            return shape.model_validate(response.json())
        except (ValidationError, ValueError) as error:
            raise ModelError(
                f"{self.url}/{route} did not answer as an OpenAI-compatible server does"
            ) from error

    def tell(self, route: str, body: dict[str, Any] | None, deadline: Deadline) -> httpx.Response:
        while not self._slots.acquire(timeout=_POLL_SECONDS):
            deadline.check()
        retrying = Retrying(
            retry=retry_if_exception_type(_Outage),
            stop=lambda state: state.attempt_number > _outage_in(state).retries,
            wait=lambda state: _outage_in(state).pause(state),
            sleep=deadline.sleep,
            reraise=True,
        )
        try:  # the slot is kept through a pause, so that a server which pushes back gets less
            return retrying(self._attempt, route, body, deadline)
        finally:
            self._slots.release()

    def _attempt(self, route: str, body: dict[str, Any] | None, deadline: Deadline) -> httpx.Response:
        try:
            response = self._send(route, body, deadline)
        except httpx.HTTPError as error:
            cause = "it timed out" if isinstance(error, httpx.TimeoutException) else str(error) or repr(error)
            # A server that has never answered is a wrong address, and not worth waiting for.
            retries = _RETRIES if self._has_answered else 0
            raise _Outage(f"cannot reach the model server at {self.url}: {cause}", retries) from error
        self._has_answered, status = True, response.status_code
        if response.is_success:
            return response
        if status in (401, 403):
            raise InputError(f"{self.url} refused the key ({status}); check CUPPER_API_KEY")
        detail = redact(" ".join(response.text.split()))
        # `redact` spares short secrets, and a server's error may echo this one.
        detail = detail.replace(self._api_key, REDACTED) if self._api_key else detail
        message = f"{self.url}/{route} answered {status}: {detail[:300]}"
        if status == 429 or (status >= 500 and status != 501):
            retries = _RETRIES_WHEN_LIMITED if status == 429 else _RETRIES
            raise _Outage(message, retries, response.headers.get("retry-after", ""))
        raise Refusal(message, detail, status)

    def _send(self, route: str, body: dict[str, Any] | None, deadline: Deadline) -> httpx.Response:
        deadline.check()
        loop, client = _shared_client()
        url = self._base.copy_with(path=f"{self._base.path.rstrip('/')}/{route}")
        request = client.request(
            "GET" if body is None else "POST", url, json=body, headers=self._headers, timeout=TIMEOUT
        )
        answer = asyncio.run_coroutine_threadsafe(request, loop)
        try:
            while not wait([answer], _POLL_SECONDS).done:
                deadline.check()
            return answer.result()
        finally:
            answer.cancel()


@cache
def _shared_client() -> tuple[asyncio.AbstractEventLoop, httpx.AsyncClient]:
    """Asynchronous, since only then does cancelling close the connection, which stops the server's work."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model requests", daemon=True).start()
    return loop, httpx.AsyncClient(limits=httpx.Limits(max_keepalive_connections=DEFAULT_CONCURRENCY))


def run_together(
    tasks: Sequence[Callable[[Deadline], Result]], deadline: Deadline, at_once: int
) -> list[Result]:
    """The first failure cancels the rest."""
    if len(tasks) <= 1:
        return [task(deadline) for task in tasks]
    shared = Deadline(within=deadline)
    with ThreadPoolExecutor(at_once) as pool:
        try:
            return list(pool.map(lambda task: task(shared), tasks))
        finally:
            shared.cancel()
