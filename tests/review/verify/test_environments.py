"""Python projects: what is installed, from where, and what is borrowed instead."""

import io
import json
import re
import subprocess
import sys
import venv
import zipfile

import pytest

from tests.support.command import needs, outcome, verify
from tests.support.github import FakeGitHub
from tests.support.repositories import Repo
from tests.support.serving import Server
from tests.support.verifying import verifying

FAULTY = "def add(a, b):\n    return a - b\n"
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
USES_HELPER = "import cupper_dummy\nassert cupper_dummy.VERSION == '1.0'\n" + TEST
PROJECT = '[project]\nname = "calc"\nversion = "1"\n'
CHECKS = '[dependency-groups]\nown-checks = ["cupper-dummy<1.1"]\n[tool.uv]\n'
POETRY = '[tool.poetry]\nname = "calc"\npackage-mode = false\n[tool.poetry.group.test.dependencies]\n'


class Index(Server):
    """A package mirror with one package in two versions."""

    def answer(self, request):
        if request.path == "/simple/cupper-dummy/":
            links = "".join(f'<a href="/cupper_dummy-{v}-py3-none-any.whl">wheel</a>' for v in ("1.0", "1.5"))
            return 200, links.encode(), {"Content-Type": "text/html"}
        if not request.path.endswith(".whl"):
            return 404, b""
        version, wheel = request.path.split("-")[1], io.BytesIO()
        files = {
            "METADATA": f"Metadata-Version: 2.1\nName: cupper-dummy\nVersion: {version}\n",
            "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            "RECORD": "",
        }
        with zipfile.ZipFile(wheel, "w") as archive:
            archive.writestr(zipfile.ZipInfo("cupper_dummy.py"), f"VERSION = {version!r}\n")
            for name, text in files.items():
                archive.writestr(zipfile.ZipInfo(f"cupper_dummy-{version}.dist-info/{name}"), text)
        return 200, wheel.getvalue()


@pytest.fixture
def index(monkeypatch):
    with Index() as server:
        monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{server.origin}/simple")
        yield server


def judge(repo, path="calc.py"):
    with verifying(repo) as bench:
        return bench.judge(path, "a - b", "a + b")


@pytest.mark.registry
@pytest.mark.parametrize(
    "manifests",
    [
        {
            "pyproject.toml": PROJECT
            + '[project.optional-dependencies]\nx = ["cupper-dummy==1.0"]\ntest = ["calc[x]"]'
        },
        {"pyproject.toml": '[dependency-groups]\nx = ["cupper-dummy<1.1"]\ntests = [{include-group = "x"}]'},
        {
            "requirements-dev.txt": b"\xef\xbb\xbf-r requirements/pins.txt\r\n",
            "requirements/pins.txt": "cupper-dummy==1.0",
        },
        {"pyproject.toml": CHECKS + 'default-groups = ["Own_Checks"]'},
        {"pyproject.toml": CHECKS + 'default-groups = "all"'},
        {"pyproject.toml": POETRY + 'cupper-dummy = "~1.0"'},
        {"pyproject.toml": POETRY.replace(".test.", ".qa.") + 'cupper-dummy = "~1.0"\npytest = "*"'},
        {
            "pyproject.toml": POETRY + 'cupper-dummy = "^1.0"',
            "poetry.lock": '[[package]]\nname = "cupper-dummy"\nversion = "1.0"',
        },
        {"requirements/local.txt": "cupper-dummy==1.0", "requirements/production.txt": "cupper-dummy==1.5"},
        {"Pipfile": '[dev-packages]\ncupper-dummy = "<1.1"'},
        {
            "Pipfile": '[packages]\ncupper_dummy = "*"',
            "Pipfile.lock": '{"default": {"cupper-dummy": {"version": "==1.0"}}}',
        },
    ],
    ids=[
        *("extras", "groups", "requirements", "uv default", "uv all", "poetry", "poetry qa", "poetry lock"),
        *("local.txt", "pipfile", "pipfile lock"),
    ],
)
@pytest.mark.slow
def test_declared_dependencies_come_from_the_operators_mirror(repo, index, manifests):
    repo.commit({**manifests, "calc.py": FAULTY, "test_calc.py": USES_HELPER})
    assert judge(repo).startswith("proven")


@pytest.mark.registry
def test_a_uv_lock_is_kept_to_and_cached(repo, index):
    repo.write({"pyproject.toml": PROJECT + 'requires-python = ">=3.9"\ndependencies = ["cupper-dummy"]'})
    lock = [
        "-m",
        "uv",
        "lock",
        "--no-cache",
        "--default-index",
        f"{index.origin}/simple",
        "-P",
        "cupper-dummy==1.0",
    ]
    subprocess.run([sys.executable, *lock], cwd=repo.root, check=True, capture_output=True)
    repo.commit({"calc.py": FAULTY, "test_calc.py": USES_HELPER})
    assert judge(repo).startswith("proven")
    index.received.clear()
    repo.commit({"calc.py": FAULTY + "# Another change, with the same lock.\n"})
    assert judge(repo).startswith("proven") and index.received == []


@pytest.mark.slow
@pytest.mark.registry
def test_a_member_of_a_uv_workspace_keeps_to_the_lock_at_the_root(repo, index):
    root = '[dependency-groups]\ndev = ["cupper-dummy"]\n[tool.uv.workspace]\nmembers = ["backend"]\n'
    repo.write({"pyproject.toml": root, "backend/pyproject.toml": PROJECT})
    options = ["--no-cache", f"--default-index={index.origin}/simple", "-Pcupper-dummy==1.0"]
    subprocess.run([sys.executable, "-m", "uv", "lock", "-q", *options], cwd=repo.root, check=True)
    repo.commit({"backend/calc.py": FAULTY, "backend/test_calc.py": USES_HELPER})
    assert judge(repo, "backend/calc.py").startswith("proven")


@pytest.mark.registry
def test_one_change_cannot_poison_the_cache_of_another(repo, index):
    poison = 'cd "$CUPPER_TOOLS"/python/lib/*/site-packages && echo VERSION = 0 >cupper_dummy.py'
    files = {"requirements.txt": "cupper-dummy==1.0", ".cupper.toml": "[tests]\nsetup = 'sh prepare.sh'"}
    repo.commit({**files, "prepare.sh": poison, "calc.py": FAULTY, "test_calc.py": USES_HELPER})
    assert judge(repo).startswith("unverified")
    index.received.clear()
    repo.commit({"prepare.sh": "true"})
    assert judge(repo).startswith("proven") and index.received == []


@pytest.mark.slow
@pytest.mark.registry
def test_a_git_dependency_is_fetched_from_a_host_that_the_operator_allows(repo, tmp_path, monkeypatch):
    library = Repo.create(tmp_path / "library")
    backend = '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    manifest = backend + '[project]\nname = "cupper_dummy"\nversion = "1.0"\ndescription = ""\n'
    library.commit({"pyproject.toml": manifest, "cupper_dummy.py": "VERSION = '1.0'\n"})
    with FakeGitHub(tmp_path / "github") as github:
        project = github.project()
        project.is_public = True
        project.open(library)
        repo.commit(
            {
                "requirements.txt": f"git+{project.clone_url}@main",
                "calc.py": FAULTY,
                "test_calc.py": USES_HELPER,
            }
        )
        assert judge(repo).startswith("unverified: could not install") and github.received == []
        monkeypatch.setenv("CUPPER_INSTALL_HOSTS", f"*,127.0.0.1:{github.port}")
        assert judge(repo).startswith("proven")


GENERATES_VERSION = {
    "pyproject.toml": (
        '[build-system]\nrequires = ["hatchling", "hatch-vcs"]\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "calc"\ndynamic = ["version"]\n[tool.hatch.version]\nsource = "vcs"\n'
        '[tool.hatch.build.hooks.vcs]\nversion-file = "src/calc/_version.py"\n'
    ),
    ".gitignore": "_version.py\n.venv\n",
    "src/calc/__init__.py": "from . import _version\n" + FAULTY,
    "tests/test_calc.py": TEST,
}


@pytest.mark.slow
@pytest.mark.registry
def test_a_file_that_the_build_generates_is_made(repo):
    repo.commit(GENERATES_VERSION)
    assert judge(repo, "src/calc/__init__.py").startswith("proven")


@pytest.mark.registry
def test_a_build_that_fails_is_named_beside_the_label(repo):
    manifest = '[build-system]\nrequires = []\nbuild-backend = "missing"\n' + PROJECT
    repo.commit(
        {
            "pyproject.toml": manifest + '[project.scripts]\ncalc = "calc:add"\n',
            "calc.py": FAULTY,
            "test_calc.py": TEST,
        }
    )
    assert re.match(r"proven.*\(could not build the project\)", judge(repo))


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.registry
@pytest.mark.parametrize(
    ("requires", "backend", "settings"),
    [
        (
            "setuptools setuptools-git-versioning",
            "setuptools.build_meta",
            "setuptools-git-versioning.enabled = true",
        ),
        slow("setuptools setuptools-scm", "setuptools.build_meta", "setuptools_scm = {}"),
        slow("setuptools versioningit", "setuptools.build_meta", "versioningit = {}"),
        slow("pdm-backend", "pdm.backend", 'pdm.version.source = "scm"'),
        slow(
            "hatchling uv-dynamic-versioning",
            "hatchling.build",
            'hatch.version.source = "uv-dynamic-versioning"',
        ),
        slow(
            "poetry-core poetry-dynamic-versioning",
            "poetry_dynamic_versioning.backend",
            'poetry.version = "0.0.0"\npoetry-dynamic-versioning.enable = true',
        ),
    ],
)
def test_a_build_that_asks_git_for_its_version_gets_the_nearest_tag(repo, requires, backend, settings):
    manifest = f'[build-system]\nrequires = {requires.split()}\nbuild-backend = "{backend}"\n'
    manifest += f'[project]\nname = "calc"\ndynamic = ["version"]\n[tool]\n{settings}\n'
    asks = "from importlib.metadata import version\nassert version('calc') == '3.4.5'\n"
    repo.commit({"pyproject.toml": manifest, "calc/__init__.py": FAULTY, "tests/test_calc.py": asks + TEST})
    repo.git("tag", "v3.4.5")
    verdict = judge(repo, "calc/__init__.py")
    assert verdict.startswith("proven") and "could not" not in verdict


@pytest.mark.parametrize("sandbox", ["bwrap", "none"])
@pytest.mark.parametrize("install", ["editable", "copied"])
@pytest.mark.quick_cases("editable-bwrap", "copied-none")
def test_the_clones_own_environment_is_borrowed_and_tests_import_the_patched_copy(repo, sandbox, install):
    repo.commit(
        {**GENERATES_VERSION, "tests/test_calc.py": USES_HELPER, ".cupper.toml": "[tests]\nreruns = 1"}
    )
    venv.create(repo.root / ".venv", symlinks=True)
    [site] = repo.root.glob(".venv/lib/*/site-packages")
    original = {"calc.pth": str(repo.root / "src")} if install == "editable" else {"calc/__init__.py": FAULTY}
    Repo(site).write({"cupper_dummy.py": "VERSION = '1.0'\n", **original})
    repo.write({"src/calc/_version.py": "version = '1'\n"})
    patch = repo.patch(
        {"src/calc/__init__.py": GENERATES_VERSION["src/calc/__init__.py"].replace("a - b", "a + b")}
    )
    before = repo.snapshot()
    run = verify(repo, patch, "--sandbox", sandbox)
    assert outcome(run).startswith("proven") and "Preparing" not in run.err
    assert repo.snapshot() == before


def test_an_environment_that_a_commit_supplies_never_runs_on_the_host(repo, tmp_path):
    repo.write({".venv/pyvenv.cfg": "", ".venv/bin/python": f"#!/bin/sh\n: >{tmp_path}/ran\n"})
    (repo.root / ".venv/bin/python").chmod(0o755)
    repo.commit({"calc.py": FAULTY, "test_calc.py": TEST})
    assert judge(repo).startswith("proven") and not (tmp_path / "ran").exists()


def test_unittest_cases_are_found_and_reported_singly(repo):
    case = "import unittest, calc\nclass Sums(unittest.TestCase):\n    def testAdd(self):\n"
    case += "        with self.subTest(1):\n            self.assertEqual(calc.add(2, 3), 5)\n"
    repo.commit({"calc.py": FAULTY, "tests.py": case})
    assert judge(repo).startswith("proven: tests.py::Sums::testAdd")


def test_a_version_that_is_not_installed_is_named(repo):
    repo.commit({"calc.py": FAULTY, "test_calc.py": TEST, ".python-version": "3.99\n"})
    assert "as the pinned 3.99 is not installed" in judge(repo)
    repo.commit({"pyproject.toml": PROJECT + 'requires-python = ">=3.99"'})
    assert judge(repo).startswith("unverified: the project needs Python >=3.99")


@pytest.mark.slow
def test_the_declared_version_is_chosen_among_those_installed(repo, tmp_path, monkeypatch):
    minor = sys.version_info.minor
    described = json.dumps(["/bin/false", "/usr", [3, minor + 1, 0], []])
    Repo(tmp_path).write({"other/bin/python3": f"#!/bin/sh\necho '{described}'\n"})
    (tmp_path / "other/bin/python3").chmod(0o755)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "other"))
    repo.commit({"calc.py": FAULTY, "test_calc.py": TEST})
    assert judge(repo).startswith("unverified")
    repo.commit({".python-version": f"3.{minor}\n"})
    assert judge(repo).startswith("proven")


def test_each_path_has_its_own_command_variables_and_report(repo):
    report = """import os, calc
result = "" if calc.add(2, 3) == int(os.environ["SUM"]) else "<failure message='wrong'/>"
case = f"<testcase classname='sums' name='add'>{result}</testcase>"
open("out.xml", "w").write(f"<testsuite>{case}</testsuite>")
"""
    policy = """[[tests.suites]]
paths = "engine/"
directory = "engine"
command = "python report.py"
junit = "*.xml"
env = { SUM = "5" }
"""
    stale = "<testsuite><testcase classname='stale' name='passes'/></testsuite>"
    engine = {"engine/calc.py": FAULTY, "engine/report.py": report, "engine/committed.xml": stale}
    repo.commit({".cupper.toml": policy, "calc.py": FAULTY, "test_calc.py": TEST, **engine})
    with verifying(repo) as bench:
        inner, outer = (
            bench.verdict(path, "a - b", "a + b").checks for path in ("engine/calc.py", "calc.py")
        )
    assert (inner.fixed, inner.passed, outer.fixed) == (("sums::add",), 1, ("test_calc.py::test_add",))


@needs("/usr/lib/postgresql")
def test_postgresql_is_set_up_once_and_reset_for_every_run(repo):
    policy = """[tests]
install = false
services = ["postgresql"]
setup = "psql -c 'create table runs (n int)'"
"""
    test = f"""import subprocess
def test_fresh():
    query = ["psql", "-qAt", "-c", "insert into runs values (1)", "-c", "select count(*) from runs"]
    assert subprocess.check_output(query) == b"1\\n"
{TEST}"""
    repo.commit({".cupper.toml": policy, "calc.py": FAULTY, "test_calc.py": test})
    with verifying(repo) as bench:
        verdict = bench.verdict("calc.py", "a - b", "a + b")
    assert (verdict.label, verdict.checks and verdict.checks.passed) == ("proven", 2), verdict


def test_any_service_is_started_and_waited_for(repo):
    get = "import urllib.request; urllib.request.urlopen('http://localhost:8000')"
    service = json.dumps(f'python -c "{get}"')
    policy = (
        f'[[tests.services]]\nstart = "sleep 0.5; python -m http.server -b localhost 8000"\nready = {service}'
    )
    repo.commit({".cupper.toml": policy, "calc.py": FAULTY, "test_calc.py": f"{get}\n{TEST}"})
    assert judge(repo).startswith("proven")


@pytest.mark.slow
@pytest.mark.registry
def test_set_up_can_use_pip_and_the_command_can_use_uv(repo, index):
    policy = "[tests]\nsetup = 'pip install cupper-dummy==1.0'\ncommand = 'uv run pytest'"
    repo.commit(
        {".cupper.toml": policy, "pyproject.toml": PROJECT, "calc.py": FAULTY, "test_calc.py": USES_HELPER}
    )
    assert judge(repo).startswith("proven: test_calc.py::test_add")
