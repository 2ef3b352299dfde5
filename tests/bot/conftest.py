import pytest

from tests.support.deployment import deployed
from tests.support.github import FakeGitHub


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as server:
        yield server


@pytest.fixture(scope="module")
def database():
    """A module that must hold on both overrides this with `on_both_databases`."""
    return "sqlite"


@pytest.fixture(scope="module")
def running_app(database, tmp_path_factory, bare_python):
    with deployed(tmp_path_factory.mktemp("app"), database, VIRTUAL_ENV=str(bare_python)) as deployment:
        yield deployment


@pytest.fixture
def app(running_app):
    """One App serves a module's tests, each in a repository of its own."""
    running_app.model.reset()
    running_app.github.intercept = lambda request: None
    running_app.github.received.clear()
    logged = running_app.log.count('"exception":')
    yield running_app
    running_app.wait()
    running_app.model.raise_faults()
    running_app.github.raise_faults()
    assert running_app.log.count('"exception":') == logged, running_app.log
