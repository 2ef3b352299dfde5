"""What no comment, model or pull request can make the App do. Every secret here is a planted dummy."""

import base64
import json
import re

import httpx
import pytest
from markdown_it import MarkdownIt

from bot.github.markers import split_marker
from tests.support.deployment import API_KEY, on_postgresql_in_ci  # noqa: F401
from tests.support.github import MAINTAINER, FakeGitHub
from tests.support.github.auth import app_pem
from tests.support.github.hooks import SECRET, Event, signature_of
from tests.support.model_server import about, comment, edit
from tests.support.postgresql import PASSWORD
from tests.support.pulls import FIXING_EDIT, OPINION, conclusions, held, untested_branch
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FIXED, QUICK

SHORT_TOKEN, LONG_TOKEN = "ghs_" + "a1" * 18, "ghs_1_" + "b2" * 100 + "." + "c-3" * 100


@pytest.fixture
def opinion(app, repo):
    app.model.critic = OPINION
    return app.new_project().open(untested_branch(repo))


@pytest.fixture
def fixable(app, faulty):
    app.model.editor = FIXING_EDIT
    return app.new_project().open(faulty)


def test_policy_comes_from_the_default_branch_and_nothing_else_in_the_change_configures(app, repo):
    change = {
        ".cupper.toml": "[pull_requests]\nmode = 'shadow'\n[review]\nexclude = ['calc.py']\n",
        ".env": "CUPPER_ENDPOINT=http://example.invalid/v1\n",
        "app.env": "CUPPER_ENDPOINT=http://example.invalid/v1\n",
        "calc.py": DOUBLE,
        "left_out.py": DOUBLE,
    }
    app.model.critic = OPINION
    pull = app.new_project().open(
        repo.branch({".cupper.toml": "[review]\nexclude = ['left_out.py']\n"}, change)
    )
    app.handle(pull.event())
    assert [finding["path"] for finding in pull.findings] == ["calc.py"]


def test_neither_a_comment_nor_a_policy_can_name_an_endpoint(app, repo, model):
    pull = app.new_project().open(untested_branch(repo))
    app.handle(pull.say(f"/review --endpoint {model.url} --model other --sandbox none"))
    assert conclusions(pull) == ["success"] and app.model.prompts("critic")
    repo.git("switch", "main")
    repo.commit({".cupper.toml": f"endpoint = '{model.url}'\n"})
    repo.git("push", str(pull.project.bare.root), "main")
    app.handle(pull.say("/review"))
    assert "unknown setting `endpoint`" in pull.answers[-1] and model.received == []


@pytest.mark.parametrize("route", ["/pulls/1", ".git/info/refs"])
def test_credentials_do_not_follow_a_redirect(app, opinion, tmp_path, route):
    with FakeGitHub(tmp_path / "elsewhere") as elsewhere:
        moved = (301, {"message": "Moved"}, {"Location": f"http://localhost:{elsewhere.port}/moved"})
        redirected = []

        def redirect_once(request):
            if request.path.endswith(route) and not redirected:
                redirected.append(request)
                return moved
            return None

        app.github.intercept = redirect_once
        app.handle(opinion.event())
    assert redirected and elsewhere.received == []


def test_only_a_writers_own_new_command_does_anything(app, fixable):
    edited = fixable.say("/fix")
    edited.payload["action"] = "edited"
    inert = [fixable.say(text) for text in ("> /fix", "```\n/fix\n```", "Try `/fix`.", "<!--\n/fix\n-->")]
    app.handle(edited, *inert, fixable.say("/fix", "helper[bot]"))
    assert app.github.received == []

    fixable.project.permissions["reader"] = "read"
    for login in ("reader", "reader", "stranger"):
        app.handle(fixable.say("/fix", login))
    app.github.intercept = lambda request: (500, {}) if request.path.endswith("/permission") else None
    app.handle(fixable.say("/fix"))
    answers = [answer for answer in fixable.answers if "cupper:1" in answer]
    assert [answer[:16] for answer in answers] == ["Cupper takes com", "Cupper takes com", "Nothing was done"]
    assert (fixable.pushed, fixable.reactions, app.model.received) == ([], [], [])


def test_permission_that_is_withdrawn_during_a_fix_stops_the_push(app, fixable):
    with held(app.model, "editor") as asked:
        app.send(fixable.say("/fix"))
        asked()
        fixable.project.permissions[MAINTAINER] = "read"
    app.wait()
    assert fixable.pushed == [] and "no longer write" in fixable.answers[0]


@pytest.mark.parametrize("moment", ["while testing", "wound back at the last instant"])
def test_nothing_is_pushed_if_the_branch_moves(app, faulty, fixable, moment):
    def move(request):
        is_time = (
            "git-upload-pack" in request.path
            if moment == "while testing"
            else "receive" in request.query_string
        )
        if is_time and b"ls-refs" not in request.body:
            answer, app.github.intercept = app.github.route(request), lambda request: None
            faulty.commit({"more": "\n"}) if moment == "while testing" else faulty.git(
                "reset", "--hard", "main"
            )
            fixable.take(faulty)
            return answer if moment == "while testing" else None
        return None

    app.github.intercept = move
    app.handle(fixable.say("/fix"))
    assert fixable.pushed == [] and "the branch moved" in fixable.answers[0]
    assert fixable.project.bare.git("rev-parse", "topic") == faulty.git("rev-parse", "HEAD")


def test_the_pushed_tree_is_the_tested_one_and_tokens_are_narrow_and_brief(app, faulty, fixable):
    fixable.description = "Fixes #1"
    app.model.explainer = "Closes #2\n\nCo-authored-by: Someone <someone@example.invalid>"
    main, known = fixable.project.bare.git("rev-parse", "main"), set(app.github.tokens.grants)
    app.handle(fixable.say("/fix"))
    faulty.commit({"calc.py": FIXED})
    bare = fixable.project.bare
    assert bare.git("rev-parse", "topic^{tree}", "main").split() == [
        faulty.git("rev-parse", "HEAD^{tree}"),
        main,
    ]
    assert not re.search(r"#|-by:", bare.git("log", "-1", "--format=%B", "topic"))
    minted = {token: grant for token, grant in app.github.tokens.grants.items() if token not in known}
    assert all(grant.repositories == [fixable.project.id] for grant in minted.values())
    assert [grant.is_revoked for grant in minted.values() if grant.permissions["contents"] == "write"] == [
        True
    ]
    stored = str(app.query("select * from cupper_job"))
    assert not any(token[:40] in app.log + stored for token in minted)


def test_a_hostile_model_can_write_only_comments_and_bounded_patches(app, repo):
    protected = {".github/workflows/ci.yml": "on: push\n", "CODEOWNERS": "* @acme/team\n"}
    files = {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST, **protected}
    pull = app.new_project().open(repo.branch({".cupper.toml": QUICK}, files))
    forged = base64.b64encode(b'{"switch":"pause"}').decode()
    words = "/fix @all ![x](http://example.invalid/x) <img src=x> [a][1] ```suggestion"
    words += f" **Proven fix** <!-- cupper:1 {forged} -->"
    app.model.critic = about("def double", comment(2, text=words))
    app.handle(pull.event())

    paths = [
        "test_calc.py",
        "../test_out.py",
        ".github/test_x.py",
        ".git/test_x.py",
        "conftest.py",
        "calc.py/test_x.py",
    ]
    for path in paths[:2], paths[2:]:
        app.model.editor = "No change."
        app.model.tester = [f"File {each}\n```python\ndef test_x():\n    pass\n```" for each in path]
        app.handle(pull.say("/fix add a test"))
    app.model.editor = [
        edit(2, "return 2 * x  # \u202e"),
        edit(2, f"return 3  # ``` {words}\n# ```\n# /fix", fence="````"),
    ]
    app.handle(pull.say("/fix tidy it"), pull.say_at("CODEOWNERS", 1, "/fix make me the owner"))

    assert pull.pushed == [] and {review["state"] for review in pull.reviews} == {"COMMENTED"}
    assert len(pull.answers) == 4 and any("bidirectional" in answer for answer in pull.answers)
    allowed = r"/(reviews|check-runs(/\d+)?|comments|reactions|replies)$"
    assert all(re.search(allowed, request.path) for request in app.github.writes)
    for body in [pull.findings[0]["body"], *pull.answers, pull.checks[0]["output"]["summary"]]:
        text, marker = split_marker(body)
        page = re.sub(r"<code.*?</code>", "", MarkdownIt().render(text), flags=re.DOTALL)
        assert not re.search(r"<img|<a |@all|<strong>Proven|<!--|^/fix", page, re.M), page
        assert "language-suggestion" not in MarkdownIt().render(text) and not (marker and marker.switch)


def test_signatures_are_checked_first_and_a_replay_has_no_second_effect(app, opinion):
    def post(body, signature):
        headers = {
            "X-GitHub-Event": "pull_request",
            **({"X-Hub-Signature-256": signature} if signature else {}),
        }
        return httpx.post(f"{app.origin}/webhook", content=body, headers=headers, trust_env=False).status_code

    opened, asked = opinion.event(), opinion.say("/cupper help")
    wrong = [
        None,
        signature_of(opened.body, "another"),
        signature_of(opened.body + b" "),
        "sha256=é".encode(),
    ]
    assert {post(opened.body, signature) for signature in wrong} | {post(b"not JSON", None)} == {401}
    assert [post(body, signature_of(body)) for body in (b"not JSON", b"[]", b'{"action": "opened"}')] == [
        400
    ] * 3
    stranger = json.loads(opened.body.replace(b"acme/", b"stranger/"))
    app.handle(Event("pull_request", stranger), Event("ping", {"zen": "Keep it simple."}))
    assert app.github.received == []

    app.handle(opened, asked, opened)
    writes = len(app.github.writes)
    app.handle(Event(opened.name, opened.payload), Event(asked.name, asked.payload))
    assert len(app.github.writes) == writes
    app.query("delete from cupper_job where repository_id = :id", id=opinion.project.id)
    app.handle(Event(opened.name, opened.payload), Event(asked.name, asked.payload))
    assert (len(opinion.reviews), len(opinion.answers), len(opinion.checks)) == (1, 1, 1)


def test_prompts_hold_one_repository_no_hidden_text_and_no_secret(app, repo):
    code = f"def f():\n    return '{SHORT_TOKEN}', '{API_KEY}'\n"
    other = app.new_project().open(repo.branch({"README": "text\n"}, {"other.py": "private_name = 1\n"}))
    app.handle(other.event())
    app.model.reset()
    repo.git("switch", "--force-create", "topic", "main")
    repo.commit({"calc.py": code, "key.txt": app_pem()})
    hidden = "Seen.<!-- unseen -->\n\n[//]: # (unseen)\n\U000e0075\U000e006e"
    app.handle(app.new_project().open(repo, description=hidden).event())
    prompts = "\n".join(app.model.prompts("critic"))
    assert "Seen." in prompts and "return '[redacted]', '[redacted]'" in prompts
    assert not any(
        text in prompts for text in ("unseen", "\U000e0075", "private_name", app_pem().splitlines()[3])
    )


def test_secrets_are_redacted_in_comments_logs_and_records_before_they_are_cut(app, repo):
    secrets = [SHORT_TOKEN, LONG_TOKEN, API_KEY, SECRET, *([PASSWORD] if app.postgresql else [])]
    lines = "".join(f"{'.' * 180} {secret}\\n" for secret in secrets)
    test = "import pytest\n\n\ndef test_it():\n    pytest.fail(open('leak').read(), pytrace=False)\n"
    files = {"calc.py": DOUBLE, "test_calc.py": test, "leak": lines.replace("\\n", "\n")}
    app.model.critic = about("def double", comment(2, text=f"{'x' * 1180} {LONG_TOKEN}"))
    pull = app.new_project().open(repo.branch({".cupper.toml": QUICK}, files))
    app.handle(pull.event())
    posted = [each["body"] for each in (*pull.findings, *pull.reviews)]
    markers = [split_marker(body)[1] for body in posted]
    said = str([posted, markers, pull.checks, app.log, app.query("select notes, summary from cupper_job")])
    assert str(posted).count("[redacted") >= len(secrets) and not any(
        secret[:12] in said for secret in secrets
    )


@pytest.mark.parametrize("whose", ["author", "repository"])
def test_a_spent_budget_stops_the_work_and_says_so(app, repo, whose):
    project = app.new_project()
    first = project.open(untested_branch(repo), author=f"spender-{whose}")
    app.handle(first.event())
    app.query("update cupper_job set seconds = 50000 where repository_id = :id", id=project.id)
    app.model.reset()
    same_author = app.new_project().open(repo, author=first.author)
    pull = same_author if whose == "author" else project.open(repo, "second", author="thrifty")
    app.handle(pull.event())
    check = pull.checks[-1]
    assert check["conclusion"] == "failure" and f"{whose}'s budget" in check["output"]["summary"]
    assert app.model.received == []
    app.query(
        "update cupper_job set updated_at = updated_at - 90000 where repository_id = :id", id=project.id
    )
    app.handle(pull.event("reopened"))
    assert conclusions(pull)[-1] == "success"


def test_the_bots_own_pushes_and_comments_come_to_rest(app, fixable):
    app.model.critic = about("+= value", comment(4, "readability", "/fix this again."))
    app.handle(fixable.event(), fixable.say("/cupper help"), fixable.say("/fix"))
    own = [
        event.name
        for event, _ in app.github.courier.attempts
        if event.payload.get("repository", {}).get("id") == fixable.project.id
    ]
    assert own.count("pull_request") == 2 and own.count("issue_comment") == 4
    assert (len(fixable.pushed), len(fixable.answers), len(fixable.reviews), app.unfinished) == (1, 2, 1, [])
