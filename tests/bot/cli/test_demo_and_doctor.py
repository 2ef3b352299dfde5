import shutil

import pytest

from review.verify.suite import Suite
from review.verify.whole_suite import MAX_UNTIMED_SECONDS
from tests.support.command import cupper, cupper_in_process, review, verify
from tests.support.model_server import edit
from tests.support.repositories import FIXED


@pytest.fixture
def no_bubblewrap(tmp_path):
    """A PATH with git alone."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    return {"PATH": str(tmp_path / "bin")}


@pytest.fixture
def able(model):
    model.editor = edit(5, 'if line.lstrip().startswith("#"):')
    return model


def test_the_demo_is_an_ordinary_review_of_a_repository_that_it_can_leave(able, tmp_path):
    run = cupper("demo", "--endpoint", able.url, "--keep", tmp_path / "demo")
    assert run.code == 0 and "settings.py:5  reproduced" in run.out and "IndexError" in run.out
    assert '+        if line.lstrip().startswith("#"):' in run.out
    assert "settings.py:1-10 read_settings" in cupper("review", "--plan", cwd=tmp_path / "demo").out
    cupper("demo", "--keep", tmp_path / "demo").assert_one_line(2, "not an empty folder")


@pytest.mark.slow
def test_the_demo_fails_where_the_model_finds_no_fix(model):
    model.editor = edit(5, 'if line.startswith("#"):')
    run = cupper("demo", "--endpoint", model.url)
    assert run.code == 3 and "without a tested fix" in run.err


@pytest.mark.parametrize("answer", [b"", b"n\n"])
def test_without_a_sandbox_the_demo_asks_and_takes_no_for_an_answer(able, no_bubblewrap, answer):
    run = cupper("demo", "--endpoint", able.url, stdin=answer, **no_bubblewrap)
    assert (run.code, able.received) == (3, [])
    assert "bubblewrap is not installed" in run.err and "[y/N]" in run.err


@pytest.mark.slow
def test_a_demo_that_is_let_run_without_a_sandbox_says_so_on_its_finding(able, no_bubblewrap):
    run = cupper("demo", "--endpoint", able.url, stdin=b"y\n", **no_bubblewrap)
    assert run.code == 0 and "run without a sandbox" in run.out


def test_without_a_sandbox_nothing_runs_and_nothing_is_labelled(faulty, model, no_bubblewrap, tmp_path):
    command = ["--test-command", f": > {tmp_path}/ran"]
    verdict = verify(faulty, {"calc.py": FIXED}, *command, **no_bubblewrap)
    assert (verdict.code, verdict.json["evidence"]) == (1, "unverified")
    run = review(faulty, model, *command, **no_bubblewrap)
    assert (run.code, run.json["status"]) == (3, "partial") and "apt-get install bubblewrap" in run.err
    assert not (tmp_path / "ran").exists()


RESULTS = ("ok", "note", "FAIL")


def results(run):
    return {line.split()[1]: line.split()[0] for line in run.out.splitlines() if line[:4].strip() in RESULTS}


def test_doctor_passes_a_working_set_up(faulty, model):
    model.preferences = {}
    faulty.write({"test_more.py": "".join(f"def test_{n}(): pass\n" for n in range(4))})
    run = cupper("doctor", "--endpoint", model.url, cwd=faulty.root)
    assert (run.code, results(run)) == (
        0,
        dict.fromkeys(["git", "sandbox", "model", "device", "tests", "samples", "echo"], "ok")
        | dict.fromkeys(["scores", "format", "probes"], "note"),
    )
    assert "5 passed, 1 failed" in run.out and "test_calc.py::" in run.out
    assert "costs 4 more samples" in run.out


def test_doctor_covers_each_suite_and_tries_the_lines_that_it_suggests(repo, model):
    repo.commit(
        {
            "api/requirements.txt": "",
            "api/.env.example": "SHOP_NAME=corner\n",
            "api/test_shop.py": "import os\nNAME = os.environ['SHOP_NAME']\ndef test_name(): assert NAME\n",
            "jobs/requirements.txt": "",
            "jobs/test_jobs.py": "def test_bad(): 1 / 0\n"
            + "".join(f"def test_{n}(): 1\n" for n in range(4)),
        }
    )
    run = cupper("doctor", "--endpoint", model.url, "--budget", "600", cwd=repo.root)
    assert run.code == 1 and run.out.count("FAIL tests") == 2
    assert '[[tests.suites]]\npaths = ["/api/"]\nenv = { SHOP_NAME = "corner" }\n' in run.out
    assert "(tried, `python -m pytest`: 1 passed, 0 failed)" in run.out
    assert "a fifth or more" in run.out and "test_jobs.py::test_bad" in run.out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--test-command", "python -c 'import calc' || true"], "cannot fail"),
        (["--budget", ".01"], "raise --b"),
    ],
)
def test_doctor_approves_no_suite_that_cannot_fail_or_did_not_run(faulty, model, options, words):
    run = cupper("doctor", "--endpoint", model.url, *options, cwd=faulty.root)
    assert (run.code, results(run)["tests"]) == (1, "FAIL") and words in run.out


def test_doctor_tells_a_test_that_needs_the_network_from_one_that_is_wrong(faulty, model):
    faulty.write({"test_mail.py": "def test_look_up(): raise OSError(101, 'Network is unreachable')\n"})
    out = " ".join(cupper("doctor", "--endpoint", model.url, cwd=faulty.root).out.split())
    assert "test_look_up: not judged, as the sandbox has no network" in out and out.count("not judged") == 1


def test_doctor_gives_a_slow_suite_the_time_that_a_review_would(faulty, model, monkeypatch):
    limits = []
    run = Suite.run
    monkeypatch.setattr(Suite, "run", lambda suite: limits.append(suite.timeout) or run(suite))
    cupper_in_process("doctor", "--endpoint", model.url, "--repo", faulty.root)
    assert limits == [MAX_UNTIMED_SECONDS]


@pytest.mark.slow
def test_doctor_says_how_far_a_suite_got_and_where_its_timeout_is_set(repo, model):
    slow = "import time\ndef test_quick(): pass\ndef test_slow(): time.sleep(600)\n"
    repo.commit(
        {
            "api/requirements.txt": "",
            "api/test_api.py": slow,
            "jobs/requirements.txt": "",
            "jobs/test_jobs.py": "def test_one(): pass\n",
        }
    )
    run = cupper("doctor", "--endpoint", model.url, "--test-timeout", "10", cwd=repo.root)
    assert run.code == 1 and "by then 1 had passed and 0 failed" in run.out
    assert "\n[tests]\ntimeout = 40\n\n" in run.out and "[[tests.suites]]" not in run.out


def test_doctor_says_how_to_fix_each_fault(faulty, model, no_bubblewrap):
    run = cupper(
        "doctor", "--endpoint", model.url, "--model", "other", "--test-command", "absent", cwd=faulty.root
    )
    assert (run.code, results(run)["model"], results(run)["tests"]) == (1, "FAIL", "FAIL")
    assert "correct --endpoint and --model" in run.out and "set tests.command" in run.out
    run = cupper("doctor", "--endpoint", model.url, cwd=faulty.root, PATH="/nonexistent")
    assert "apt-get install git" in run.out and "apt-get install bubblewrap" in run.out


def test_doctor_names_the_device_and_an_unknown_local_model(tmp_path):
    run = cupper_in_process("doctor", "--model", "no/such/model", "--repo", tmp_path)
    assert (results(run)["model"], results(run)["tests"]) == ("FAIL", "note")
    assert "GiB" in run.out
