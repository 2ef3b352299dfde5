"""Examples and generated inputs run as the project's tests do, and an illustration is no example."""

import json

import pytest

from review.verify.calls.call import Call
from review.verify.calls.conditions import conditions_of
from review.verify.calls.driver import Driver
from review.verify.calls.languages import python
from tests.support.command import needs
from tests.support.verifying import verifying


def outcomes(bench, path):
    """By the example's code."""
    head = bench.verifier.examples_for(path, range(1000)).head
    assert head.problem is None
    return {test.split("`")[1]: outcome for test, outcome in head.outcomes.items()}


def function(name, result, body, before=""):
    return f'def {name}():\n    """{before}\n    >>> {name}()\n    {result}\n    """\n    return {body}\n'


def test_a_result_that_moves_with_its_surroundings_is_no_failure_but_a_wrong_one_is(repo):
    illustrations = [
        "datetime.date.today().year",
        "datetime.datetime.now().weekday() < 5 or None",
        "time.strftime('%Y')",
        "time.localtime(0).tm_hour",
        "os.path.expanduser('~')",
        "getpass.getuser()",
        "socket.gethostname()",
        "os.path.basename(os.getcwd())",
        "os.getenv('EDITOR', 'vi')",
        "os.urandom(8)",
        "hash('a')",
        "__file__",
    ]
    code = "import datetime, getpass, os, socket, time\n"
    code += "".join(function(f"f{number}", "'mine'", body) for number, body in enumerate(illustrations))
    code += function("wrong_day", "2", "datetime.date(2020, 1, 1).day") + function(
        "wrong_set", "{'a'}", "set('abc')"
    )
    repo.commit({"a.py": code + function("right", "1", "1")})
    with verifying(repo) as bench:
        assert outcomes(bench, "a.py") == {
            "wrong_day()": "failed",
            "wrong_set()": "failed",
            "right()": "passed",
        }


CONFTEST = """\
import pytest, shop

@pytest.fixture(autouse=True)
def prepare(doctest_namespace, monkeypatch):
    doctest_namespace["seven"] = 7
    monkeypatch.setattr(shop, "RATE", 2)
    monkeypatch.setenv("SHOP", "open")
"""
SHOP = (
    "import os\nRATE = 1\n"
    + function("rate", "2", "RATE", "\n    >>> seven\n    7")
    + function(
        "third", "(0.3, 'kg')", "1 / 3, 'kg'", "\n    >>> print(third()[0])  # doctest: +PLUGINS\n    no"
    )
    + function("label", "'EUR open'", "os.environ['UNIT'] + ' ' + os.environ['SHOP']")
    + function("wrong", "5", "RATE")
)


@pytest.mark.slow
def test_python_examples_get_the_projects_options_fixtures_and_variables(repo):
    repo.commit(
        {
            ".cupper.toml": "[tests]\ncommand = 'sh check.sh'\n",
            "check.sh": "UNIT=EUR PYTHONPATH=lib python -m pytest -o doctest_optionflags=NUMBER test_shop.py",
            "conftest.py": CONFTEST,
            "shop.py": SHOP,
            "test_shop.py": "def test_nothing():\n    pass\n",
        }
    )
    with verifying(repo) as bench:
        passing = dict.fromkeys(["seven", "rate()", "third()", "label()"], "passed")
        assert outcomes(bench, "shop.py") == passing | {"wrong()": "failed"}
        [called] = Driver(bench.verifier.environment_for("shop.py"), python, "shop.py").run(
            [Call("label", ())], {}
        )
        assert called.text == "'EUR open'"


def test_a_doctest_that_the_suite_runs_is_left_to_it(repo):
    code = function("one", "2", "1", "one() -> 1")
    repo.commit(
        {
            "pytest.ini": "[pytest]\naddopts = --doctest-modules\n",
            "a.py": code.replace(">>> one()", ">>> +one()"),
        }
    )
    with verifying(repo) as bench:
        assert outcomes(bench, "a.py") == {"one()": "passed"}


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_learning_the_conditions_loads_no_whole_suite(repo, runner):
    files = {"test_a.py": "def test_a(): pass\n", "test_b.py": "import os\nos.environ['LOADED'] = '1'\n"}
    repo.commit({".cupper.toml": f"[tests]\ncommand = 'UNIT=kg python -m {runner}'\n", "a.py": "", **files})
    with verifying(repo) as bench:
        conditions = conditions_of(bench.verifier.environment_for("a.py"))
    assert conditions.python_runner.kind == runner
    assert conditions.variables["UNIT"] == "kg" and "LOADED" not in conditions.variables


@needs("node")
@pytest.mark.slow
def test_javascript_examples_get_the_test_scripts_variables(repo):
    functions = {
        "hour": ("9", "new Date(0).getHours()"),
        "wrongHour": ("8", "new Date(0).getHours()"),
        "unit": ('"EUR"', "process.env.UNIT"),
        "year": ("1", "new Date().getFullYear()"),
        "home": ('"/home/me"', "os.homedir()"),
        "host": ('"mine"', "os.hostname()"),
        "price": ('"1.000"', "(1000).toLocaleString()"),
        "port": ("80", "process.env.PORT ?? 3000"),
    }
    code = "import os from 'node:os';\n" + "".join(
        f"/** {name}() // => {result} */\nexport function {name}() {{\n  return {body};\n}}\n"
        for name, (result, body) in functions.items()
    )
    scripts = {"test": "TZ=Asia/Tokyo node --env-file=test.env --test"}
    files = {"test.env": "UNIT=EUR\n", "a.test.mjs": "", "a.mjs": code}
    repo.commit({"package.json": json.dumps({"scripts": scripts}), **files})
    with verifying(repo) as bench:
        assert outcomes(bench, "a.mjs") == {"hour()": "passed", "unit()": "passed", "wrongHour()": "failed"}
