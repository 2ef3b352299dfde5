"""`cupper retrain`, with real training."""

import json
import signal
import subprocess
from random import Random
from unittest import mock

import pytest

from bot.open_log import open_log
from bot.registry.registry import Registry
from bot.retraining.gathering import gather, scopes_in
from bot.settings import read_settings
from tests.support.command import cupper_in_process as cupper
from tests.support.forking import CUPPER
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_TOTAL, FIXED, QUICK, TOTAL_TEST
from tests.support.scenarios import Scenario
from tests.support.tiny_model import cut_model
from tests.support.tuning import as_lines, vote_rows
from tests.training.test_bench_escaped import History

_SETTINGS = ["regression_bugs=2", "samples=1", "learning_rate=3e-3", "batch=4", "selector_epochs=5"]
RETRAIN = ["retrain", *(word for each in _SETTINGS for word in ("--set", each))]


def add(rows):
    assert cupper("feedback", "import", "-", stdin=as_lines(rows)).code == 0


def states():
    return [(each["state"], each["is_marked"]) for each in cupper("models", "list", "--format", "json").json]


@pytest.mark.model
def test_the_loop_from_votes_through_kills_to_a_review_and_forgetting(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CUPPER_MODEL", cut_model(tmp_path / "model"))
    monkeypatch.setattr(
        "review.prompts.unit.critic.MAX_TOKENS", 24
    )  # a model cut short never ends a sentence
    monkeypatch.setattr("review.prompts.unit.editor.MAX_TOKENS", 24)
    add(vote_rows(60, lambda number: number % 2))
    dry = cupper(*RETRAIN, "--dry-run")
    assert "selector: 42 rows" in dry.out and "tokens" in dry.out and states() == []

    with subprocess.Popen([CUPPER, *RETRAIN], stderr=subprocess.PIPE) as killed:
        assert any(b"step 15/" in line for line in killed.stderr)
        killed.send_signal(signal.SIGKILL)
    assert states() == [("training", False)]
    with mock.patch.object(Registry, "promote", side_effect=KeyboardInterrupt):
        again = cupper(*RETRAIN)
    assert "step 1/" not in again.err and states() == [("passed", False)], again.out + again.err
    done = cupper(*RETRAIN)
    assert "promoted" in done.out and "Training" not in done.err and states() == [("live", False)]
    assert "too little data" in cupper(*RETRAIN).out
    [model] = cupper("models", "list", "--format", "json").json
    assert 0 < model["calibration"]["threshold"] < 1 and model["data"]["examples"] == 42

    repo.commit({".cupper.toml": "[probes]\nrounds = 0\n"})
    repo.git("remote", "add", "origin", "git@example.invalid:Acme/widgets.git")
    repo.write({"calc.py": DOUBLE})
    cupper("review", "--repo", repo.root, "--trace", trace := tmp_path / "trace.json")
    assert json.loads(trace.read_text())["adapters"]["selector"].endswith(model["adapters"]["selector"])

    assert model["id"] in cupper("feedback", "forget", "--person", "two").err
    afresh = cupper(
        *RETRAIN,
        "--dry-run",
        "--set",
        "min_held_out=4",
        "--set",
        "held_out_share=0.7",
        "--set",
        "min_examples=8",
    )
    assert states() == [("live", True)] and ", 0 replayed" in afresh.out, afresh.out

    random = Random(1)
    add(vote_rows(60, lambda number: random.random() < 0.3, "acme/shuffled"))
    declined = cupper(*RETRAIN, "--repo", "acme/shuffled")
    assert declined.code == 0 and "declined" in declined.out and states()[0] == ("declined", False)


def test_too_little_data_needs_no_model_and_changes_nothing():
    assert (empty := cupper("retrain")).code == 0 and "14 more examples" in empty.out
    add(vote_rows(11, lambda number: number % 2, people=["one"]))
    few = cupper("retrain")
    assert few.code == 0 and "selector has 5 good and 6 bad examples, and needs 3 more" in few.out
    add(vote_rows(14, lambda number: number % 2, people=["one"]))
    assert "selector: 6 rows" in cupper("retrain", "--dry-run", "--model", "any").out and states() == []
    cupper("retrain", "--set", "colour=1").assert_one_line(2, "colour", "max_share")


def test_an_owners_repositories_can_pool_their_data():
    add([*vote_rows(10, lambda n: n % 2, "acme/one"), *vote_rows(10, lambda n: n % 2, "acme/two", 10)])
    dry = ("retrain", "--dry-run", "--model", "any-360M", "--format", "json")
    assert [each["result"] for each in cupper(*dry).json] == ["too-little"] * 2
    [pooled] = cupper(*dry, CUPPER_POOLED_OWNERS="Acme").json
    assert (pooled["scope"], pooled["result"]) == ("acme", "planned")


@pytest.mark.slow
def test_mining_keeps_what_the_tests_vouch_for_and_the_log_takes_it(repo, github):
    repo.commit({"calc.py": DOUBLE + FAULTY_TOTAL, "test_calc.py": DOUBLE_TEST, ".cupper.toml": QUICK})
    fixed = repo.commit({"calc.py": FIXED, "test_calc.py": DOUBLE_TEST + TOTAL_TEST}, "Fix the total")
    repo.commit({"calc.py": FIXED.replace("2 * x", "x * 2"), "test_more.py": DOUBLE_TEST}, "Fix nothing")
    before = repo.snapshot()
    run = cupper("data", "mine", "--repo", repo.root, "--mutants", "1", "--escaped", "0")
    rows = [json.loads(line) for line in run.out.splitlines()]
    assert {row["origin"] for row in rows} == {f"commit {fixed[:10]}", "mutant"} and repo.snapshot() == before
    assert "a fix that no test proves: 1" in run.err and "threads were not read" in run.err
    edit, wrong = [row for row in rows if row["role"] == "editor"][:2]
    assert "result += value" in edit["completion"][0]["content"]
    assert (edit["label"], wrong["label"]) == (True, False)
    assert "test_calc.py::test_total" in edit["prompt"][-1]["content"]
    # A review asks for comments where no test fails, so that alone must not tell a bug from sound code.
    unaided = [row for row in rows if "A test fails" not in row["prompt"][-1]["content"]]
    said = {(row["completion"][0]["content"][:6], row.get("label")) for row in unaided}
    assert said >= {("Yes", None), ("No", None), ("No pro", True), ("No pro", False), ("total(", True)}
    add(rows)
    assert "editor has 4 good and 4 bad examples" in cupper("retrain").out


@pytest.mark.slow
def test_a_mutant_meets_only_the_tests_that_call_it_and_gives_a_difference_each_way(repo):
    code = "def shifted(x: int):\n    return x + 1\n\n\ndef unused(x):\n    return x - 1\n"
    tests = """\
from calc import *
state = []
def test_first(): state.append(1)
def test_needs_first(): assert state and shifted(1)
def test_shifted(): assert shifted(3) == 4
"""
    repo.commit({"calc.py": code, "test_calc.py": tests, ".cupper.toml": QUICK})

    run = cupper("data", "mine", "--repo", repo.root, "--escaped", "0", "--pulls", "0")

    rows = [json.loads(line) for line in run.out.splitlines()]
    prompts = [row["prompt"][-1]["content"] for row in rows]
    assert run.err.count("A mutant of") == 3 and "a function that no test calls: 1" in run.err
    assert any("test_shifted" in each for each in prompts) and not any("needs_first" in e for e in prompts)
    verdicts = [
        ("2|     return x + 1" in prompt, row["completion"][0]["content"])
        for prompt, row in zip(prompts, rows, strict=True)
        if "before this change" in prompt
    ]
    assert verdicts == [(False, "Yes"), (True, "No")] * 3


@pytest.mark.slow
def test_a_shipped_bug_and_its_control_go_to_the_gate_and_not_into_training(repo):
    history = History(repo)
    history.commit({".cupper.toml": QUICK})
    lasting = "def sign(x):\n    if x < 0:\n        return -1\n    if x:\n        return 1\n    return 0\n"
    history.change("signs", lasting, "sign(-2) == -1")
    right, wrong = (f"def last(s):\n    return s[{index}]\n" for index in ("-1:", "-1"))
    history.change("ends", right, "last('ab') == 'b'")
    history.change("ends", wrong, "last('ab') == 'b'", message="Simplify")
    history.change("ends", right, "last('ab') == 'b'", "last('') == ''", message="Fix empty strings")
    run = cupper("data", "mine", "--repo", repo.root, "--mutants", "0", "--pulls", "0")
    assert cupper("feedback", "import", "-", stdin=run.out.encode()).code == 0
    found = gather(log := open_log(read_settings()), *scopes_in(log))
    assert {each.name: each.fault for each in found.escaped} == {"last": (2,), "sign": ()}
    assert found.labeled_replies == [] and found.left_out["about an escaped bug or its control"] > 0


def test_mining_reads_reviewers_comments_that_led_to_a_change(repo, github):
    repo.commit({"README": "text\n"})
    scenario = Scenario(project := github.project(), repo, "totals").open()
    scenario.remark(4, "This should add.\n```suggestion\n        result += value\n```").apply().merge()
    repo.git("remote", "add", "origin", project.clone_url)
    run = cupper("data", "mine", "--repo", repo.root, "--mutants", "0", **github.variables)
    said = {row["role"]: row["completion"][0]["content"] for row in map(json.loads, run.out.splitlines())}
    assert said["critic"].endswith("This should add.") and "+= value" in said["editor"], run.err
