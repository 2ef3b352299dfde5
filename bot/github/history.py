"""What has been said on a pull request, and the posts that add to it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from github.IssueComment import IssueComment
from github.PullRequestComment import PullRequestComment
from github.PullRequestReview import PullRequestReview

from bot.github.faults import Refused, speaking_to_github
from bot.github.markers import Marker, PostedFinding, split_marker, with_marker
from bot.github.pull import Pull

Place = Literal["review", "thread", "timeline"]


@dataclass
class Post:
    place: Place
    id: int
    text: str
    marker: Marker
    commit: str = ""  # that it was written on
    at: float = 0.0
    lines: range = range(0)  # that a thread was started on


class History:
    """Each list is fetched when it is first needed. Anyone can type a marker, so only our own count."""

    def __init__(self, pull: Pull, logins: Collection[str] = ()) -> None:
        """`logins` are the accounts that Cupper posted as, for a reader whose token is another's."""
        self._pull, self._logins = pull, {login.lower() for login in logins}

    @cached_property
    def comments(self) -> dict[int, PullRequestComment]:
        """Everyone's comments on lines."""
        with speaking_to_github("read the review comments"):
            return {each.id: each for each in self._pull.request.get_review_comments()}

    @cached_property
    def threads(self) -> list[Post]:
        return self._own("thread", self.comments.values())

    @cached_property
    def reviews(self) -> list[Post]:
        with speaking_to_github("read the reviews"):
            submitted = [each for each in self._pull.request.get_reviews() if each.state != "PENDING"]
        return self._own("review", submitted)

    @cached_property
    def timeline_comments(self) -> dict[int, IssueComment]:
        """Everyone's."""
        with speaking_to_github("read the comments"):
            return {
                each.id: each for each in self._pull.repository.get_issue(self._pull.number).get_comments()
            }

    @cached_property
    def timeline(self) -> list[Post]:
        return self._own("timeline", self.timeline_comments.values())

    @property
    def replies(self) -> list[Marker]:
        return [post.marker for post in (*self.threads, *self.timeline)]

    @property
    def findings(self) -> list[PostedFinding]:
        return [finding for post in (*self.threads, *self.reviews) for finding in post.marker.findings]

    @property
    def open_findings(self) -> list[PostedFinding]:
        unsettled = [finding for finding in self.findings if not finding.settled]
        dismissed = {each for marker in (self.replies if unsettled else ()) for each in marker.dismissed}
        return [finding for finding in unsettled if finding.fingerprint not in dismissed]

    def forget(self) -> None:
        """After a post, so that each list is fetched again."""
        for name in ("comments", "threads", "reviews"):
            vars(self).pop(name, None)

    def finding_in(self, thread: int) -> PostedFinding | None:
        return next(
            (each for post in self.threads if post.id == thread for each in post.marker.findings), None
        )

    def reply(self, thread: int | None, text: str, marker: Marker) -> None:
        """Once for each `marker.key`. Where the thread is gone, it goes on the timeline."""
        pull, body = self._pull, {"body": with_marker(text, marker)}
        if thread and not any(post.marker.key == marker.key for post in self.threads):
            try:
                pull.call("reply", "POST", f"pulls/{pull.number}/comments/{thread}/replies", body)
            except Refused as refusal:
                if refusal.status not in (404, 422):
                    raise
                thread = None
        if not thread and not any(post.marker.key == marker.key for post in self.timeline):
            pull.call("reply", "POST", f"issues/{pull.number}/comments", body)

    def rewrite(self, post: Post, text: str, marker: Marker) -> None:
        method, path = "PATCH", f"pulls/comments/{post.id}"
        if post.place == "review":
            method, path = "PUT", f"pulls/{self._pull.number}/reviews/{post.id}"
        self._pull.call("update a finding", method, path, {"body": with_marker(text, marker)})
        post.text, post.marker = text, marker

    def _own(
        self, place: Place, posts: Iterable[IssueComment | PullRequestComment | PullRequestReview]
    ) -> list[Post]:
        own = []
        for each in posts:
            text, marker = split_marker(each.body)
            if marker and each.user and self._is_own(each.user.login):
                given = each._rawData  # an absent attribute would cost a request
                commit = given.get("original_commit_id") or given.get("commit_id") or ""
                at = seconds_of(given.get("created_at") or given.get("submitted_at"))
                end = given.get("original_line") or given.get("line") or 0
                start = given.get("original_start_line") or given.get("start_line") or end
                own.append(Post(place, each.id, text, marker, commit, at, range(start, end + bool(end))))
        return own

    def _is_own(self, login: str) -> bool:
        if self._logins:
            return login.lower() in self._logins
        return login == self._pull.access.login


def seconds_of(time: str | None) -> float:
    return datetime.fromisoformat(time).timestamp() if time else 0.0
