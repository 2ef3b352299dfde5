"""unittest's runner and Django's give a result for each test, under whatever command starts them."""

from dataclasses import replace

import pytest

from tests.support.verifying import verifying

CALC = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
CASES = """\
import subprocess, sys, unittest
import calc

class Sums(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        calc.one()
    def test_add(self):
        for b in (0, 3, 0):
            with self.subTest(b):
                self.assertEqual(calc.add(2, b), 2 + b)
    @unittest.expectedFailure
    def test_known(self):
        self.fail()
    @unittest.expectedFailure
    def test_fixed(self):
        pass
    @unittest.skip("later")
    def test_skipped(self):
        pass
    def test_starts_its_own(self):
        self.assertFalse(unittest.TestSuite([unittest.FunctionTestCase(self.fail)]).run(
            unittest.TestResult()).wasSuccessful())

class Unready(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError("no fixture")
    def test_one(self):
        pass
"""
PASSING = "import unittest\nclass Case(unittest.TestCase):\n    def test_it(self):\n        pass\n"
FILE = "checks/test_calc.py"


def test_unittest_is_read_test_by_test(repo):
    command = "python -m unittest --failfast && PYTHONPATH=other python -m unittest test_later test_gone"
    repo.commit(
        {
            ".cupper.toml": f'[tests]\ncommand = "{command}"',
            "calc.py": CALC,
            "checks/__init__.py": "",
            FILE: CASES,
            "checks/test_broken.py": "import absent\n",
            "checks/test_skipping.py": "import unittest\nraise unittest.SkipTest\n",
            "other/test_later.py": PASSING,
            "other/test_gone.py": "1 / 0\n",
        }
    )
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_for("calc.py")
        head, suite = baseline.head, baseline.suite
        exits = {"checks/test_broken.py": b"import os\nos._exit(3)\n"}  # so it must not be loaded
        part = suite.run(exits, {f"{FILE}::Sums::test_add", "other/test_later.py"}, ["calc.py"])
        crash = suite.run({"calc.py": b"import os\none = int\nadd = lambda a, b: os._exit(4)\n"}, {FILE})
    assert head.outcomes == {
        f"{FILE}::Sums::test_add": "failed",
        f"{FILE}::Sums::test_known": "skipped",
        f"{FILE}::Sums::test_fixed": "passed",
        f"{FILE}::Sums::test_skipped": "skipped",
        f"{FILE}::Sums::test_starts_its_own": "passed",
        f"{FILE}::Unready::test_one": "failed",
        "checks/test_broken.py": "failed",
        "other/test_later.py::Case::test_it": "passed",
        "other/test_gone.py": "failed",
    }
    assert not (head.problem or head.cut_short or part.problem or part.cut_short)
    assert head.unloaded == {"checks/test_broken.py", "other/test_gone.py"}
    assert head.subtests == {f"{FILE}::Sums::test_add": (True, False, True)}
    assert head.expected_failures == {f"{FILE}::Sums::test_known"}
    assert "-1 != 5" in head.messages[f"{FILE}::Sums::test_add"]
    assert set(part.outcomes) == {f"{FILE}::Sums::test_add", "other/test_later.py::Case::test_it"}
    assert part.reached[f"{FILE}::Sums::test_add"] == {"calc.py": {1, 2, 5, 6}}
    assert crash.crashed_in == f"{FILE}::Sums::test_add"


DJANGO = {
    "requirements.txt": "django\ncoverage\n",
    "site/manage.py": "import os, sys\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\n"
    "from django.core.management import execute_from_command_line\n"
    "if __name__ == '__main__':\n    execute_from_command_line(sys.argv)\n",
    "site/settings.py": "INSTALLED_APPS = ['shop']\nTEST_RUNNER = 'runner.Runner'\nSECRET_KEY = 'x'\n"
    "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n",
    "site/runner.py": "from django.test.runner import DiscoverRunner\nclass Runner(DiscoverRunner): pass\n",
    "site/shop/__init__.py": "",
    "site/shop/models.py": "from django.db import models\nclass Item(models.Model):\n"
    "    price = models.IntegerField()\n    def doubled(self):\n        return self.price + 2\n",
    "site/shop/test_other.py": PASSING,
    "site/shop/tests.py": "from django.test import TestCase\nfrom .models import Item\n"
    "class Items(TestCase):\n    def test_doubled(self):\n"
    "        self.assertEqual(Item.objects.create(price=3).doubled(), 6)\n",
}


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.parametrize(
    "command", ["", "cd site && coverage run manage.py test --parallel 2 && coverage report --fail-under 100"]
)
def test_a_django_project_earns_a_label(repo, command):
    repo.commit(DJANGO | ({".cupper.toml": f'[tests]\ncommand = "{command}"'} if command else {}))
    with verifying(repo) as bench:
        verdict = bench.judge("site/shop/models.py", "+ 2", "* 2")
        [baseline] = bench.verifier.baselines_for("site/shop/models.py")
        unloaded = baseline.suite.run({"site/shop/models.py": b"import absent\n"})
    assert verdict.startswith("proven: site/shop/tests.py::Items::test_doubled")
    assert "manage.py test" in baseline.suite.command and not baseline.head.cut_short
    assert "absent" in unloaded.load_error and not unloaded.exit_code_only


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.parametrize("command", ["python manage.py test", "python -m pytest --ds settings shop/tests.py"])
def test_a_warm_process_migrates_once_and_each_run_finds_the_database_empty(repo, command):
    settings = DJANGO["site/settings.py"] + (
        "import os\nfrom django.db.models.signals import post_migrate\nMIGRATED = []\n"
        "post_migrate.connect(lambda **_: MIGRATED.append(os.urandom(8).hex()), weak=False)\n"
    )
    tests = DJANGO["site/shop/tests.py"] + (
        "    def test_says_its_database(self):\n        import settings\n"
        "        self.fail(f'{Item.objects.count()}-{settings.MIGRATED[0]}')\n"
    )
    policy = f'[tests]\ndirectory = "site"\ncommand = "{command}"'
    files = {"site/settings.py": settings, "site/shop/tests.py": tests, ".cupper.toml": policy}
    repo.commit(DJANGO | files | {"site/requirements.txt": "django\npytest-django\n"})
    with verifying(repo) as bench, bench.verifier.warm.allowed():
        [whole] = bench.verifier.suites_for("site/shop/models.py")
        suite = replace(whole.suite, scope=frozenset({"shop/tests.py"}))
        runs = [suite.run(), suite.run(bench.fix("site/shop/models.py", "+ 2", "* 2").files), suite.run()]
    assert [each.outcomes["shop/tests.py::Items::test_doubled"] for each in runs] == [
        "failed",
        "passed",
        "failed",
    ]
    [said] = {each.messages["shop/tests.py::Items::test_says_its_database"].split()[-1] for each in runs}
    assert said.startswith("0-")
