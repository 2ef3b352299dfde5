"""Cupper as a team gets it: installed outside the checkout, and used as the docs say."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.support.command import needs, wait_until
from tests.support.deployment import DATABASES, deployed
from tests.support.pulls import FIXING_EDIT, OPINION, untested_branch
from tests.support.repositories import (
    DOUBLE,
    DOUBLE_TEST,
    FAULTY_TOTAL,
    FIXED,
    QUICK,
    TOTAL_TEST,
    Repo,
    make_faulty_branch,
)

pytestmark = [pytest.mark.slow, pytest.mark.registry]
CHECKOUT = Path(__file__).parents[1]
MIGRATIONS = "bot/store/migrations/versions"


def run(*command, cwd="/", **variables):
    done = subprocess.run(command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def uv(*arguments):
    return run(find_uv_bin(), "--system-certs", *arguments)


def install(folder, requirement):
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    return install(tmp_path_factory.mktemp("git"), f"cupper @ git+{CHECKOUT.as_uri()}")


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    uv("build", "--out-dir", built := tmp_path_factory.mktemp("built"), CHECKOUT)
    [wheel] = built.glob("*.whl")
    return install(tmp_path_factory.mktemp("wheel"), f"cupper[postgres] @ {wheel.as_uri()}")


@pytest.fixture
def namesake(repo):
    """A faulty branch of a project whose packages are named as Cupper's are."""
    packages = {f"{name}/__init__.py": "OWN = True\n" for name in ("bot", "review", "training")}
    tests = DOUBLE_TEST.replace("import calc", "import bot, training\nfrom review import calc")
    tests += "\n\ndef test_own():\n    assert bot.OWN and training.OWN\n"
    return repo.branch(
        {**packages, "review/calc.py": DOUBLE, "test_calc.py": tests, ".cupper.toml": QUICK},
        {"review/calc.py": DOUBLE + FAULTY_TOTAL, "test_calc.py": tests + TOTAL_TEST},
    )


@pytest.mark.parametrize("extras", ["local", "train,postgres", "qlora", "vllm,postgres"])
def test_each_extra_has_versions_that_fit_together(extras):
    assert "torch==" in uv("pip", "compile", CHECKOUT / "pyproject.toml", "--extra", extras)


def test_with_no_extra_it_has_no_torch_and_fixes_a_branch_through_an_endpoint(from_git, namesake, model):
    assert not list(from_git.parent.glob("lib/*/site-packages/torch*"))
    model.editor = FIXING_EDIT
    result = run(from_git / "cupper", "fix", "--endpoint", model.url, "--format", "json", cwd=namesake.root)
    [finding] = json.loads(result)["findings"]
    assert (finding["evidence"], finding["tests"]["passed"]) == ("proven", 3)
    assert namesake.read("review/calc.py") == FIXED.encode()


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [(["review", "--model", "some/model"], "local"), (["train", "smoke/sft"], "train"), (["vllm"], "vllm")],
)
def test_a_command_that_needs_an_extra_names_it(from_git, faulty, arguments, extra):
    done = subprocess.run([from_git / "cupper", *arguments], cwd=faulty.root, capture_output=True, text=True)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and extra in done.stderr, done.stderr


def test_pre_commit_stops_a_commit_with_a_proven_fix_and_lets_the_fixed_one_through(
    faulty, model, tmp_path, monkeypatch
):
    model.editor = FIXING_EDIT
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "hooks"))
    hook = {"id": "cupper", "args": ["--fail-on", "proven", "--endpoint", model.url]}
    source = {"repo": str(CHECKOUT), "rev": run("git", "rev-parse", "HEAD", cwd=CHECKOUT).strip()}
    faulty.git("reset", "main")
    faulty.write({".pre-commit-config.yaml": json.dumps({"repos": [source | {"hooks": [hook]}]})})
    faulty.git("add", ".pre-commit-config.yaml")
    run(install(tmp_path / "tool", "pre-commit") / "pre-commit", "install", cwd=faulty.root)
    with pytest.raises(AssertionError, match=r"(?s)calc.py:8 +proven.*result \+= value"):
        faulty.git("commit", "--all", "--message", "Add total")
    faulty.write({"calc.py": FIXED})
    faulty.git("commit", "--all", "--message", "Add total")
    assert faulty.git_bytes("show", "HEAD:calc.py") == FIXED.encode()


@needs("sqlite3", "pg_dump")
@pytest.mark.parametrize("database", DATABASES)
def test_the_app_goes_from_review_to_fix_and_on_from_a_backup(
    from_wheel, namesake, database, tmp_path, bare_python
):
    variables = {"VIRTUAL_ENV": str(bare_python), "CUPPER_DASHBOARD_PASSWORD": "a-long-enough-password"}
    with deployed(tmp_path, database, 1, from_wheel / "cupper", **variables) as app:

        def cupper(*arguments):
            own = {"CUPPER_HOME": str(tmp_path / "server"), "CUPPER_NO_LOG": ""}
            return run(from_wheel / "cupper", *arguments, **app.variables | own)

        app.model.editor = FIXING_EDIT
        pull = app.new_project().open(namesake)
        app.handle(opened := pull.event())
        app.handle(pull.say("/fix"))
        assert pull.read("review/calc.py") == FIXED.encode()
        assert 'type="password"' in app.get("/dashboard/login").text
        [logged] = json.loads(cupper("feedback", "list", "--format", "json"))
        assert logged["evidence"] == "proven"
        assert "too little data" in cupper("retrain")

        lose_everything_but_a_backup(app, tmp_path / "copy")
        wait_until(lambda: "applied" in cupper("feedback", "list"))  # outcomes are read at the start
        assert [each["id"] for each in json.loads(cupper("feedback", "list", "--format", "json"))] == [
            logged["id"]
        ]
        writes = len(app.github.writes)
        app.handle(opened)
        assert len(app.github.writes) == writes
        app.model.critic = OPINION
        later = app.new_project().open(untested_branch(Repo.create(tmp_path / "other")))
        app.handle(later.event())
        assert len(later.findings) == 1


@pytest.fixture(scope="module")
def before_the_last_migration(tmp_path_factory):
    added = run("git", "log", "-1", "--format=%P", "--diff-filter=A", MIGRATIONS, cwd=CHECKOUT).strip()
    return install(tmp_path_factory.mktemp("older"), f"cupper[postgres] @ git+{CHECKOUT.as_uri()}@{added}")


@pytest.mark.parametrize("database", DATABASES)
def test_an_upgrade_keeps_the_log_and_finishes_the_review_that_was_under_way(
    before_the_last_migration, from_wheel, repo, database, tmp_path, bare_python
):
    faulty = make_faulty_branch(repo, quick="[tests]\nreruns = 1\n")  # only settings that both versions know
    older, newer = before_the_last_migration / "cupper", from_wheel / "cupper"
    with deployed(tmp_path, database, 1, older, VIRTUAL_ENV=str(bare_python)) as app:
        own = app.variables | {"CUPPER_HOME": str(tmp_path / "server"), "CUPPER_NO_LOG": ""}
        app.model.editor = FIXING_EDIT
        reviewed = app.new_project().open(faulty)
        app.handle(reviewed.event())
        [before] = json.loads(run(older, "feedback", "list", "--format", "json", **own))
        version, names = app.query("select * from cupper_version"), list(app.processes)

        interrupted = app.new_project().open(faulty)
        app.send(interrupted.event())
        for name in names:
            app.kill(name)
        assert app.unfinished and not interrupted.findings
        app.program = newer
        app.start(*names)
        app.handle(reviewed.say("/fix"))

        assert app.query("select * from cupper_version") != version
        assert len(interrupted.findings) == len(reviewed.findings) == 1
        assert reviewed.read("calc.py") == FIXED.encode()
        logged = json.loads(run(newer, "feedback", "list", "--format", "json", **own))
        [after] = [each for each in logged if each["id"] == before["id"]]
        unread = {"posted": ""}  # reading the pull request at the start brings GitHub's exact text
        assert after["particulars"] | unread == before["particulars"] | unread
        with pytest.raises(AssertionError, match="written by a newer Cupper"):
            run(older, "feedback", "list", **own)


def lose_everything_but_a_backup(app, copy):
    names, file = list(app.processes), app.folder / "server" / "cupper.db"
    if app.postgresql:
        run("pg_dump", "--format", "custom", "--file", copy, app.postgresql.url)
    else:
        run("sqlite3", file, f".backup {copy}")
    for name in names:
        app.kill(name)
        run("rm", "-r", app.folder / name)
    if app.postgresql:
        elsewhere = app.postgresql.url.removesuffix("postgres") + "template1"
        run("psql", elsewhere, "-c", "drop database postgres with (force)", "-c", "create database postgres")
        run("pg_restore", "--dbname", app.postgresql.url, copy)
    else:
        file.parent.mkdir()
        copy.rename(file)
    app.start(*names)
