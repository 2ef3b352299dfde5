"""A pull request, through PyGithub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import requests
from github import Auth, Github, GithubException, GithubRetry
from github.PullRequest import PullRequest
from github.Repository import Repository

from bot.settings import Settings
from review.errors import CupperError, InputError

PUBLIC_API = "https://api.github.com"
API_VERSION = "2022-11-28"
_PULL_URL = re.compile(
    r"https?://(?:www\.)?([^/@\s]+)/([\w.-]+/[\w.-]+)/pull/(\d{1,10})(?:[/?#]\S*)?", re.ASCII
)


class GitHubError(CupperError):
    """GitHub could not be reached, or refused."""


@dataclass(frozen=True)
class Pull:
    client: Github
    repository: Repository
    request: PullRequest
    api_url: str
    token: str | None = field(repr=False)


def open_pull(url: str, settings: Settings) -> Pull:
    found = _PULL_URL.fullmatch(url.strip())
    if found is None:
        raise InputError("--pr takes a URL such as https://github.com/OWNER/NAME/pull/1")
    host, name, number = found.groups()
    # A link that someone sent must not decide where the token goes.
    if settings.github_api_url is None and host.lower() != "github.com":
        raise InputError(f"for a pull request on {host}, set CUPPER_GITHUB_API_URL (https://{host}/api/v3)")
    api_url, token = (settings.github_api_url or PUBLIC_API).rstrip("/"), settings.github_token
    if urlsplit(api_url).scheme not in ("http", "https"):
        raise InputError("CUPPER_GITHUB_API_URL must be a URL such as https://HOST/api/v3")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError("the GitHub token holds characters that no token has")
    client = Github(
        base_url=api_url,
        auth=Auth.Token(token) if token else None,
        api_version=API_VERSION,
        per_page=100,
        lazy=True,
        seconds_between_requests=None,
        # The default repeats a POST too, which would post the review again.
        retry=GithubRetry(total=3, backoff_factor=0.5, allowed_methods={"GET"}, max_rate_limit_wait=60),
    )
    repository = client.get_repo(name)
    with speaking_to_github(f"read {name}#{number}"):
        request = repository.get_pull(int(number)).complete()
    return Pull(client, repository, request, api_url, token)


@contextmanager
def speaking_to_github(purpose: str) -> Iterator[None]:
    try:
        yield
    except GithubException as error:
        message = f"cannot {purpose}: GitHub answered {error.status}, {describe(error)}"
        if error.status in (401, 404):
            raise InputError(f"{message}; check the URL, and that GITHUB_TOKEN has access") from error
        raise GitHubError(message) from error
    except requests.RequestException as error:
        raise GitHubError(f"cannot {purpose}: GitHub did not answer ({type(error).__name__})") from error


def describe(error: GithubException) -> str:
    data = error.data if isinstance(error.data, dict) else {}
    # `errors` holds strings on some routes and objects on others.
    details = [each.get("message") if isinstance(each, dict) else each for each in data.get("errors", [])]
    return ": ".join(str(part) for part in [data.get("message") or "no message", *details] if part)[:300]
