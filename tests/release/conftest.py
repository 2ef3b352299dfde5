import itertools

import pytest

from tests.support.github import FakeGitHub, rest, state


@pytest.fixture(autouse=True)
def own_log(own_environment, monkeypatch, tmp_path):
    monkeypatch.delenv("CUPPER_NO_LOG")
    monkeypatch.setenv("CUPPER_HOME", str(tmp_path / "home"))


@pytest.fixture
def github(tmp_path, monkeypatch):
    later_ids = itertools.count(1_000_000).__next__  # the stored posts have the first ones
    for module in (rest, state):
        monkeypatch.setattr(module, "new_id", later_ids)
    with FakeGitHub(tmp_path / "github") as server:
        yield server
