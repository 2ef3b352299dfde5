"""GitHub's failures, sorted by whether trying again can help."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import requests
from github import GithubException
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from review.common.errors import CupperError
from review.common.redaction import redact

RATE_LIMIT_WAIT = 60.0  # GitHub's advice where it names no time
_PAUSES = (1.0, 3.0, 10.0)
_LONGEST_WAIT_IN_PLACE = 120

Result = TypeVar("Result")


class GitHubError(CupperError):
    """GitHub could not be reached, or refused."""


class Refused(GitHubError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Unavailable(GitHubError):
    """It may work later. A write that ended so may have been stored all the same."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait  # set for a rate limit


class BranchMoved(GitHubError):
    """The work was for a commit that is no longer the pull request's head."""


@contextmanager
def speaking_to_github(purpose: str) -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        message = f"cannot {purpose}: GitHub answered {error.status}, {_describe(error)}"
        wait = _rate_limit_wait(error)
        if wait is not None or error.status >= 500:
            raise Unavailable(message, wait) from error
        raise Refused(message, error.status) from error
    except (requests.RequestException, json.JSONDecodeError) as error:
        raise Unavailable(f"cannot {purpose}: GitHub did not answer ({type(error).__name__})") from error
    except (AssertionError, RuntimeError) as error:  # how PyGithub declines a link or a redirect
        raise Refused(
            f"cannot {purpose}: GitHub pointed to another host, which was not followed", 301
        ) from error


def retrying(work: Callable[[], Result]) -> Result:
    """For a process with no queue to go back to. `work` must look for its own earlier writes."""
    attempts = stop_after_attempt(len(_PAUSES) + 1)
    return Retrying(retry=retry_if_exception(_may_pass_soon), wait=_pause, stop=attempts, reraise=True)(work)


def _may_pass_soon(error: BaseException) -> bool:
    return isinstance(error, Unavailable) and (error.wait or 0) <= _LONGEST_WAIT_IN_PLACE


def asked_wait(state: RetryCallState) -> float:
    """The seconds for which GitHub asked to be left alone, in the last attempt."""
    error = state.outcome.exception() if state.outcome else None
    return (error.wait or 0) if isinstance(error, Unavailable) else 0


def _pause(state: RetryCallState) -> float:
    return max(_PAUSES[: state.attempt_number][-1], asked_wait(state))


def _rate_limit_wait(error: GithubException) -> float | None:
    headers = {name.lower(): str(value) for name, value in (error.headers or {}).items()}
    if error.status not in (403, 422, 429):
        return None
    if headers.get("retry-after", "").isdecimal():
        return float(headers["retry-after"])
    reset = headers.get("x-ratelimit-reset", "")
    if error.status != 422 and headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(0.0, int(reset) - time.time()) + 1
    words = _describe(error).lower()
    return RATE_LIMIT_WAIT if error.status == 429 or "rate limit" in words or "too quickly" in words else None


def _describe(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    # `errors` holds strings on some routes and objects on others.
    details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors") or []]
    return redact(": ".join(str(part) for part in [data.get("message") or "no message", *details] if part))[
        :300
    ]
