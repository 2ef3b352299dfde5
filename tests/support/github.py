"""A fake GitHub: REST and git over HTTP, on a real bare repository, refusing what GitHub refuses."""

import base64
import gzip
import os
import re
import subprocess

from markdown_it import MarkdownIt
from pydantic import ValidationError

from tests.support.github_schema import checked, models, reply
from tests.support.repositories import Repo
from tests.support.serving import Server

NAME = "acme/widgets"
TOKEN = "ghp_" + "0" * 36
LOGIN = "reviewing-account"
MAX_BODY = 65_536
MAX_LISTED_FILES = 3_000


def apply_suggestion(content, start, end, body):
    """The file after "Commit suggestion": the block replaces the whole anchored range."""
    [block] = [token for token in MarkdownIt().parse(body) if token.info == "suggestion"]
    lines = content.removesuffix(b"\n").split(b"\n")
    lines[start - 1 : end] = block.content.encode().split(b"\n")[:-1] if block.content.strip() else []
    return b"\n".join(lines) + (b"\n" if content.endswith(b"\n") else b"")


class FakeGitHub(Server):
    def __init__(self, folder):
        super().__init__()
        self.api = f"{self.origin}/api/v3"
        self.pull_url = f"{self.origin}/{NAME}/pull/1"
        self.clone_url = f"{self.origin}/{NAME}.git"
        self.variables = {"CUPPER_GITHUB_API_URL": self.api, "GITHUB_TOKEN": TOKEN}
        self._root = folder
        self.bare = Repo.create(folder / f"{NAME}.git", "--bare")
        self.reviews, self.comments = [], []
        self.description = ""
        self.is_installation = False
        self.is_public = False
        self.intercept = lambda request: None

    def open_pull(self, repo):
        """As from a fork: the branch exists here only as the pull ref."""
        repo.git("push", "--force", str(self.bare.root), "main:refs/heads/main", "HEAD:refs/pull/1/head")

    @property
    def head(self):
        return self.bare.git("rev-parse", "refs/pull/1/head")

    @property
    def posts(self):
        return [each for each in self.received if each.method == "POST" and each.path.startswith("/api")]

    def apply_suggestion(self, comment):
        old = self.bare.git_bytes("show", f"{comment['commit_id']}:{comment['path']}")
        return apply_suggestion(
            old, comment.get("start_line", comment["line"]), comment["line"], comment["body"]
        )

    def answer(self, request):
        return self.intercept(request) or self.route(request)

    def route(self, request):
        if request.path.startswith(f"/{NAME}.git/"):
            return self._git(request)
        if request.headers.get("Authorization") not in (f"token {TOKEN}", f"Bearer {TOKEN}"):
            return _error(401, "Bad credentials")
        route = request.path.removeprefix("/api/v3").replace(f"/repos/{NAME}/pulls/1", "PULL", 1)
        match request.method, route:
            case "GET", "/user" if self.is_installation:
                return _error(403, "Resource not accessible by integration")
            case "GET", "/user":
                return 200, reply(models.PublicUser, login=LOGIN, type="User")
            case "GET", "PULL":
                return 200, self._pull()
            case "GET", "PULL/files":
                return self._page(request, self._changed_paths()[:MAX_LISTED_FILES], self._file)
            case "GET", "PULL/reviews":
                return self._page(request, self.reviews)
            case "GET", "PULL/comments":
                return self._page(request, self.comments)
            case "POST", "PULL/reviews":
                return self._create_review(request.json)
        return _error(404, "Not Found")

    def add_review(self, body, login, state="COMMENTED"):
        user = reply(models.SimpleUser, login=login, type="Bot" if login.endswith("[bot]") else "User")
        number = len(self.reviews) + 1
        self.reviews.append(
            reply(models.PullRequestReview, id=number, user=user, body=body, state=state, commit_id=self.head)
        )
        return self.reviews[-1]

    def _pull(self):
        owner = reply(models.SimpleUser, login="acme")
        repository = reply(
            models.Repository,
            full_name=NAME,
            owner=owner,
            url=f"{self.api}/repos/{NAME}",
            clone_url=self.clone_url,
            default_branch="main",
        )
        # The first commit, as GitHub's `base.sha` can be long out of date.
        stale = self.bare.git("rev-list", "--max-parents=0", "main")
        return reply(
            models.PullRequest,
            url=f"{self.api}/repos/{NAME}/pulls/1",
            html_url=self.pull_url,
            number=1,
            title="Add total",
            body=self.description,
            head=reply(models.PullRequestPropHead, ref="topic", sha=self.head),
            base=reply(models.PullRequestPropBase, ref="main", sha=stale, repo=repository, user=owner),
        )

    def _changed_paths(self):
        return self.bare.git("diff", "--name-only", "-z", "main...refs/pull/1/head").split("\0")[:-1]

    def _patch(self, path):
        arguments = [
            "--literal-pathspecs",
            "diff",
            "main...refs/pull/1/head",
            "--",
            path,
        ]
        _, mark, hunks = self.bare.git_bytes(*arguments).decode(errors="replace").partition("\n@@")
        return (mark + hunks).strip("\n")

    def _file(self, path):
        patch = self._patch(path)
        return reply(
            models.DiffEntry, filename=path, status="modified", **({"patch": patch} if patch else {})
        )

    def _page(self, request, items, render=lambda item: item):
        size, page = min(int(request.query("per_page", 30)), 100), int(request.query("page", 1))
        link = f'<{self.origin}{request.path}?per_page={size}&page={page + 1}>; rel="next"'
        headers = {"Link": link} if page * size < len(items) else {}
        return 200, [render(item) for item in items[(page - 1) * size : page * size]], headers

    def _create_review(self, body):
        try:
            checked(models.ReposOwnerRepoPullsPullNumberReviewsPostBody, body)
        except ValidationError as error:
            return _refusal(f"Invalid request: {error}")
        login = "github-actions[bot]" if self.is_installation else LOGIN
        comments = body.get("comments", [])
        if any(r["state"] == "PENDING" and r["user"]["login"] == login for r in self.reviews):
            return _refusal("User can only have one pending review per pull request")
        if body.get("commit_id", self.head) not in self.bare.git("rev-list", "refs/pull/1/head").split():
            return _refusal("The commitOID is not part of the pull request")
        if body.get("event") == "COMMENT" and not body.get("body"):
            return _refusal("Body is required")
        if any(len(each.get("body", "")) > MAX_BODY for each in [body, *comments]):
            return _refusal("Body is too long (maximum is 65536 characters)")
        if fault := next(filter(None, map(self._anchor_fault, comments)), None):
            return _refusal(fault)
        review = self.add_review(body.get("body", ""), login, "COMMENTED" if "event" in body else "PENDING")
        commit = body.get("commit_id", self.head)
        for comment in comments:
            stored = {"id": len(self.comments) + 1, "user": review["user"], "commit_id": commit, **comment}
            self.comments.append(reply(models.PullRequestReviewComment, **stored))
        return 200, review

    def _anchor_fault(self, comment):
        if comment["path"] not in self._changed_paths():
            return "Path could not be resolved"
        if "start_line" in comment and comment["start_line"] >= comment["line"]:
            return "Start line must precede the end line"
        sign = r"\+" if comment.get("side", "RIGHT") == "RIGHT" else "-"
        hunks = re.findall(rf"^@@[^@]*? {sign}(\d+)(?:,(\d+))?", self._patch(comment["path"]), re.MULTILINE)
        ends = [comment.get("start_line", comment["line"]), comment["line"]]
        if not any(all(0 <= end - int(start) < int(size or 1) for end in ends) for start, size in hunks):
            return "Line could not be resolved"
        return None

    def _git(self, request):
        credentials = base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()
        if not self.is_public and request.headers.get("Authorization") != f"Basic {credentials}":
            return 401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'}
        body = gzip.decompress(request.body) if request.headers.get("Content-Encoding") else request.body
        variables = {
            "GIT_PROJECT_ROOT": str(self._root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": request.query_string,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=body, capture_output=True, env=os.environ | variables
        )
        head, _, content = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200").split()[0]), content, headers


def _error(status, message):
    return status, reply(models.BasicError, message=message)


def _refusal(reason):
    return 422, reply(models.ValidationErrorSimple, message="Unprocessable Entity", errors=[reason])
