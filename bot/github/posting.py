"""Posting one review: never twice, and never lost to one bad comment."""

import hashlib
from collections.abc import Collection, Sequence

import requests
from github import GithubException
from github.PullRequest import ReviewComment

from bot.github.comments import Inline, as_inline, hunks_of, review_body, said_in
from bot.github.pull import GitHubError, Pull, describe, speaking_to_github
from review.finding import Finding, Review
from review.report.wording import count


def post_review(pull: Pull, review: Review, max_inline: int) -> str:
    """Returns a line that says what was done."""
    if review.status == "complete" and not review.findings:
        return "Nothing to say, so nothing was posted."
    with speaking_to_github("post the review"):
        author = _own_login(pull)
        said = _already_said(pull, author)
        findings = [finding for finding in review.findings if finding.fingerprint not in said]
        key = _key(review, findings)
        if key in said or (review.status == "complete" and not findings):
            return "All of this has been said already, so nothing was posted."
        hunks = _hunks(pull, {finding.path for finding in findings})
        if pull.repository.get_pull(pull.request.number).complete().head.sha != review.head:
            raise GitHubError(
                "the pull request was pushed to during the review, so nothing was posted; run again"
            )
        anchored = (as_inline(finding, hunks.get(finding.path, [])) for finding in findings)
        inline = [each for each in anchored if each][:max_inline]
        try:
            _submit(pull, review, findings, inline, key)
        except (GithubException, requests.RequestException) as error:
            status = error.status if isinstance(error, GithubException) else 500
            if isinstance(error, GithubException) and "pending review" in describe(error):
                raise GitHubError(
                    "this token's user has a pending review here; submit or discard it first"
                ) from error
            if status != 422 and status < 500:
                raise
            # There is no idempotency key, and GitHub can fail after it has stored the review.
            if key not in _already_said(pull, author):
                # It does not name the comment that it refused, so all of them move to the body.
                inline = [] if status == 422 else inline
                _submit(pull, review, findings, inline, key)
    return f"Posted a review with {count(len(inline), 'inline comment')} to {pull.request.html_url}"


def _submit(
    pull: Pull, review: Review, findings: Sequence[Finding], inline: Sequence[Inline], key: str
) -> None:
    comments = []
    for each in inline:
        comment = ReviewComment(path=each.finding.path, body=each.body, line=each.end, side="RIGHT")
        if each.start < each.end:
            comment |= {"start_line": each.start, "start_side": "RIGHT"}
        comments.append(comment)
    elsewhere = [finding for finding in findings if all(finding is not each.finding for each in inline)]
    pull.request.create_review(
        commit=pull.repository.get_commit(pull.request.head.sha),
        body=review_body(review, elsewhere, key),
        event="COMMENT",
        comments=comments,
    )


def _key(review: Review, findings: Sequence[Finding]) -> str:
    """Names what this review says. An unfinished one is announced once for each commit."""
    identity = [review.head or "", review.status, *sorted(finding.fingerprint for finding in findings)]
    return hashlib.sha256(" ".join(identity).encode()).hexdigest()[:16]


def _own_login(pull: Pull) -> str | None:
    """None for an installation's token, such as a workflow's, which may not ask who it is."""
    try:
        return pull.client.get_user().login
    except GithubException as error:
        if error.status in (403, 404):
            return None
        raise


def _already_said(pull: Pull, author: str | None) -> set[str]:
    """Anyone can type a marker, so only those in our own comments count."""
    posts = [(each.user, each.body) for each in pull.request.get_reviews() if each.state != "PENDING"]
    posts += [(each.user, each.body) for each in pull.request.get_review_comments()]
    return {
        said
        for user, body in posts
        if user and (user.login == author if author else user.type == "Bot")
        for said in said_in(body)
    }


def _hunks(pull: Pull, paths: Collection[str]) -> dict[str, list[range]]:
    """GitHub's own hunks, which may differ from local git's."""
    hunks: dict[str, list[range]] = {}
    for file in pull.request.get_files() if paths else ():
        if file.filename in paths:
            hunks[file.filename] = hunks_of(file.patch)
        if len(hunks) == len(paths):
            break
    return hunks
