"""Secrets and exclusions through whole commands."""

import pytest

from bot.github.access import TokenAccess
from bot.github.pull import pull_of
from bot.settings import read_settings
from tests.support.command import cupper
from tests.support.dummy_secrets import token
from tests.support.github import NAME
from tests.support.model_server import edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_TOTAL, FIXED, QUICK, TOTAL_TEST
from tests.support.scenarios import Scenario

pytestmark = pytest.mark.slow
SECRET = token(20, 30) + "73"


def test_a_fix_beside_a_secret_is_withheld_from_the_report_and_applied_exactly(repo, model):
    def with_secret(code):
        return code.replace("    result = 0\n", f'    password = "{SECRET}"\n    result = 0\n')

    repo.branch(
        {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST, ".cupper.toml": QUICK},
        {"calc.py": with_secret(DOUBLE + FAULTY_TOTAL), "test_calc.py": DOUBLE_TEST + TOTAL_TEST},
    )
    model.editor = edit(5, "        result += value")
    run = cupper("fix", "--repo", repo.root, "--endpoint", model.url, "--format", "json")
    finding, secret = run.json["findings"]
    assert secret["tool_run"]["kind"] == "secret"
    assert (finding["evidence"], finding["fix"], finding["fix_withheld"]) == ("proven", None, True)
    assert repo.read("calc.py").decode() == with_secret(FIXED)
    assert SECRET not in run.out + run.err + str(model.received)


def test_whatever_is_sent_to_github_is_redacted(repo, github, monkeypatch):
    opened = github.project().open(repo.branch({"README": "text\n"}, {"calc.py": DOUBLE}))
    for name, value in github.variables.items():
        monkeypatch.setenv(name, value)
    pull = pull_of(TokenAccess(read_settings()), NAME, 1).load()
    review = {"commit_id": pull.head, "event": "COMMENT", "body": f"api_key={SECRET}", "comments": []}
    pull.call("post the review", "POST", "pulls/1/reviews", review)
    assert [each["body"] for each in opened.reviews] == ["api_key=[redacted]"]


def test_mining_takes_nothing_from_an_excluded_file(repo):
    policy = "[review]\nexclude = ['calc.py']\n" + QUICK
    repo.commit({"calc.py": DOUBLE + FAULTY_TOTAL, "test_calc.py": DOUBLE_TEST, ".cupper.toml": policy})
    repo.commit({"calc.py": FIXED, "test_calc.py": DOUBLE_TEST + TOTAL_TEST}, "Fix the total")
    run = cupper("data", "mine", "--repo", repo.root, "--mutants", "1")
    assert not run.out and "a fix to an excluded file: 1" in run.err


def test_a_past_thread_on_an_excluded_file_gives_no_training_row(repo, github):
    repo.commit({".cupper.toml": "[review]\nexclude = ['*.py']\n"})
    scenario = Scenario(project := github.project(), repo, "totals").open()
    scenario.remark(4, "This should add.\n```suggestion\n        result += value\n```").apply().merge()
    repo.git("remote", "add", "origin", project.clone_url)
    run = cupper("data", "mine", "--repo", repo.root, "--mutants", "0", **github.variables)
    assert not run.out and "there is nothing to write" in run.err and "threads were" not in run.err
