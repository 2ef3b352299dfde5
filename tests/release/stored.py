"""Puts a release's fixtures back where that release had them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg

from tests.release.interface import fields_of
from tests.support.github.state import Pull

FIXTURES = Path(__file__).with_name("0.1.0")


def stored(name):
    text = (FIXTURES / name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith(".jsonl") else json.loads(text)


def restore_sqlite(name, home):
    home.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(home / "cupper.db")) as database:
        database.executescript((FIXTURES / name).read_text())


def restore_postgresql(url):
    with psycopg.connect(url) as database:
        database.execute((FIXTURES / "postgresql.sql").read_bytes())


def restore_project(github, name):
    """The repository with all its refs, and everything that was posted on its pull requests."""
    project, saved = github.project(f"acme/{name}"), stored(f"{name}.github.json")
    project.bare.git("fetch", str(FIXTURES / f"{name}.bundle"), "+refs/*:refs/*")
    project.id, project.permissions, project.checks = saved["id"], saved["permissions"], saved["checks"]
    for number, fields in enumerate(saved["pulls"], 1):
        pull = project.pulls[number] = Pull(project, number, project, fields["branch"])
        vars(pull).update(fields)
        pull.votes = {
            int(comment): {(each["user"]["login"], each["content"]): each for each in votes}
            for comment, votes in fields["votes"].items()
        }
    return project


def as_then(now, then):
    """`now` without the fields that were added since, so that it equals `then` if nothing else changed."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def assert_whole(now, then):
    assert then and as_then(now, then) == then


def assert_has_fields(now, fields):
    assert fields and set(fields) - fields_of(now) == set()
