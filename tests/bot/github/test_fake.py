"""The fake has to refuse what GitHub refuses, or the tests that post to it show nothing."""

import httpx
import pytest

from tests.support.github import NAME, TOKEN

LINES = "".join(f"line {number}\n" for number in range(1, 41))


@pytest.mark.parametrize(
    ("comment", "status"),
    [
        ({"line": 5, "start_line": 4}, 200),
        ({"line": 20}, 422),
        ({"line": 35, "start_line": 5}, 422),
        ({"line": 5, "start_line": 5}, 422),
        ({"line": 5, "path": "other.txt"}, 422),
        ({"line": 5, "body": "x" * 70_000}, 422),
        ({"line": "5"}, 422),
        ({"line": 5, "invented": True}, 422),
    ],
)
def test_one_bad_comment_refuses_the_whole_review(repo, github, comment, status):
    pull = github.project().open(
        repo.branch(
            {"a.txt": LINES, "other.txt": "x\n"}, {"a.txt": LINES.replace(" 5\n", "\n").replace(" 35", "")}
        )
    )
    good = {"path": "a.txt", "body": "text", "line": 5, "side": "RIGHT"}
    answer = httpx.post(
        f"{github.api}/repos/{NAME}/pulls/1/reviews",
        json={"event": "COMMENT", "body": "text", "comments": [good, good | comment]},
        headers={"Authorization": f"Bearer {TOKEN}"},
    )
    assert (answer.status_code, len(pull.comments)) == (status, 2 if status == 200 else 0)
