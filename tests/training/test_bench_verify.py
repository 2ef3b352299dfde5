import json

import pytest

from tests.support.command import cupper
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_TOTAL, FIXED, TOTAL_TEST


def task(number, buggy):
    test = "def check(f):\n    assert f(3) == 6\n\ncheck(double)\n"
    row = {
        "task_id": f"Python/{number}",
        "prompt": "def double(x):\n",
        "canonical_solution": "    return 2 * x\n",
    }
    return json.dumps(row | {"buggy_solution": buggy, "test": test}) + "\n"


@pytest.mark.slow
def test_it_counts_labels_lists_each_exception_and_resumes(tmp_path):
    (tmp_path / "python.jsonl").write_text(task(0, "    return x\n") + task(1, "    return x + 3\n"))
    arguments = [
        "bench",
        "verify",
        "--data",
        tmp_path,
        "--language",
        "python",
        "--reruns",
        1,
        "--results",
        tmp_path / "r",
    ]
    run = cupper(*arguments)
    assert run.out.splitlines()[0].split() == ["python", "proven", "1/2", "rejected", "1/2"]
    assert "Python/1: expected rejected, got tested" in run.out
    again = cupper(*arguments)
    assert (again.out, again.err) == (run.out, "")


def test_a_bad_row_is_named(tmp_path):
    (tmp_path / "python.jsonl").write_text(task(0, "") + "{}\n")
    cupper("bench", "verify", "--data", tmp_path, "--language", "python").assert_one_line(2, "line 2")


def test_it_finds_a_projects_bug_fix_and_judges_it_both_ways(repo):
    repo.commit({"calc.py": DOUBLE + FAULTY_TOTAL, "test_calc.py": DOUBLE_TEST})
    repo.write({"calc.py": FIXED, "test_calc.py": DOUBLE_TEST + TOTAL_TEST})
    repo.git("commit", "--all", "--message", "Fix the sign in total")
    commit = repo.git("rev-parse", "HEAD")
    repo.commit({"README": "later\n"})
    before = repo.snapshot()
    trials = cupper("bench", "verify", "--project", repo.root, "--reruns", 1, "--format", "json").json[
        "trials"
    ]
    assert [(t["case"], t["label"]) for t in trials] == [
        (f"repo@{commit[:10]}", label) for label in ("proven", "rejected")
    ]
    assert repo.snapshot() == before
