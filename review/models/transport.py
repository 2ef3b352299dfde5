"""HTTP to a model server: bounded concurrency, a few retries, and errors that name their cause."""

import queue
import re
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from review.deadline import Deadline
from review.errors import InputError, ModelError

MAX_CONCURRENT_REQUESTS = 16
_TIMEOUT = httpx.Timeout(900, connect=10)  # a server on a CPU can take minutes over one batch
_PAUSES = (0.5, 2.0)
_MAX_RETRY_AFTER = 30

Answer = TypeVar("Answer", bound=BaseModel)
Result = TypeVar("Result")


class Refusal(ModelError):
    """The server is up, and will not do this."""

    @property
    def is_about_length(self) -> bool:
        return bool(re.search(r"context|too (long|large)|maximum.*length", str(self), re.IGNORECASE))


class Transport:
    def __init__(self, url: str, api_key: str | None) -> None:
        try:
            parsed = httpx.URL(url)
        except httpx.InvalidURL:
            parsed = httpx.URL()
        if parsed.scheme not in ("http", "https") or not parsed.host:
            raise InputError("the endpoint must be a URL such as http://localhost:8000/v1")
        if api_key and not (api_key.isascii() and api_key.isprintable()):
            raise InputError("CUPPER_API_KEY holds characters that no key has")
        self.url = str(parsed.copy_with(userinfo=b"", query=None)).rstrip("/")
        self._api_key = api_key
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._client = httpx.Client(base_url=parsed, headers=headers, timeout=_TIMEOUT)

    def ask(self, route: str, body: dict[str, Any] | None, shape: type[Answer], deadline: Deadline) -> Answer:
        response = self._send(route, body)
        for pause in _PAUSES:
            if not _is_transient(response):
                break
            asked = response.headers.get("retry-after", "")
            time.sleep(min(int(asked), _MAX_RETRY_AFTER) if asked.isdecimal() else pause)
            deadline.check()
            response = self._send(route, body)
        if response.status_code in (401, 403):
            raise InputError(f"{self.url} refused the key ({response.status_code}); check CUPPER_API_KEY")
        if not response.is_success:
            detail = " ".join(response.text.split())
            detail = detail.replace(self._api_key, "[redacted]") if self._api_key else detail
            message = f"{self.url}/{route} answered {response.status_code}: {detail[:300]}"
            raise ModelError(message) if _is_transient(response) else Refusal(message)
        try:
            return shape.model_validate(response.json())
        except (ValidationError, ValueError) as error:
            raise ModelError(
                f"{self.url}/{route} did not answer as an OpenAI-compatible server does"
            ) from error

    def _send(self, route: str, body: dict[str, Any] | None) -> httpx.Response:
        try:
            return self._client.request("GET" if body is None else "POST", route, json=body)
        except httpx.HTTPError as error:
            raise ModelError(f"cannot reach the model server at {self.url}: {error}") from error


def _is_transient(response: httpx.Response) -> bool:
    return response.status_code == 429 or (response.is_server_error and response.status_code != 501)


def run_together(tasks: Sequence[Callable[[], Result]], deadline: Deadline) -> list[Result]:
    """Run on daemon threads: an executor's threads would hold up a deadline or Ctrl-C until they end."""
    futures: list[Future[Result]] = [Future() for _ in tasks]
    waiting: queue.SimpleQueue[int | None] = queue.SimpleQueue()

    def work() -> None:
        for index in iter(waiting.get, None):
            if futures[index].set_running_or_notify_cancel():
                try:
                    futures[index].set_result(tasks[index]())
                except Exception as error:
                    futures[index].set_exception(error)

    deadline.check()
    for index in range(len(tasks)):
        waiting.put(index)
    for _ in tasks[:MAX_CONCURRENT_REQUESTS]:
        waiting.put(None)
        threading.Thread(target=work, daemon=True).start()
    try:
        for future in futures:
            while not wait([future], timeout=0.05).done:
                deadline.check()
            future.result()
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
