"""A pull request's commits, in a scratch repository. The diff comes from git, which has no size limit."""

import base64
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from bot.github.access import api_url_of, web_url_of
from bot.github.faults import Unavailable
from bot.github.linked import description_of
from bot.github.pull import Pull
from bot.github.seeds import Seeds
from review.change.git import GitError, open_repository, run_git
from review.change.revisions import Change, find_change
from review.policy import POLICY_FILE, Policy, parse_policy


@contextmanager
def fetch_pull(pull: Pull, seeds: Seeds | None = None) -> Iterator[tuple[Change, Policy]]:
    request = pull.request
    remote = request.base.repo
    refspecs = [
        f"+refs/pull/{pull.number}/head:refs/cupper/head",  # a fork's branch is here too
        f"+refs/heads/{remote.default_branch}:refs/cupper/default",
        # `base.sha` can be stale, but once the branch holds the merged commits only it shows the change.
        f"+{request.base.sha if request.merged else f'refs/heads/{request.base.ref}'}:refs/cupper/base",
    ]
    with tempfile.TemporaryDirectory(prefix="cupper-") as scratch:
        folder = Path(scratch, "pull.git")
        if not (seeds and seeds.plant(remote.id, folder)):
            run_git(Path(scratch), "init", "--bare", "--template=", folder.name)
        settings = transport_settings(pull, remote.clone_url, pull.access.token())
        try:
            options = ("--no-tags", "--no-write-fetch-head", "--end-of-options")
            run_git(folder, "fetch", *options, remote.clone_url, *refspecs, settings=settings)
        except GitError as error:
            if seeds and "unable to access" not in error.detail:
                seeds.discard(remote.id)  # it may be what is broken
            raise Unavailable(str(error)) from error
        if seeds:
            seeds.keep(remote.id, folder)
        with open_repository(folder) as repository:
            if repository.commit("refs/cupper/head") != pull.head:
                pull.require_head(pull.head)
                raise Unavailable("git and the API disagree about the pull request's head; run again")
            change = find_change(repository, "refs/cupper/base", "refs/cupper/head")
            policy = parse_policy(repository.read_file("refs/cupper/default", POLICY_FILE))
            yield Change(repository, change.base, change.head, description_of(pull)), policy


def transport_settings(pull: Pull, clone_url: str, token: str | None) -> dict[str, str]:
    settings = {"http.followRedirects": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
    clone = urlsplit(clone_url)
    configured = map(urlsplit, (api_url_of(pull.access.settings), web_url_of(pull.access.settings)))
    if token and any((clone.scheme, clone.netloc) == (url.scheme, url.netloc) for url in configured):
        credentials = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        settings[f"http.{clone_url}.extraHeader"] = f"Authorization: Basic {credentials}"
    return settings
