import os
import venv

import pytest
from hypothesis import HealthCheck, settings

from tests.support.model_server import ModelServer
from tests.support.repositories import Repo, make_faulty_branch

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    """An environment with nothing in it, so that no plugin of this machine's takes part."""
    folder = tmp_path_factory.mktemp("python")
    venv.create(folder, symlinks=True)
    return folder


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, bare_python, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(("CUPPER_", "GITHUB_", "GH_", "GIT_CONFIG")) or name in (
            "FORCE_COLOR",
            "NO_COLOR",
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("VIRTUAL_ENV", str(bare_python))
    monkeypatch.setenv("CUPPER_HOME", str(tmp_path_factory.getbasetemp() / "home"))
    monkeypatch.setenv("CUPPER_NO_CACHE", "1")  # tests change what a scripted model says
    monkeypatch.setenv("CUPPER_NO_LOG", "1")  # it costs a second, and the tests of feedback turn it on
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "repo")


@pytest.fixture
def faulty(repo):
    return make_faulty_branch(repo)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
