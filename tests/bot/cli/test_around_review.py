"""The ways into a review beside `cupper review` itself: history, a hook, reviewdog and the shell."""

import shlex
import subprocess
from pathlib import Path

import yaml

from tests.support.command import cupper, cupper_in_process, review
from tests.support.forking import CUPPER
from tests.support.pulls import FIXING_EDIT, OPINION
from tests.support.repositories import DOUBLE, FIXED


def test_preview_takes_a_merge_as_one_change_and_touches_nothing(repo, model):
    repo.branch({"README": "text\n"}, {"calc.py": DOUBLE}).commit({"poetry.lock": "locked\n"})
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "--message", "Add double", "topic")
    repo.commit({"README": None}, "Remove the README")
    before, model.critic = repo.snapshot(), OPINION
    plan = cupper("preview", "--plan", cwd=repo.root)
    assert "2 changes: 1 of 3 files would be reviewed" in plan.out and not model.received
    run = review(repo, model, command="preview")
    found = [(each["title"], len(each["findings"])) for each in run.json]
    assert found == [("Remove the README", 0), ("Add double", 1)] and repo.snapshot() == before
    cupper("preview", "--head", "main~2", cwd=repo.root).assert_one_line(2, "no commit before it")


def test_the_hook_reviews_what_is_being_committed(repo):
    [hook] = yaml.safe_load((Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text())
    command = [CUPPER, *shlex.split(hook["entry"])[1:], *hook["args"], "--plan"]
    repo.write({".git/hooks/pre-commit": f"#!/bin/sh\n{shlex.join(command)} >.git/said\n"})
    (repo.root / ".git/hooks/pre-commit").chmod(0o755)
    repo.commit({"calc.py": DOUBLE, "other.py": DOUBLE})
    assert b"other.py" in repo.read(".git/said")
    repo.write({"calc.py": FIXED})
    repo.git("commit", "--all", "--message", "With nothing staged before")
    assert b"calc.py" in repo.read(".git/said") and b"other.py" not in repo.read(".git/said")


def test_rdjson_holds_the_tested_fix_and_never_looks_clean_after_a_failure(faulty, model):
    model.editor = FIXING_EDIT
    [found] = review(faulty, model, "--format", "rdjson").json["diagnostics"]
    [suggestion], lines = found["suggestions"], faulty.read("calc.py").decode().split("\n")
    lines[suggestion["range"]["start"]["line"] - 1 : suggestion["range"]["end"]["line"]] = [
        suggestion["text"]
    ]
    assert "\n".join(lines) == FIXED and found["location"] == {
        "path": "calc.py",
        "range": suggestion["range"],
    }
    model.intercept = lambda request: (500, {})
    failed = review(faulty, model, "--format", "rdjson")
    assert failed.code == 3 and "has not been reviewed" in failed.json["diagnostics"][0]["message"]


def test_bash_completes_commands_and_options():
    script = cupper_in_process("completion", "bash").out
    ask = 'COMP_WORDS=(cupper models ro); COMP_CWORD=2; _shtab_cupper; echo "${COMPREPLY[@]}"'
    assert subprocess.check_output(["bash", "-c", f"{script}\n{ask}"], text=True).split() == ["rollback"]
