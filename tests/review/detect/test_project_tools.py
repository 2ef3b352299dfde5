"""The project's installer and type checker, on base and head, with real registries."""

import json

import pytest

from review.detect.installation import is_unresolvable
from review.sandbox.protocol import JobResult
from review.verify.preparation.set_up import ScriptFailed
from tests.support.command import needs, review
from tests.support.repositories import DOUBLE, DOUBLE_TEST

POLICY = {".cupper.toml": "[tests]\nreruns = 1\n[probes]\nunits = 0\nown_tests = false\nrounds = 0\n"}
PYTHON = POLICY | {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST}


def package(**dependencies):
    return json.dumps({"scripts": {"test": "node --test"}, "devDependencies": dependencies})


def checks(repo, model):
    findings = review(repo, model).json["findings"]
    return [(each["tool_run"]["kind"], each["path"], each["start_line"], each["output"]) for each in findings]


@pytest.mark.parametrize(
    ("output", "network_problems", "counts"),
    [
        ("No solution found: Because there is no version of six==99", (), True),
        ("npm error code ERESOLVE", (), True),
        ("No solution found: Because six was not found", ("pypi.org could not be reached",), False),
        ("No solution found: Because the current Python\n  version (3.11) does not satisfy", (), False),
        ("npm error code E404\nnpm error 404 Not Found - GET https://a.test/@corp%2fui", (), False),
        ("Failed to build psycopg2: pg_config executable not found", (), False),
    ],
)
def test_only_a_resolvers_own_verdict_counts(output, network_problems, counts):
    failure = ScriptFailed("install", JobResult(1, output, 0, network_problems=network_problems))
    assert is_unresolvable(failure) == counts


@pytest.mark.slow
@pytest.mark.registry
@pytest.mark.parametrize(("old", "count"), [("six==1.16.0", 1), ("six==98", 0)])
def test_a_version_that_does_not_exist(repo, model, old, count):
    repo.branch(PYTHON | {"requirements.txt": f"{old}\n"}, {"requirements.txt": "# Pinned\nsix==99\n"})
    found = checks(repo, model)
    assert [each[:3] for each in found] == [("installation", "requirements.txt", 2)] * count
    assert all("six==99" in each[3] for each in found)


@pytest.mark.slow
@pytest.mark.registry
@needs("npm")
def test_a_version_that_npm_cannot_find(repo, model):
    base = {"package.json": package(ms="2.1.3"), "a.test.js": "require('ms');\n"}
    repo.branch(POLICY | base, {"package.json": package(ms="99.0.0")})
    [(kind, path, _, output)] = checks(repo, model)
    assert (kind, path) == ("installation", "package.json") and "ms@99.0.0" in output


@pytest.mark.slow
@pytest.mark.registry
def test_mypy_reports_only_what_is_new_even_in_a_file_that_did_not_change(repo, model):
    code = "def name() -> str%s:\n    return 'a'\n\n\nOLD: int = ''\n"
    base = {"mypy.ini": "[mypy]\n", "names.py": code % "", "app.py": "import names\n\nnames.name().upper()\n"}
    repo.branch(PYTHON | base, {"names.py": "import not_installed\n" + code % " | None"})
    [(kind, path, line, output)] = checks(repo, model)
    assert (kind, path, line) == ("types", "app.py", 3)
    assert output.endswith("[union-attr]") and "\n" not in output


@pytest.mark.slow
@pytest.mark.registry
@needs("npm")
def test_tsc_reports_a_call_that_no_longer_fits(repo, model):
    code = "export function pad(text: string%s) {\n  return text;\n}\nexport const old: number = '';\n"
    base = {"package.json": package(typescript="5.6.3"), "tsconfig.json": "{}", "a.test.js": "\n"}
    base |= {"pad.ts": code % "", "app.ts": "import { pad } from './pad';\n\npad('a');\n"}
    repo.branch(POLICY | base, {"pad.ts": code % ", width: number"})
    assert checks(repo, model) == [
        ("types", "app.ts", 3, "app.ts:3: TS2554: Expected 2 arguments, but got 1.")
    ]
