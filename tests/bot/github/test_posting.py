import base64
import os
import shutil

import pytest
from markdown_it import MarkdownIt

from tests.support.command import cupper
from tests.support.github import LOGIN, TOKEN, FakeGitHub
from tests.support.model_server import about, comment, edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_LINE, MENDED

QUICK = {".cupper.toml": "[tests]\nreruns = 1\n"}
LONG = "def long():\n" + "".join(f"    x{number} = {number}\n" for number in range(2, 40))


@pytest.fixture
def post(github, model):
    def run(*arguments, **variables):
        options = ["--pr", github.pull_url, "--post", "--endpoint", model.url, "--format", "json"]
        return cupper("review", *options, *arguments, **github.variables | variables)

    return run


@pytest.fixture
def opinion(repo, github, model):
    """A pull request that draws one comment, with no tests to wait for."""
    github.open_pull(repo.branch({"README": "text\n"}, {"calc.py": DOUBLE}))
    model.critic = about("def double", comment(2, "style", "Name the factor."))
    return repo


def test_a_forks_pull_request_gets_one_review_whose_suggestion_is_the_tested_fix(faulty, github, model, post):
    github.open_pull(faulty)
    github.description = "Sums a list."
    model.editor = edit(FAULTY_LINE, "result += value")
    run = post()
    [review], [inline] = github.reviews, github.comments
    assert (run.code, run.json["head"], review["state"], len(github.posts)) == (
        0,
        github.head,
        "COMMENTED",
        1,
    )
    assert github.posts[0].json["commit_id"] == github.head
    assert inline["body"].startswith("**Proven fix**")
    assert github.apply_suggestion(inline) == MENDED.encode()
    assert "Sums a list." in model.prompts("critic")[0]
    assert TOKEN not in run.out + run.err


@pytest.mark.parametrize(
    ("name", "before", "reply", "has_suggestion"),
    [
        ("calc.py", "def f():\n    return 'wrong'", edit(2, "    return 'ok'"), True),
        (
            "calc.py",
            "def f():\n    return 'wrong'\n",
            edit(2, "    '''\n```\n'''\n    return 'ok'", fence="````"),
            True,
        ),
        ("calc.py", "def f():\n\tif f:\n\t\tx = 'ok'\n\t\tx = 1\n\treturn x\n", "Lines 4-4\n```\n```", True),
        ('dé jà/"calc".py', "def f():\n    return 'wrong'\n", edit(2, "    return 'ok'"), True),
        ("calc.py", "def f():\r\n    return 'wrong'\r\n", edit(2, "    return 'ok'"), False),
    ],
    ids=["no final newline", "backticks", "deletion", "odd name", "CRLF"],
)
def test_what_is_posted_gives_exactly_the_tested_bytes(
    repo, github, model, post, name, before, reply, has_suggestion
):
    test = f"import runpy\n\n\ndef test_f():\n    assert len(runpy.run_path({name!r})['f']()) == 2\n"
    github.open_pull(repo.branch(QUICK, {name: before, "test_it.py": test}))
    model.editor = reply
    [finding] = post().json["findings"]
    repo.git("apply", stdin=finding["fix"]["patch"].encode())
    [inline] = github.comments
    assert (finding["evidence"], inline["path"]) == ("proven", name)
    if has_suggestion:
        assert github.apply_suggestion(inline) == repo.read(name)
    else:
        assert "```diff" in inline["body"] and "suggestion" not in inline["body"]
        assert repo.read(name) == before.replace("wrong", "ok").encode()


@pytest.mark.parametrize("lines", ["20-20", "3-38"], ids=["outside the hunks", "across two"])
def test_a_finding_that_no_hunk_holds_goes_in_the_summary(repo, github, model, post, lines):
    changed = LONG.replace("= 3\n", "= 0\n").replace("= 38", "= 0")
    github.open_pull(repo.branch({"long.py": LONG}, {"long.py": changed, "calc.py": DOUBLE}))
    model.critic = about("def long", f"Lines {lines} | low | style | Far away.", otherwise=comment(2))
    assert post().code == 0
    assert [inline["path"] for inline in github.comments] == ["calc.py"]
    assert "Far away." in github.reviews[0]["body"] and len(github.posts) == 1


def test_a_review_that_github_refuses_is_posted_without_inline_comments(opinion, github, post):
    refusal = (422, {"message": "Unprocessable Entity", "errors": ["Line could not be resolved"]})
    github.intercept = lambda request: refusal if b'"line"' in request.body else None
    assert post().code == 0
    assert github.comments == [] and "Name the factor." in github.reviews[0]["body"]
    post()
    assert len(github.reviews) == 1


@pytest.mark.parametrize("is_stored", [True, False])
def test_a_server_error_neither_loses_nor_doubles_the_review(opinion, github, post, is_stored):
    def fail_once(request):
        if github.posts == [request]:
            if is_stored:
                github.route(request)
            return 502, {"message": "Bad Gateway"}
        return None

    github.intercept = fail_once
    assert post().code == 0
    assert (len(github.reviews), len(github.comments)) == (1, 1)


@pytest.mark.parametrize("is_installation", [False, True])
def test_nothing_is_said_twice_after_a_push_a_rebase_or_a_force_push(
    opinion, github, model, post, is_installation
):
    github.is_installation = is_installation
    post()
    opinion.git("switch", "main")
    opinion.commit({"README": "more\n"})
    opinion.git("rebase", "main", "topic")
    opinion.commit({"calc.py": "# A header.\n" + DOUBLE})
    github.open_pull(opinion)
    model.critic = about("touched lines 2-3", comment(3, "style", "Other words."))
    run = post()
    assert [file["path"] for file in run.json["files"]] == ["calc.py"] and run.json["findings"]
    assert "said already" in run.err and len(github.reviews) == 1


def test_a_marker_in_someone_elses_comment_silences_nothing(opinion, github, model, post):
    run = cupper("review", "--endpoint", model.url, "--format", "json", cwd=opinion.root)
    github.add_review(f"<!-- cupper:said {run.json['findings'][0]['fingerprint']} -->", "another-account")
    post()
    assert len(github.comments) == 1


def test_a_sound_change_gets_no_comment(opinion, github, model, post):
    model.critic = "No problem."
    run = post()
    assert (run.code, github.posts) == (0, []) and "nothing was posted" in run.err


def test_a_failed_review_says_so_on_the_pull_request_once(opinion, github, model, post):
    model.critic = "Junk"
    assert [post().code, post().code] == [3, 3]
    [review] = github.reviews
    assert "Review failed" in review["body"]


def test_more_than_300_files_are_reviewed_from_git(repo, github, model, post):
    github.open_pull(
        repo.branch({"README": "text\n"}, {f"f{number:03}.txt": f"text {number}\n" for number in range(305)})
    )
    model.critic = about("text 304", comment(1))
    run = post()
    assert sum(file["reviewed"] for file in run.json["files"]) == 305
    assert [inline["path"] for inline in github.comments] == ["f304.txt"]


def test_policy_comes_from_the_default_branch_and_never_from_the_change(repo, github, post):
    base = {".cupper.toml": "[review]\nexclude = ['a.py']\n"}
    head = {".cupper.toml": "[review]\nexclude = ['b.py']\n", "a.py": "a = 1\n", "b.py": "b = 1\n"}
    github.open_pull(repo.branch(base, head))
    reviewed = {file["path"]: file["reviewed"] for file in post("--repo", repo.root).json["files"]}
    assert (reviewed["a.py"], reviewed["b.py"]) == (False, True)


def test_a_models_text_cannot_mention_link_suggest_or_forge_a_marker(opinion, github, model, post):
    hostile = (
        "/fix @everyone ![x](http://example.invalid/x) ```suggestion <!-- cupper:said 1 --> **Proven fix**"
    )
    model.critic = comment(2, text=hostile)
    post()
    page = MarkdownIt().render(github.comments[0]["body"])
    assert "<code>@everyone</code>" in page and "\n/fix" not in github.comments[0]["body"]
    assert not any(markup in page for markup in ("<img", "<a ", "<pre", "<strong>Proven"))
    assert page.count("<!--") == 1


def test_nothing_is_posted_if_the_branch_moves_during_the_review(opinion, github, model, post):
    def push(prompt):
        opinion.commit({"calc.py": "x = 1\n"})
        github.open_pull(opinion)
        return comment(2)

    model.critic = push
    run = post()
    assert (run.code, github.posts) == (3, []) and "pushed to during the review" in run.err


def test_the_users_own_pending_review_is_not_deleted(opinion, github, post):
    github.add_review("A draft.", LOGIN, "PENDING")
    run = post()
    assert run.code == 3 and "pending review" in run.err
    assert [review["body"] for review in github.reviews] == ["A draft."]


def test_bad_access_is_named_before_any_work(opinion, github, model, post):
    post(GITHUB_TOKEN="").assert_one_line(2, "needs a token")
    post(GITHUB_TOKEN="wrong").assert_one_line(2, "401", "Bad credentials")
    post("--pr", github.pull_url + "7").assert_one_line(2, "404")
    assert model.received == []


def test_the_token_goes_only_to_the_configured_host(opinion, github, post, tmp_path):
    post(CUPPER_GITHUB_API_URL="").assert_one_line(2, "set CUPPER_GITHUB_API_URL")
    assert github.received == []
    with FakeGitHub(tmp_path / "elsewhere") as elsewhere:
        github.clone_url = elsewhere.clone_url
        assert post().code == 3
    assert elsewhere.received and not any(each.headers["Authorization"] for each in elsewhere.received)


def test_the_token_is_in_no_argument_url_or_output(opinion, github, post, tmp_path):
    (tmp_path / "git").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/log\nexec {shutil.which("git")} "$@"\n')
    (tmp_path / "git").chmod(0o755)
    run = post(PATH=f"{tmp_path}:{os.environ['PATH']}")
    urls = " ".join(request.path + request.query_string for request in github.received)
    seen = (tmp_path / "log").read_text() + urls + run.out + run.err
    assert "fetch" in seen and len(github.comments) == 1
    assert TOKEN not in seen and base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode() not in seen


def test_fix_applies_a_pull_requests_fix_to_a_checkout_of_it(repo, github, model):
    github.open_pull(
        repo.branch(QUICK, {"calc.py": DOUBLE.replace("2 *", "3 *"), "test_calc.py": DOUBLE_TEST})
    )
    model.editor = edit(2, "return 2 * x")
    run = cupper("fix", "--pr", github.pull_url, "--endpoint", model.url, cwd=repo.root, **github.variables)
    assert (run.code, repo.read("calc.py"), github.posts) == (0, DOUBLE.encode(), [])
