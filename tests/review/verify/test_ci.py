"""What is taken from a project's CI."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.toolchains.ci.choice import job_for
from review.toolchains.ci.expressions import UNKNOWN, Partial, fill
from review.toolchains.detection import detect
from review.verify.suite import Suite
from tests.support import reviewing
from tests.support.command import review
from tests.support.verifying import verifying

WORKFLOW = ".github/workflows/ci.yml"
CONTEXTS = {"matrix": {"db": "pg", "new": "false"}, "secrets": {}, "github": Partial()}


class Files:
    """As much of a tree as CI is read from."""

    def __init__(self, files):
        self._files, self.files = files, frozenset(files)
        self.folders = {path.rpartition("/")[0] for path in files}

    def read(self, path):
        return self._files[path].encode() if path in self._files else None

    read_manifest = read


def job_in(files, path="calc.py"):
    tree = Files(files)
    return job_for(tree, *detect(tree, path, None)[0], ["postgresql", "mysql", "redis"])


def workflow(*scripts):
    jobs = "".join(f"  job{n}:\n    steps:\n    - run: {each!r}\n" for n, each in enumerate(scripts))
    return {WORKFLOW: f"on: push\njobs:\n{jobs}"}


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("matrix.db == 'lite' && 'a' || matrix.db == 'PG' && 'b' || 'c'", "b"),
        ("!matrix.new && format('{0}-{1}', matrix['db'], 3.10)", "pg-3.10"),
        ("secrets.KEY || 'it''s'", "it's"),
        ("startsWith(matrix.absent, 'x')", "false"),
        ("github.ref == 'main' && 'a' || 'b'", UNKNOWN),
        ("hashFiles('x')", UNKNOWN),
        ("(matrix.db", UNKNOWN),
    ],
)
def test_expressions(expression, value):
    assert fill(f"${{{{ {expression} }}}}", CONTEXTS) == value


@given(st.lists(st.sampled_from([*"()[].,!'1", "&&", "||", "==", "matrix", "db", "format(", "fromJSON("])))
def test_any_expression_comes_to_text(tokens):
    assert "${{" not in fill(f"${{{{ {' '.join(tokens)} }}}}", CONTEXTS)


@pytest.mark.parametrize(
    ("scripts", "command"),
    [
        (["flake8 && uv run --extra db pytest -q --cov src --cov-report=xml | tee log || true"], "pytest -q"),
        (["coverage run --source app manage.py test && coverage report"], "python manage.py test"),
        (["pytest unit; cd more && SLOW=1 pytest"], "pytest unit && (cd more && SLOW=1 python -m pytest)"),
        (["make check"], "pytest -x tests"),
        (["bash run.sh -k fast"], "pytest -k fast"),
        (["pytest e2e --browser", "pytest"], "pytest"),
        (["pytest unit", "pytest integration"], None),
        (["pytest ${{ needs.plan.outputs.files }}"], None),
        (["if [ -f x ]; then pytest a; fi", "pytest b"], None),
        (["tox -e py"], None),
    ],
)
def test_the_command_is_the_runner_alone_and_never_a_share_of_the_tests(scripts, command):
    files = {
        "Makefile": "FLAGS := -x\ncheck: lint\n\t@$(PYTHON) -m pytest $(FLAGS) tests\nlint:\n\truff .\n",
        "run.sh": 'set -e\npytest "$@"\ncoverage html\n',
        "more/test_it.py": "",
    }
    job = job_in(files | workflow(*scripts))
    assert (job.command and job.command.removeprefix("python -m ")) == command


def test_a_script_that_is_only_named_like_a_test_is_none():
    files = {"package.json": '{"scripts": {"test:size": "size-limit", "ci": "npm run unit", "unit": "jest"}}'}
    assert job_in(files | workflow("pnpm test:size || true"), "a.js") is None
    job = job_in(files | workflow("pnpm test:size || true", "pnpm i && pnpm build && pnpm run ci"), "a.js")
    assert (job.command, [each.script for each in job.left_out]) == ("pnpm run ci", ["pnpm build"])


MATRIX = """\
on: [pull_request]
env: {FORCE_COLOR: 1, KEY: "${{ secrets.KEY }}", REF: "${{ github.ref }}"}
jobs:
  test:
    runs-on: ${{ matrix.os }}
    container: python
    services:
      db: {image: "postgres:17", env: {POSTGRES_DB: shop}, ports: ["5433:5432"]}
      cache: {image: redis}
      search: {image: elasticsearch}
    defaults: {run: {working-directory: api}}
    strategy:
      matrix:
        os: [windows-latest, ubuntu-latest]
        python: [3.9, "3.10", 3.12]
        exclude: [{os: ubuntu-latest, python: 3.9}]
        include: [{os: ubuntu-latest, url: "postgres://me@db:5433/shop"}]
    steps:
      - uses: ./.github/actions/set-up
        with: {version: "${{ matrix.python }}"}
      - {if: "runner.os == 'Windows'", run: mkdir windows}
      - run: |
          sudo apt-get install gettext
          pip install -r dev.txt -e '.[pg]' coveralls freezegun
          echo "MODE=ci" >> $GITHUB_ENV
          cp .env.example .env && python manage.py migrate && python catalog.py
      - {run: python manage.py test, env: {URL: "${{ matrix.url }}"}}
"""
ACTION = "runs: {steps: [{uses: actions/setup-python@v5, with: {python-version: '${{ inputs.version }}'}}]}"


def test_a_workflow_gives_versions_packages_services_variables_and_steps():
    files = {WORKFLOW: MATRIX, ".github/actions/set-up/action.yml": ACTION}
    job = job_in(files | {"api/requirements.txt": "", "api/tests.py": ""}, "api/calc.py")
    assert (job.command, job.versions) == ("python manage.py test", {"python": ("3.10", "3.12")})
    assert (job.services, job.other_services) == (["postgresql", "redis"], ["elasticsearch"])
    url = "postgres://me@127.0.0.1:5433/shop"
    assert job.variables == {"POSTGRES_DB": "shop", "PGPORT": "5433", "MODE": "ci", "URL": url}
    assert [each.script for each in job.steps] == ["cp .env.example .env", "python catalog.py"]
    installs = job.installs
    assert (installs.files, installs.extras, installs.requirements) == (
        ["api/dev.txt"],
        ["pg"],
        ["freezegun"],
    )
    assert job.secrets == ["KEY"]


def test_the_row_that_needs_least_is_taken_without_the_services_of_the_others():
    text = """on: push
jobs:
  test:
    services: {db: {image: mariadb}}
    strategy: {matrix: {url: ["mysql://localhost", "sqlite://localhost/"]}}
    steps: [{run: pytest, env: {URL: "${{ matrix.url }}"}}]
"""
    job = job_in({WORKFLOW: text})
    assert (job.services, job.variables) == ([], {"URL": "sqlite://localhost/"})


def test_a_file_beside_the_only_project_is_tested_from_that_project():
    files = dict.fromkeys(["pyproject.toml", "tool.py", "api/setup.py", "api/a.py", "api/test_a.py"], "")
    folders = [detect(Files(files), path, None)[0][1] for path in ("uv.lock", "tool.py", "api/a.py")]
    assert folders == ["api", "", "api"]
    assert detect(Files(files | {"pytest.ini": "[pytest]"}), "uv.lock", None)[0][1] == ""


def test_compose_files_and_gitlab_are_read():
    compose = "services: {db: {image: postgres, environment: ['POSTGRES_DB=${NAME:?}']}, web: {image: nginx}}"
    job = job_in(workflow("docker compose up -d db && pytest") | {"compose.yml": compose, ".env": "NAME=app"})
    assert (job.services, job.other_services, job.variables) == (["postgresql"], [], {"POSTGRES_DB": "app"})
    gitlab = """.base: {image: "python:3.12-slim", services: ["redis:7"], variables: {CACHE_HOST: redis}}
unit: {extends: .base, script: [export ARGS=-q, pytest $ARGS]}
"""
    job = job_in({".gitlab-ci.yml": gitlab})
    assert (job.command, job.versions["python"]) == ("python -m pytest -q", ("3.12",))
    assert (job.services, job.variables["CACHE_HOST"]) == (["redis"], "127.0.0.1")


KEYS = "jobs steps run env strategy matrix include services image ports uses with script extends if <<"
SHAPES = st.recursive(
    st.sampled_from(["pytest", "", "./a", "make", "bash", "cd", "(", "a > b && c | d", "${{ matrix }}"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=8,
)


@given(SHAPES)
def test_a_job_of_any_shape_hides_no_other(shape):
    files = {WORKFLOW: repr({"jobs": {"odd": shape}}), ".gitlab-ci.yml": repr({"odd": shape})}
    files[".github/workflows/sound.yml"] = workflow("pytest")[WORKFLOW]
    assert job_in(files).command == "python -m pytest"


CALC = "def add(a, b):\n    return a + b\n"
TEST = """import os, calc
def test_add():
    assert os.path.isdir("data") and calc.KEY
    assert calc.add(2, int(os.environ["THREE"])) == 5
"""
CI = """on: push
env: {THREE: 3, KEY: "${{ secrets.KEY }}"}
jobs: {test: {steps: [{run: mkdir data}, {run: %s}]}}
"""
APPLICATION = {"calc.py": f"import os\nKEY = os.environ['KEY']\n{CALC}", "test_calc.py": TEST}


def test_a_change_cannot_weaken_its_tests_by_editing_ci(repo, model):
    repo.commit(APPLICATION | {WORKFLOW: CI % "pytest -q test_calc.py"})
    repo.git("switch", "-c", "change")
    faulty = APPLICATION["calc.py"].replace("+", "-") + "NEW = os.environ['NEW']  # PYTEST_ADDOPTS\n"
    edited = CI.replace("THREE: 3", "THREE: 0, NEW: 1, PYTEST_ADDOPTS: -knothing") % "pytest -k nothing"
    repo.commit({"calc.py": faulty, WORKFLOW: edited})
    run = review(repo, model)
    assert "test_calc.py::test_add" in str(run.json["findings"]) and "KeyError" not in run.out
    assert "without this change's edits to CI" in run.out


@pytest.mark.slow
def test_cis_command_is_tried_only_until_a_run_of_it_is_on_record(repo, model, monkeypatch):
    trials, real, records = [], Suite.run, {}

    def counted(suite, files=None, only=None, *others, **options):
        trials.extend([suite.command] * (only == ()))
        return real(suite, files, only, *others, **options)

    monkeypatch.setattr(Suite, "run", counted)
    tests = {f"test_{number}.py": TEST for number in range(4)}
    repo.branch(APPLICATION | tests | {WORKFLOW: CI % "pytest -q"}, {"other.py": "ONE = 1\n"})
    reviewing.run(repo, model, records=records)
    repo.commit({"other.py": "ONE = 1.0\n"})
    reviewing.run(repo, model, records=records)
    assert trials == ["python -m pytest -q"]


@pytest.mark.slow
def test_a_command_that_does_not_start_here_gives_way_to_detection(repo):
    repo.commit(APPLICATION | {WORKFLOW: CI % "pytest --option-of-a-plugin"})
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_for("calc.py")
        assert baseline.head.outcomes == {"test_calc.py::test_add": "passed"}
        assert "not with CI's `python -m pytest --option-of-a-plugin`" in baseline.caveats[0]
