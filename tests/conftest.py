import gc
import os
import venv
from contextlib import nullcontext
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import recordings
from tests.support.model_server import ModelServer
from tests.support.once import first_alone, once, run_folder
from tests.support.repositories import Repo, make_faulty_branch

if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's threads spin while other workers hold the cores

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


run_folder()  # before the workers start, so that they share it
recordings.install()
LIVE_TESTS = Path(__file__).parent / "review" / "verify"


def pytest_configure(config):
    config.addinivalue_line("markers", "live: runs every sandbox job, and reuses no recorded result")
    config.addinivalue_line("markers", "quick_cases(*words): cases whose ids hold none of these are slow")


def pytest_itemcollected(item):
    marker = item.get_closest_marker("quick_cases")
    if marker and not any(words in item.callspec.id for words in marker.args):
        item.add_marker("slow")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """On a fresh clone one worker compiles the libraries, where each would compile them all in step."""
    with first_alone("collection") if "PYTEST_XDIST_WORKER" in os.environ else nullcontext():
        return (yield)


def pytest_collection_finish():
    gc.freeze()  # or each collection walks all of torch


@pytest.fixture(scope="session")
def bare_python():
    """An environment with nothing in it, so that no plugin of this machine's takes part."""

    def make(folder):
        venv.create(folder, symlinks=True)
        [site] = folder.glob("lib/*/site-packages")
        (site / "quick.pth").write_text("import gc; gc.disable()\n")  # a third of each run of pytest

    return once("python", make)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Not a fixture, as it must hold for a module's fixtures too."""
    with pytest.MonkeyPatch.context() as patch:
        if item.path.is_relative_to(LIVE_TESTS) or item.get_closest_marker("live"):
            patch.setenv(recordings.LIVE, "1")
        return (yield)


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


@pytest.fixture
def strong(model):
    return model.be_strong()


def pytest_collection_modifyitems(items):
    """The longest go first, so that no core idles at the end, and one worker loads the trainers for all."""
    items.sort(key=lambda item: item.path.name not in ("test_train.py", "test_retrain.py"))
