import os
import signal
import socket
import subprocess
import uuid

import pytest

from tests.support.command import cupper, processes_mentioning, review, wait_until
from tests.support.forking import CUPPER


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("review --base nowhere", "unknown ref 'nowhere'"),
        ("review --head=--output=x", "unknown ref '--output=x'"),
        ("review --repo missing", "missing is not a directory"),
        ("review --head HEAD --staged", "not allowed with"),
        ("review --post", "--post needs --pr"),
        ("review --budget nan", "seconds above 0"),
        ("review --format yaml", "invalid choice"),
        ("review --pr 12", "--pr takes a URL"),
        ("review --endpoint localhost:1", "must be a URL"),
        ("review --model no/such/model", "unknown model 'no/such/model'"),
        ("verify missing.patch", "cannot read the patch missing.patch"),
        ("verify calc.py", "not a unified diff"),
        ("reveiw", "invalid choice"),
    ],
)
def test_bad_usage_gets_one_line_and_exit_2(faulty, arguments, words):
    before = faulty.snapshot()
    cupper(*arguments.split(), cwd=faulty.root).assert_one_line(2, words)
    assert faulty.snapshot() == before


def test_not_a_repository(tmp_path):
    cupper("review", cwd=tmp_path).assert_one_line(2, f"{tmp_path} is not a git repository")


def test_no_common_ancestor(faulty):
    faulty.git("checkout", "--orphan", "unrelated")
    faulty.commit({"other.py": "x = 1\n"})
    cupper("review", cwd=faulty.root).assert_one_line(2, "main and HEAD have no common ancestor")


@pytest.mark.parametrize("branches", ["--single-branch", "--no-single-branch"])
def test_a_shallow_clone_is_told_how_to_deepen_and_that_works(faulty, tmp_path, branches):
    faulty.git("clone", "--depth=1", branches, f"file://{faulty.root}", str(tmp_path / "shallow"))
    arguments = ["review", "--plan", "--base", "origin/main", "--repo", tmp_path / "shallow"]
    run = cupper(*arguments)
    run.assert_one_line(2, "shallow clone")
    subprocess.run(run.err.split("`")[1], shell=True, cwd=tmp_path / "shallow", check=True)
    assert "calc.py" in cupper(*arguments).out


def test_a_misspelt_setting(faulty):
    faulty.write({".cupper.toml": "[tests]\ntimout = 5\n"})
    cupper("review", cwd=faulty.root).assert_one_line(2, ".cupper.toml", "did you mean `tests.timeout`")


def test_a_model_that_the_endpoint_lacks(faulty, model):
    review(faulty, model, "--model", "other").assert_one_line(2, "does not serve 'other'")


def test_an_unreachable_endpoint_is_a_failed_review(faulty):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        run = cupper("review", "--format", "json", cwd=faulty.root, CUPPER_ENDPOINT=url)
    assert (run.code, run.json["status"], run.json["files"][0]["reviewed"]) == (3, "failed", False)
    assert len(run.err.splitlines()) == 1 and f"cannot reach the model server at {url}" in run.err


@pytest.mark.parametrize(
    ("sandbox", "number"), [("bwrap", signal.SIGINT), ("none", signal.SIGINT), ("bwrap", signal.SIGTERM)]
)
def test_an_interruption_leaves_no_process_and_no_file(faulty, model, tmp_path, sandbox, number):
    mark, scratch = f"600.{uuid.uuid4().int % 10**12}", tmp_path / "scratch"
    scratch.mkdir()
    faulty.write({".cupper.toml": f"[tests]\ncommand = '(setsid sleep {mark} &); sleep {mark}'"})
    before = faulty.snapshot()
    with subprocess.Popen(
        [CUPPER, "review", "--endpoint", model.url, "--sandbox", sandbox],
        cwd=faulty.root,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as process:
        wait_until(lambda: sum(each.name() == "sleep" for each in processes_mentioning(mark)) == 2)
        process.send_signal(number)
        errors = process.communicate()[1]
    assert (process.returncode, errors.splitlines()[-1]) == (130, "cupper: interrupted")
    assert (processes_mentioning(mark), list(scratch.iterdir()), faulty.snapshot()) == ([], [], before)
