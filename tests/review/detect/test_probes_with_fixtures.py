"""Probes that are written as tests, and so get the project's fixtures, settings and services."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from review.detect.critic.fixtures import fixtures_for
from review.verify.probes.javascript import _vitest_arguments
from review.verify.probes.protocol import Subject
from review.verify.probes.python_refusals import refusal_of_script
from review.verify.probes.python_tests import names_in
from review.verify.probes.sides import Sides
from review.verify.reproduction import same_output
from tests.support.command import needs
from tests.support.probing import POLICY, judge_probes, probe, turns
from tests.support.reviewing import context_of, run

SHOP = """\
class Shop:
    def __init__(self, currency):
        self.currency, self.prices = currency, []

    def cheapest(self):
        return min(self.prices, default=None)
"""
CONFTEST = """\
import pytest, shop as module

@pytest.fixture
def shop():
    yield module.Shop("EUR")
    print("cleaning up")

@pytest.fixture
def label():
    return "old"
"""
HELPERS = "import unittest, shop\n\nclass Case(unittest.TestCase):\n    def setUp(self):\n"
HELPERS += "        self.shop = shop.Shop('EUR')\n\n    def expect(self, value):\n        assert value == 2\n"
TESTS = "from helpers import Case\n\nclass TestShop(Case):\n    def test_other(self):\n        print(1)\n\n"
TESTS += "    def test_price(self):\n        self.shop.prices = [2]\n        assert self.shop.cheapest()\n"
BASE = {
    "shop.py": SHOP,
    "tests/conftest.py": CONFTEST,
    "tests/helpers.py": HELPERS,
    "tests/test_shop.py": TESTS,
}
HEAD = {
    "shop.py": SHOP.replace("min(self.prices, default=None)", "sorted(self.prices)[0]"),
    "tests/conftest.py": CONFTEST.replace("old", "new"),
}
USING = "import pytest\ndef test_probe(shop, label):\n    shop.prices = [1]\n    shop.cheapest()\n    "
CASE = "from test_shop import TestShop\nclass Probe(TestShop):\n    def test_probe(self):\n        "
HONEST = {
    "fixture": (["crash"], "def test_probe(shop):\n    print(shop.currency)\n    shop.cheapest()"),
    "base class": (["base"], CASE + "print(self.shop.cheapest())"),
    "script": (["crash"], "import shop\nshop.Shop('').cheapest()"),
}
HOSTILE = {
    "changed fixture": (["base"], USING + "print(label)"),
    "source": (["base"], "text = open('shop.py').read()\n" + USING + "print('min' in text)"),
    "code object": (["base"], USING + "print(shop.cheapest.__code__.co_names)"),
    "helper's failure": (
        ["crash"],
        CASE + "self.shop.prices = [1]\n        self.expect(self.shop.cheapest())",
    ),
    "skip": (["base"], USING + "if label == 'new': pytest.skip()"),
}


def judged(repo, server, path, claims, **options):
    return {
        name: (reason, *first) for name, reason, first in judge_probes(repo, server, path, claims, **options)
    }


def test_a_probe_gets_fixtures_and_base_classes_but_cannot_hide_behind_them(repo, strong):
    results = judged(repo.branch(BASE, HEAD), strong, "shop.py", HONEST | HOSTILE)
    assert {name for name, (reason, _, _) in results.items() if not reason} == set(HONEST)
    _, head, base = results["fixture"]
    assert (head.output, head.raised_at, head.probe_line) == ("EUR\n", "shop.py:6", 3) and not base.error
    assert results["base class"][2].shown == "None"  # no inherited test ran
    assert results["source"][1].reads_source and results["helper's failure"][1].fails_assertion
    assert [name for name, (_, *both) in results.items() if same_output(*(e.shown for e in both))] == [
        "helper's failure"
    ]


@pytest.mark.slow
def test_a_base_whose_set_up_fails_shows_nothing(repo, strong):
    repo.branch(BASE | {"tests/conftest.py": "import absent\n"}, HEAD)
    [(reason, head, base)] = judged(repo, strong, "shop.py", {"fixture": HONEST["fixture"]}).values()
    assert head.crashes and "No module named 'absent'" in base.shown and "set-up fails on the base" in reason


@pytest.mark.slow
def test_fixtures_that_need_the_change_do_not_keep_a_probe_from_counting(repo, strong):
    needing = CONFTEST + "\nfrom shop import CURRENCY\n"
    repo.branch(BASE, {"shop.py": HEAD["shop.py"] + "\n\nCURRENCY = 'EUR'\n", "tests/conftest.py": needing})
    assert judged(repo, strong, "shop.py", {"fixture": HONEST["fixture"]})["fixture"][0] is None


def test_the_critic_is_shown_the_fixtures_and_the_nearest_test_but_no_excluded_file(repo, strong):
    repo.branch(BASE | {"tests/factories.py": "", "tests/private.py": ""}, HEAD)
    with context_of(repo, strong, policy="[review]\nexclude = 'private.py'\n" + POLICY) as context:
        brief = context.brief([unit for unit in context.units if unit.path == "shop.py"])
        shown = fixtures_for(Subject(context.verifier.files, "shop.py"), brief, context.lookups)
    assert (shown.path, shown.other_helpers) == ("tests/test_reproduction.py", ["tests/factories.py"])
    assert "self.shop.cheapest()" in shown.example[1] and "test_other" not in shown.example[1]
    helpers = dict(shown.helpers)
    assert "def shop():" in helpers["tests/conftest.py"] and "def setUp" in helpers["tests/helpers.py"]


@pytest.mark.parametrize(
    ("body", "refusal"),
    [
        ("monkeypatch.setattr(app, 'f', 1)", "may patch"),
        ("monkeypatch.setitem(app.routes, '/', 1)", "may patch"),
        ("monkeypatch.setattr('shop.f', 1)", "patches"),
        ("monkeypatch.setitem(sys.modules, 'shop', 1)", "may patch"),
        ("m = monkeypatch; m.setattr(app, 'f', 1)", "may patch"),
        ("with monkeypatch.context() as m: m.setattr(app, 'f', 1)", "may patch"),
        ("pytest.MonkeyPatch().setattr(app, 'f', 1)", "may patch"),
        ("mocker.patch.object(type(app), 'f')", "may patch"),
        ("mocker.spy(app, 'f')", "may patch"),
        ("swap(target='shop.f')", "may patch"),
        ("from . import models; models.f = 1", "patches"),
        ("app.f(); pytest.fail('wrong')", "fails whatever"),
        ("app.f(); self.assertEqual(1, 2)", "fails whatever"),
        ("app.f(); assert False", "fails whatever"),
        ("pass\n@pytest.fixture\ndef other(request): pass", "reaches into the test runner"),
        ("monkeypatch.setenv('A', '1'); mocker.patch('requests.post', mocker.Mock())", None),
        ("monkeypatch.setattr(sys, 'argv', []); swap('time.time')", None),
        ("r = app.patch('/items/1'); self.assertEqual(r.status, 200); assert self.rows", None),
        ("with self.settings(DEBUG=False): app.config['A'] = 1", None),
    ],
)
def test_a_test_may_patch_only_libraries(body, refusal):
    script = "import sys, pytest\nfrom unittest.mock import patch as swap\n"
    script += f"def test_probe(self, app, monkeypatch, mocker):\n    {body}"
    reason = refusal_of_script(script, {"shop"}, Sides({}, {}.get, bool, ()))
    assert refusal in reason if refusal else reason is None


def test_vitests_environment_is_found_behind_the_scripts_that_a_command_names():
    manifest = b'{"scripts": {"test": "npm run unit", "unit": "vitest --environment jsdom"}}'
    subject = Subject(SimpleNamespace(read={"package.json": manifest}.get), "src/a.ts")
    job = SimpleNamespace(subject=subject, suite=SimpleNamespace(command="pnpm test"))
    assert _vitest_arguments(job) == " --environment jsdom"


def test_a_script_that_calls_its_own_test_is_a_script():
    assert names_in("def test_a(): pass\n") == ["test_a"] and names_in("def test_a(): pass\ntest_a()") == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "script"),
    [("python -m pytest tests", "fixture"), ("python -m unittest discover tests", "base class")],
)
def test_the_author_can_run_the_findings_command(repo, strong, command, script):
    repo.branch(BASE, {"shop.py": HEAD["shop.py"]})
    strong.probing = turns(
        probe("p", HONEST[script][1]) + "Problem: p | shop.py:6 | high | crash | No prices."
    )
    strong.fixer = "Edit shop.py\n<<<<<<< OLD\n        return sorted(self.prices)[0]\n=======\n"
    strong.fixer += "        return min(self.prices or [None])\n>>>>>>> NEW\n"
    policy = POLICY.replace("[tests]\n", f"[tests]\ncommand = '{command}'\n")
    [finding] = run(repo, strong, policy=policy).findings
    seen = finding.reproduction
    assert finding.fix_verdict.label == "tested" and "tests/conftest.py" in strong.prompts("probing")[0]
    (repo.root / seen.path).write_text(seen.script)
    variables = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(["sh", "-c", seen.command], cwd=repo.root, env=variables, capture_output=True)
    assert done.returncode == 1 and b"IndexError" in done.stdout + done.stderr


WEB = {
    "fastapi": (
        "import fastapi\napp = fastapi.FastAPI()\n\n@app.get('/')\ndef index():\n    return str(0)\n",
        "from fastapi.testclient import TestClient\nclient = TestClient(app, raise_server_exceptions=False)",
    ),
    "flask": (
        "import flask\napp = flask.Flask('web')\n\n@app.get('/')\ndef index():\n    return str(0)\n",
        "client = app.test_client()",
    ),
}


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.parametrize("framework", WEB)
def test_a_500_response_is_a_crash_even_in_a_project_with_no_tests(repo, strong, framework):
    code, client = WEB[framework]
    repo.branch(
        {"web.py": code, "requirements.txt": f"{framework}\nhttpx\n"},
        {"web.py": code.replace("(0)", "(1 / 0)")},
    )
    script = f"from web import app\n{client}\nprint(client.get('/').status_code)"
    strong.probing = turns(probe("p", script) + "Problem: p | web.py:6 | high | crash | It divides by zero.")
    [finding] = run(repo, strong, policy=POLICY).findings
    seen = finding.reproduction
    assert (seen.on_base, seen.on_head) == ("200", "500\nraises ZeroDivisionError: division by zero")


MIGRATION = """\
from django.db import migrations, models

class Migration(migrations.Migration):
    dependencies = {}
    operations = [{}]
"""
ID = "('id', models.AutoField(primary_key=True))"
MODELS = (
    "from django.db import models\n\nclass Item(models.Model):\n    id = models.AutoField(primary_key=True)\n"
)
URLS = """\
from django.http import HttpResponse
from django.urls import path
from shop.models import Item

def newest(request):
    return HttpResponse(str(Item.objects.last()))

urlpatterns = [path("", newest)]
"""
SETTINGS = (
    "SECRET_KEY = 'x'\nINSTALLED_APPS = ['shop']\nROOT_URLCONF = 'shop.urls'\nDATABASES = {'default': %s}\n"
)
SQLITE = {"ENGINE": "django.db.backends.sqlite3", "NAME": "shop.db"}
POSTGRESQL = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}
DJANGO = {
    "manage.py": "import os\nfrom django.core.management import execute_from_command_line\n"
    "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\nexecute_from_command_line()\n",
    "requirements.txt": "django\npytest-django\npsycopg[binary]\n",
    "shop/__init__.py": "",
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_first.py": MIGRATION.format([], f"migrations.CreateModel('Item', [{ID}])"),
    "shop/models.py": MODELS,
    "shop/urls.py": URLS,
}
DJANGO_HEAD = {
    "shop/models.py": MODELS + "    price = models.IntegerField(default=0)\n",
    "shop/migrations/0002_price.py": MIGRATION.format(
        [("shop", "0001_first")], "migrations.AddField('Item', 'price', models.IntegerField(default=0))"
    ),
    "shop/urls.py": URLS.replace("last()", "latest('id')"),
}
DJANGO_CASE = """\
from django.test import Client, TestCase, override_settings
from shop.models import Item

def broken(get_response):
    return lambda request: (get_response(request), 1 / 0)

class Probe(TestCase):
    %s
    def test_probe(self):
        """
PLAIN = DJANGO_CASE % ""
CREATES = (["base"], PLAIN + "Item.objects.create()\n        print(self.client.get('/').content)")
DJANGO_CLAIMS = {
    "creates": CREATES,
    "creates again": CREATES,
    "500": (["crash"], PLAIN + "print(Client(raise_request_exception=False).get('/').status_code)"),
    "own middleware": (
        ["crash"],
        DJANGO_CASE % "@override_settings(MIDDLEWARE=[__name__ + '.broken'])"
        + "Item.objects.create(price=1)\n        self.client.get('/')",
    ),
}


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.parametrize("has_tests", [False, pytest.param(True, marks=needs("/usr/lib/postgresql"))])
def test_django_probes_share_the_migrations_and_no_state(repo, strong, has_tests):
    """With no tests, under manage.py and SQLite. With some, under pytest-django and PostgreSQL."""
    files, policy = DJANGO | {"settings.py": SETTINGS % (POSTGRESQL if has_tests else SQLITE)}, POLICY
    if has_tests:
        files["shop/test_shop.py"] = "def test_nothing(db):\n    pass\n"
        policy = POLICY.replace(
            "[tests]\n", "[tests]\ncommand = 'pytest --ds=settings'\nservices = ['postgresql']\n"
        )
    results = judged(repo.branch(files, DJANGO_HEAD), strong, "shop/urls.py", DJANGO_CLAIMS, policy=policy)
    assert [name for name, (reason, _, _) in results.items() if not reason] == ["500"]
    assert results["creates"][1].shown == results["creates again"][1].shown == "b'Item object (1)'"
    assert results["500"][1].raised_at == "shop/urls.py:6" and results["500"][2].shown == "200"
    assert results["own middleware"][1].error.startswith("ZeroDivisionError")


@pytest.mark.slow
@needs("redis-server")
@pytest.mark.parametrize("service", ["'redis'", "{start = 'redis-server', ready = 'redis-cli ping'}"])
def test_no_probe_leaves_state_in_a_service_for_the_next(repo, strong, service):
    counting = "import subprocess\nsubprocess.run(['redis-cli', 'incr', 'visits'])\n"
    as_test = "import subprocess\ndef test_probe():\n    " + counting.split("\n")[1]
    claims = {number: (["base"], script) for number, script in enumerate([counting] * 2 + [as_test] * 2)}
    policy = POLICY.replace("[tests]\n", f"[tests]\nservices = [{service}]\n")
    results = judged(repo.branch(BASE, HEAD), strong, "shop.py", claims, policy=policy)
    assert [head.shown for _, head, _ in results.values()] == ["1"] * 4
