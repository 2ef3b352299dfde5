"""HTTP to a model server: bounded concurrency, a few retries, and errors that name their cause.

The `openai` package would replace only the URL and the key's header. Cancelling would still need the event
loop, its retries see neither the deadline nor an error inside a 200, and it validates no answer.
"""

import asyncio
import posixpath
import re
import ssl
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar, cast

import httpx
from pydantic import BaseModel, ValidationError
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential

from review.common.authorities import trusted_authorities
from review.common.deadline import Deadline
from review.common.errors import InputError, ModelError
from review.common.redaction import REDACTED, redact
from review.llm.wire import error_inside

DEFAULT_CONCURRENCY = 16
TIMEOUT = httpx.Timeout(900, connect=10)  # a server on a CPU can take minutes over one batch
_RETRIES, _RETRIES_WHEN_LIMITED = 2, 6
_BACKOFF = wait_exponential(max=30)
_MAX_RETRY_AFTER = 60
_POLL_SECONDS = 0.05
_TOO_LONG = re.compile(
    r"context.(length|size|window|limit)|(prompt|input|request).(is )?too.(long|large)|input token count",
    re.IGNORECASE,
)

Answer = TypeVar("Answer", bound=BaseModel)
Result = TypeVar("Result")


class Refusal(ModelError):
    """The server is up, and will not do this. `detail` is not redacted: it is to be read, and never shown."""

    def __init__(self, message: str, detail: str = "", status: int = 400) -> None:
        super().__init__(message)
        self.detail, self.status = detail, status

    @property
    def is_about_length(self) -> bool:
        return self.status == 413 or bool(_TOO_LONG.search(self.detail))


class NotCompatible(ModelError):
    """The answer is not in the form of the API."""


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
        self.url = _shown(self._base)
        self._headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        authorities = trusted_authorities() if self._base.scheme == "https" else None
        self._loop, self._client = _shared_client(_proxy_for(self.url), authorities)
        self._slots = threading.Semaphore(concurrency)
        self._has_answered = False

    def ask(self, route: str, body: dict[str, Any] | None, shape: type[Answer], deadline: Deadline) -> Answer:
        response = self.tell(route, body, deadline)
        try:
            return shape.model_validate(response.json())
        except (ValidationError, ValueError) as error:
            raise NotCompatible(
                f"{_shown(response.url)} did not answer as an OpenAI-compatible server does"
            ) from error

    def tell(self, route: str, body: dict[str, Any] | None, deadline: Deadline) -> httpx.Response:
        retrying = Retrying(
            retry=retry_if_exception_type(_Outage),
            stop=lambda state: state.attempt_number > _outage_in(state).retries,
            wait=lambda state: _outage_in(state).pause(state),
            sleep=deadline.sleep,
            reraise=True,
        )
        while not self._slots.acquire(timeout=_POLL_SECONDS):
            deadline.check()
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
        self._has_answered = True
        if not response.is_success:
            raise self._failure(response, response.status_code, response.text)
        if inside := error_inside(response.content):
            raise self._failure(response, *inside)
        return response

    def _failure(self, response: httpx.Response, status: int, detail: str) -> ModelError:
        shown = redact(" ".join(detail.split()))
        if self._api_key:  # `redact` spares short secrets, and a server's error may echo this one
            shown = re.sub(rf"\b{re.escape(self._api_key)}(?!\w)", REDACTED, shown)
        advice = "; check CUPPER_API_KEY" if status in (401, 403) else ""
        message = f"{_shown(response.url)} answered {status}: {shown[:300]}{advice}"
        refusal = Refusal(message, detail, status)
        # No pause helps a prompt that is larger than the context, or than a minute's allowance of tokens.
        if refusal.is_about_length or status == 501 or (status < 500 and status not in (408, 429)):
            return refusal
        retries = _RETRIES_WHEN_LIMITED if status == 429 else _RETRIES
        return _Outage(message, retries, response.headers.get("retry-after", ""))

    def _send(self, route: str, body: dict[str, Any] | None, deadline: Deadline) -> httpx.Response:
        deadline.check()
        url = self._base.copy_with(path=posixpath.normpath(f"{self._base.path.rstrip('/')}/{route}"))
        request = self._client.request(
            "GET" if body is None else "POST", url, json=body, headers=self._headers, timeout=TIMEOUT
        )
        answer = asyncio.run_coroutine_threadsafe(request, self._loop)
        try:
            while not wait([answer], _POLL_SECONDS).done:
                deadline.check()
            return answer.result()
        finally:
            answer.cancel()


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", query=None)).rstrip("/")


def _proxy_for(url: str) -> str | None:
    """By the rules of GitHub's client. httpx fails on an unused proxy, and knows no ranges in NO_PROXY."""
    from requests.utils import get_environ_proxies, select_proxy  # slow to import

    proxy = select_proxy(url, get_environ_proxies(url))
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


@cache
def _shared_client(
    proxy: str | None, authorities: str | None
) -> tuple[asyncio.AbstractEventLoop, httpx.AsyncClient]:
    """Asynchronous, since only then does cancelling close the connection, which stops the server's work."""
    try:
        client = httpx.AsyncClient(
            verify=ssl.create_default_context(cadata=authorities) if authorities else True,
            proxy=proxy,
            trust_env=False,
            limits=httpx.Limits(max_keepalive_connections=DEFAULT_CONCURRENCY),
        )
    except ssl.SSLError as error:
        raise InputError(
            f"SSL_CERT_FILE or a variable like it names a damaged certificate: {error}"
        ) from error
    except (ValueError, httpx.InvalidURL):  # its message may hold the proxy's password
        raise InputError(
            "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an http, https or socks5 URL"
        ) from None
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="model requests", daemon=True).start()
    return loop, client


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
