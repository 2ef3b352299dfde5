"""Makes the fixtures of a release by running that release.

    CHECKOUT/.venv/bin/python -B tests/release/make.py CHECKOUT tests/release/VERSION

The product, the fake GitHub and the scripted model are all the checkout's own.
"""

import json
import multiprocessing
import os
import re
import socket
import sqlite3
import subprocess
import sys
import tempfile
import venv
from contextlib import closing
from pathlib import Path

CHECKOUT, OUT = (Path(each).resolve() for each in sys.argv[1:])
sys.path.insert(0, str(CHECKOUT))

from interface import documented_in  # noqa: E402
from scenario import ADDED, CLONES, FIRST, POLICY, RETRAIN, SECOND, TRAINING_FORMATS, opinion, rates, script  # noqa: E402

from tests.support.command import wait_until  # noqa: E402
from tests.support.deployment import deployed  # noqa: E402
from tests.support.github import MAINTAINER, FakeGitHub  # noqa: E402
from tests.support.model_server import ModelServer  # noqa: E402
from tests.support.postgresql import PG_CTL  # noqa: E402
from tests.support.repositories import (  # noqa: E402
    DOUBLE,
    DOUBLE_TEST,
    FAULTY_TOTAL,
    TOTAL_TEST,
    Repo,
)
from tests.support.tuning import adapter_for_a_scripted_server  # noqa: E402

COLLEAGUE = "second-maintaining-account"
PULL_FIELDS = ("branch", "head", "updated_at", "stale_base", "reviews", "comments", "timeline")


def cupper(*arguments, cwd="/", stdin="", **variables):
    command = [CHECKOUT / ".venv/bin/cupper", *arguments]
    done = subprocess.run(
        command, cwd=cwd, input=stdin, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def save(name, content):
    """Without anything that names this machine."""
    text = content if isinstance(content, str) else json.dumps(content, indent=1) + "\n"
    text = text.replace(tempfile.gettempdir(), "/srv").replace(str(CHECKOUT), "/opt/cupper")
    text = re.sub(rf"{re.escape(socket.gethostname()[:16])}(-[0-9a-f]{{8}})\b", r"worker\1", text)
    (OUT / name).write_text(text)


def sqlite_dump(path):
    with closing(sqlite3.connect(path)) as database:
        return "\n".join(database.iterdump()) + "\n"


def postgresql_dump(url):
    program = Path(PG_CTL).resolve().with_name("pg_dump")
    dump = subprocess.check_output([program, "--inserts", "--no-owner", "--no-privileges", url], text=True)
    return "".join(f"{line}\n" for line in dump.split("\n") if line and not line.startswith(("--", "\\")))


def shown_by(**variables):
    """What the release itself reads from a database."""
    commands = {"findings": ("feedback", "list"), "models": ("models", "list"), "retrain": RETRAIN}
    return {key: json.loads(cupper(*each, "--format", "json", **variables)) for key, each in commands.items()}


def run_the_app(database):
    """Two reviewed pull requests with votes, a promoted adapter, and a push that no worker has taken."""
    (folder := Path(tempfile.gettempdir(), database)).mkdir()
    with deployed(folder, database, 1, CUPPER_POLL_SECONDS="1") as app:
        script(app.model)
        repo, project = Repo.create(folder / "repo"), app.github.project()
        project.permissions[COLLEAGUE] = "write"
        repo.commit({".cupper.toml": POLICY})
        for names in (FIRST, SECOND):
            repo.git("switch", "--create", names[0], "main")
            repo.commit({"rates.py": rates(*names)})
            pull = project.open(repo, names[0])
            app.handle(pull.event())
            for liked, disliked in zip(pull.findings[:3], pull.findings[3:], strict=True):
                pull.react(liked, "+1", MAINTAINER)
                pull.react(disliked, "-1", COLLEAGUE)
        app.handle(pull.reply_to(disliked, "/dismiss Everyone knows this rate.", COLLEAGUE))
        app.query("update cupper_watch set due_at = 1")  # in place of the hours that would pass
        wait_until(lambda: len(app.query("select 1 from cupper_finding where outcome != 'open'")) == 12)
        for name in list(app.processes):
            app.kill(name)
        variables = app.variables | app.github.variables | {"CUPPER_HOME": str(folder / "server")}
        adapter = adapter_for_a_scripted_server(folder / "adapter")
        cupper("models", "promote", adapter, "--repo", project.name, **variables)
        cupper("feedback", "forget", "--person", "departed-account", **variables)

        # Each function changes on another line, so the critic repeats what is posted.
        repo.commit({"rates.py": rates(*SECOND, ADDED).replace("round(", "abs(")})
        command = [CHECKOUT / ".venv/bin/cupper", "serve", "--no-worker", "--port", str(app.port)]
        app.processes["server"] = subprocess.Popen(
            command, env=os.environ | variables, stderr=subprocess.DEVNULL
        )
        wait_until(app.is_healthy)
        app.send(pull.push(repo))
        app.kill("server")
        assert [job.state for job in app.unfinished] == ["queued"]

        save(f"{database}.json", shown_by(**variables))
        if app.postgresql:
            save("postgresql.sql", postgresql_dump(app.postgresql.url))
            return
        save("sqlite.sql", sqlite_dump(folder / "server/cupper.db"))
        for name in ("log", *TRAINING_FORMATS):
            save(f"{name}.jsonl", cupper("feedback", "export", "--private", "--format", name, **variables))
        cupper("models", "push", "--repo", project.name, **variables)
        save_project("widgets", project)


def post_a_proven_fix():
    folder = Path(tempfile.gettempdir(), "posted")
    with FakeGitHub(folder / "github") as github, ModelServer() as model:
        script(model)
        repo = Repo.create(folder / "repo").branch(
            {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST, ".cupper.toml": POLICY},
            {"calc.py": DOUBLE + FAULTY_TOTAL, "test_calc.py": DOUBLE_TEST + TOTAL_TEST},
        )
        pull, trace = github.project("acme/totals").open(repo), folder / "trace.json"
        options = ("--endpoint", model.url, "--format", "json", "--trace", trace)
        save("review.json", cupper("review", "--pr", pull.url, "--post", *options, **github.variables))
        save("trace.json", trace.read_text())
        save_project("totals", pull.project)


def review_on_a_laptop():
    """Each clone's working tree draws one opinion, whose edit is rejected."""
    folder = Path(tempfile.gettempdir(), "laptop")
    variables = {"CUPPER_HOME": str(folder / "home")}
    with ModelServer() as model:
        script(model)
        for name, origin in CLONES.items():
            repo = Repo.create(folder / name)
            test = f"import rates\n\n\ndef test_rate():\n    assert rates.{name}(100) == 7\n"
            repo.commit({".cupper.toml": POLICY, "test_rates.py": test, "rates.py": ""})
            repo.git("remote", "add", "origin", origin)
            repo.write({"rates.py": rates(name)})
            model.editor = f"Lines 2-2\n```python\n    {name}_due = 0.07 * amount\n```"
            answer = f"r Not in {name}.\n"
            cupper("fix", "--interactive", "--endpoint", model.url, cwd=repo.root, stdin=answer, **variables)
        adapter = adapter_for_a_scripted_server(folder / "adapter")
        cupper("models", "promote", adapter, "--endpoint", model.url, cwd=repo.root, **variables)
    shown = shown_by(**variables)
    assert {(e["text"], e["outcome"]) for e in shown["findings"]} == {
        (opinion(name), "dismissed") for name in CLONES
    }
    save("local.json", shown)
    save("local.sql", sqlite_dump(folder / "home/cupper.db"))


def save_project(name, project):
    pulls = [
        {field: getattr(pull, field) for field in PULL_FIELDS}
        | {"votes": {comment: list(votes.values()) for comment, votes in pull.votes.items()}}
        for pull in project.pulls.values()
    ]
    about = {"id": project.id, "permissions": project.permissions, "checks": project.checks}
    save(f"{name}.github.json", json.dumps(about | {"pulls": pulls}) + "\n")
    project.bare.git("bundle", "create", str(OUT / f"{name}.bundle"), "--all")


def main():
    OUT.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = folder
        Path(folder).chmod(0o755)  # PostgreSQL may run as another user
        venv.create(f"{folder}/python", symlinks=True)
        for name in [each for each in os.environ if each.startswith(("CUPPER_", "GITHUB_", "GH_"))]:
            del os.environ[name]
        os.environ.update(
            VIRTUAL_ENV=f"{folder}/python",
            CUPPER_HOME=f"{folder}/home",
            CUPPER_NO_CACHE="1",
            HF_HUB_OFFLINE="1",
            PYTHONDONTWRITEBYTECODE="1",
            GIT_CONFIG_GLOBAL=os.devnull,
            GIT_AUTHOR_DATE="2026-01-01T00:00:00Z",
            GIT_COMMITTER_DATE="2026-01-01T00:00:00Z",
        )
        save("cupper.toml", POLICY)
        save("interface.json", documented_in(CHECKOUT))
        # Each in a process of its own, so that the fake gives both databases the same ids.
        steps = [
            (run_the_app, "sqlite"),
            (run_the_app, "postgresql"),
            (post_a_proven_fix,),
            (review_on_a_laptop,),
        ]
        for step, *arguments in steps:
            process = multiprocessing.get_context("fork").Process(target=step, args=arguments)
            process.start()
            process.join()
            assert process.exitcode == 0, step.__name__


if __name__ == "__main__":
    main()
