"""A pull request's commits, in a scratch repository. The diff comes from git, which has no size limit."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from bot.github.pull import GitHubError, Pull
from review.change.git import open_repository, run_git
from review.change.revisions import Change, find_change
from review.policy import POLICY_FILE, Policy, parse_policy


@contextmanager
def fetch_pull(pull: Pull) -> Iterator[tuple[Change, Policy]]:
    request = pull.request
    remote = request.base.repo
    refspecs = [
        f"+refs/pull/{request.number}/head:refs/cupper/head",  # a fork's branch is here too
        f"+refs/heads/{remote.default_branch}:refs/cupper/default",
        # `base.sha` can be stale, but once the branch holds the merged commits only it shows the change.
        f"+{request.base.sha if request.merged else f'refs/heads/{request.base.ref}'}:refs/cupper/base",
    ]
    with tempfile.TemporaryDirectory(prefix="cupper-") as scratch:
        folder = Path(scratch)
        run_git(folder, "init", "--bare", "--template=")
        settings = _transport_settings(pull, remote.clone_url)
        run_git(
            folder, "fetch", "--no-tags", "--end-of-options", remote.clone_url, *refspecs, settings=settings
        )
        with open_repository(folder) as repository:
            change = find_change(repository, "refs/cupper/base", "refs/cupper/head")
            if change.head.commit != request.head.sha:
                raise GitHubError("the pull request was pushed to while it was being fetched; run again")
            description = "\n\n".join(filter(None, [request.title, request.body]))
            policy = parse_policy(repository.read_file("refs/cupper/default", POLICY_FILE))
            yield Change(repository, change.base, change.head, description), policy


def _transport_settings(pull: Pull, clone_url: str) -> dict[str, str]:
    settings = {"http.followRedirects": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
    api, clone = urlsplit(pull.api_url), urlsplit(clone_url)
    if (
        pull.token
        and clone.scheme == api.scheme
        and clone.netloc in (api.netloc, api.netloc.removeprefix("api."))
    ):
        credentials = base64.b64encode(f"x-access-token:{pull.token}".encode()).decode()
        settings[f"http.{clone_url}.extraHeader"] = f"Authorization: Basic {credentials}"
    return settings
