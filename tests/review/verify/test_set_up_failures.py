"""A set-up that fails is tried in another way, or names its cause and the line that fixes it."""

import os
import shutil
import subprocess
import sys
import time
import tomllib
import zipfile
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

import pytest

from review.change.git import open_repository
from review.policy import ChecksPolicy, SuitePolicy
from review.sandbox.mirrors import Mirrors
from review.sandbox.protocol import JobResult
from review.toolchains.ci.job import CiJob
from review.toolchains.interpreters import fetch_interpreter, installed_interpreters
from review.toolchains.project import Project, SetupError, Tree
from review.toolchains.python_choice import declared_interpreter
from review.toolchains.python_failures import adjusted_for
from review.toolchains.recipe import SuiteRecipe
from review.verify.preparation.advice import advice_for_set_up, advice_for_tests
from review.verify.preparation.set_up import WriteMeter
from tests.support.command import review
from tests.support.repositories import Repo
from tests.support.verifying import verifying

FILES = {
    ".env.example": "SECRET_KEY='a \"b\"'\nDB_HOST=db\n",
    "requirements-pdf.txt": "reportlab\n",
    "shop.py": "",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("advice") / "repo")
    repo.commit(FILES)
    with open_repository(repo.root) as repository:
        yield Project(Tree.at(repository, "HEAD"), "", None, SuitePolicy(), Mirrors())


@pytest.mark.parametrize(
    ("message", "settings"),
    [
        ("x = os.environ['SECRET_KEY']\nKeyError: 'SECRET_KEY'", {"env": {"SECRET_KEY": 'a "b"'}}),
        ("ImproperlyConfigured: Set the MAIL_HOST environment variable", {"env": {"MAIL_HOST": "127.0.0.1"}}),
        ("E 1 validation error for Settings\nE   debug\nE     Field required", {"env": {"DEBUG": "0"}}),
        ('server at "localhost", port 5432 failed: Connection refused', {"services": ["postgresql"]}),
        ("Error 111 connecting to localhost:6379. Connection refused.", {"services": ["redis"]}),
        ('(2002, "Can\'t connect to local server through socket mysqld.sock")', {"services": ["mysql"]}),
        ('connection failed: FATAL: role "shop" does not exist', {"env": {"POSTGRES_USER": "shop"}}),
        ('could not translate host name "db" to address', {"env": {"DB_HOST": "127.0.0.1"}}),
        ("No module named 'reportlab'", {"setup": ["pip install -r requirements-pdf.txt"]}),
        ("No module named 'distutils'", {"python": "3.11"}),
        ("No module named 'shop'", None),
        ("totals['VAT']\nKeyError: 'VAT'", None),
    ],
)
def test_a_failure_is_answered_with_lines_that_can_be_pasted(project, message, settings):
    advice = advice_for_tests(project, [message])
    assert (advice and tomllib.loads("\n".join(advice.lines))) == settings
    assert not (advice and advice.is_guess) and SuitePolicy.model_validate(settings or {})


def test_a_package_that_the_project_does_not_list_is_only_a_guess(project):
    assert advice_for_tests(project, ["No module named 'anything'"]).is_guess


def test_an_installation_that_runs_out_of_time_names_the_setting(project):
    result = JobResult(137, "", 1200, stopped="timed out")
    assert "`setup_timeout = 2400`" in str(advice_for_set_up(project, "install", result, ChecksPolicy()))


@pytest.fixture
def pythons(monkeypatch, tmp_path):
    """Programs that describe themselves as 3.11, the default, and as 3.9, 3.12 and 3.13."""
    for name, minor in {"python3": 11, "python3.9": 9, "python3.12": 12, "python3.13": 13}.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho \'["{name}", "/", [3, {minor}, 0], []]\'\n')
        (tmp_path / name).chmod(0o755)
    monkeypatch.setattr("review.toolchains.python_choice.search_path", lambda project: str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("VIRTUAL_ENV")


def chosen(project, **changes):
    return declared_interpreter(SuiteRecipe(), replace(project, **changes)).version[1]


def test_the_policy_wins_over_ci_and_ci_over_the_default(project, pythons):
    def tested_with(*versions):
        return CiJob("ci.yml", versions={"python": versions})

    assert chosen(project, ci=tested_with("3.9", "3.11")) == 11
    assert chosen(project, ci=tested_with("pypy3.11", "3.9", "3.12")) == 12
    assert chosen(project, ci=tested_with("3.77")) == 13
    assert chosen(project, ci=tested_with("3.12"), settings=SuitePolicy(python="3.9")) == 9
    with pytest.raises(SetupError, match=r"names Python 3\.77.*CUPPER_FETCH_PYTHON=1"):
        chosen(project, settings=SuitePolicy(python="3.77"))


def test_a_version_is_fetched_only_if_none_is_installed(project, pythons, tmp_path, monkeypatch):
    (tmp_path / "empty.json").write_text("{}")
    monkeypatch.setenv("UV_PYTHON_DOWNLOADS_JSON_URL", str(tmp_path / "empty.json"))
    fetch = partial(fetch_interpreter, tmp_path / "fetched")
    assert chosen(project, fetch_python=fetch, settings=SuitePolicy(python="3.12")) == 12
    with pytest.raises(SetupError, match=r"uv could not fetch Python ==3\.77\.\*.*No download found"):
        chosen(project, fetch_python=fetch, settings=SuitePolicy(python="3.77"))


@pytest.mark.slow
def test_a_review_names_the_line_that_the_tests_need(repo, model):
    test = "import os\nos.environ['MAIL_HOST']\n"
    repo.commit({"shop.py": "", "test_shop.py": test})
    repo.git("switch", "-c", "change")
    repo.commit({"shop.py": "A = 1\n"})
    assert 'set `env = { MAIL_HOST = "127.0.0.1" }` under [tests]' in str(review(repo, model).json)


@pytest.mark.parametrize(
    ("output", "minor", "left_out"),
    [
        ("the current Python version (3.11.0) does not\n  satisfy Python>=3.12,<3.13 and", 12, []),
        ("old-1.dist-info/METADATA:Requires-Python: >= 3.6, !=3.7.*, <3.10", 9, []),
        ("old-1.dist-info/METADATA:Requires-Python: <3.4", 11, []),
        ("Failed to build `old==1`\nIt has a wheel for Python 3.9", 9, []),
        (
            "Failed to build `pg==1`\npg_config executable not found\nIt has a wheel for Python 3.9",
            11,
            ["pg"],
        ),
    ],
)
def test_an_installation_is_tried_again_as_its_failure_suggests(project, pythons, output, minor, left_out):
    adjusted = adjusted_for(project, JobResult(1, output, 0))
    assert (chosen(adjusted), [name for name, _ in adjusted.unbuildable]) == (minor, left_out)


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.parametrize("need", ["minimum", "maximum", "wheel"])
def test_the_interpreter_is_one_that_a_dependency_accepts(repo, tmp_path, monkeypatch, need):
    own = sys.version_info.minor
    minor = own + 1 if need == "minimum" else own - 1
    if not any(each.version[1] == minor for each in installed_interpreters(os.environ["PATH"])):
        pytest.skip(f"needs Python 3.{minor}")
    bound = {"minimum": f">=3.{minor}", "maximum": f"<3.{own}", "wheel": ">=3"}[need]
    tag = f"cp3{minor}-none-any" if need == "wheel" else "py3-none-any"
    (links := tmp_path / "links").mkdir()
    with zipfile.ZipFile(links / f"cupper_dummy-1-{tag}.whl", "w") as wheel:
        metadata = f"Metadata-Version: 2.1\nName: cupper-dummy\nVersion: 1\nRequires-Python: {bound}\n"
        files = {"METADATA": metadata, "WHEEL": f"Wheel-Version: 1.0\nTag: {tag}\n", "RECORD": ""}
        for name, text in files.items():
            wheel.writestr(f"cupper_dummy-1.dist-info/{name}", text)
    if need == "wheel":
        (source := tmp_path / "cupper_dummy-1").mkdir()
        (source / "pyproject.toml").write_text('[build-system]\nrequires = []\nbuild-backend = "absent"')
        shutil.make_archive(links / source.name, "gztar", tmp_path, source.name)
    monkeypatch.setenv("PIP_FIND_LINKS", str(links))
    repo.commit({"requirements.txt": "cupper-dummy==1\n", "test_it.py": "def test_it(): pass\n"})
    with verifying(repo) as bench:
        result = bench.verifier.baselines_for("test_it.py")[0].suite.shell("python -V", {})
    used = int(result.output.split(".")[1])
    assert used >= minor if need == "minimum" else used == minor


def test_what_a_step_has_written_is_counted_only_now_and_then(tmp_path):
    assert WriteMeter().read([tmp_path]) == ""
    meter = WriteMeter()
    time.sleep(0.02)  # a file's times come from a coarser clock
    for number in range(500):
        (tmp_path / str(number)).write_bytes(b"x" * 8192)
    assert meter.read([tmp_path]) == "3 MiB written"
    assert meter.read([tmp_path]) == ""


@pytest.mark.parametrize("runner", [["test_it.py"], ["-m", "pytest", "--tb=short", "test_it.py"]])
@pytest.mark.parametrize(
    ("minor", "source", "suggested"),
    [
        (9, "class Options:\n    names: len[str]\n", "3.12"),
        (12, "def broken(:\n", "3.11"),
        (9, "def start():\n    raise ValueError('the project called it wrongly')\n", None),
    ],
)
def test_a_dependency_that_breaks_on_import_calls_for_another_python(
    project, pythons, tmp_path, runner, minor, source, suggested
):
    (site := tmp_path / f"python3.{minor}-environment/python3.{minor}/site-packages").mkdir(parents=True)
    (site / "dependency.py").write_text(source)
    (tmp_path / "test_it.py").write_text("import dependency\ndependency.start()\n")
    variables = {"PYTHONPATH": str(site), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    run = subprocess.run(
        [sys.executable, *runner], cwd=tmp_path, env=variables, capture_output=True, text=True
    )
    dated = replace(project, cutoff=datetime(2025, 7, 1, tzinfo=UTC))
    advice = advice_for_tests(dated, [run.stdout + run.stderr])
    assert (advice and advice.settings["python"]) == suggested
    assert not advice_for_tests(replace(dated, settings=SuitePolicy(python="3.9")), [run.stdout + run.stderr])
