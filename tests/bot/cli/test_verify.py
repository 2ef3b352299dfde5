import sys

import pytest

from tests.support.command import cupper, outcome, verify
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_TOTAL, FIXED

QUICK = {".cupper.toml": "[tests]\nreruns = 1\n"}
SIGN = """\
def sign(x):
    if x < 0:
        x = abs(x)
        return -1
    return 1 if x else 0
"""


def test_a_patch_file_is_proven_and_the_repository_is_untouched(faulty, tmp_path):
    (tmp_path / "fix.patch").write_bytes(faulty.patch({"calc.py": FIXED}))
    before = faulty.snapshot()
    run = cupper(
        "verify", tmp_path / "fix.patch", "--repo", faulty.root, "--head", "topic", "--format", "json"
    )
    assert outcome(run).startswith("proven")
    assert (run.json["tests"]["fixed"], run.json["tests"]["passed"]) == (["test_calc.py::test_total"], 2)
    assert faulty.snapshot() == before
    assert cupper("verify", tmp_path / "fix.patch", cwd=faulty.root).out.startswith(
        "proven: test_calc.py::test_total"
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"calc.py": FIXED.replace("2 * x", "x")},
            "rejected: with the fix, test_calc.py::test_double now fails",
        ),
        ({"calc.py": "import missing\n" + FIXED}, "rejected: with the fix, test_calc.py now fails"),
        ({"calc.py": FIXED.replace("return 2 * x", "return (")}, "rejected: calc.py does not parse"),
        ({"calc.py": FIXED.replace("2 * x", "2 * x  # \u202e")}, "rejected: it adds invisible"),
        ({"test_calc.py": DOUBLE_TEST}, "rejected: it touches test_calc.py, which is a test"),
        ({"calc.py": FIXED, "conftest.py": "x = 1\n"}, "rejected: it touches conftest.py"),
        ({"calc.py": FIXED, ".github/workflows/ci.yml": "x\n"}, "rejected: it touches .github"),
        ({"calc.py": FIXED, "docs/CODEOWNERS": "x\n"}, "rejected: it touches docs/CODEOWNERS"),
        ({"calc.py": FIXED, ".cupper.toml": ""}, "rejected: it touches .cupper.toml"),
        (
            {"calc.py": DOUBLE + FAULTY_TOTAL.replace("-=", "*=")},
            "unverified: no passing test executes calc.py:8",
        ),
        ({"calc.py": "from helper import *\n", "helper.py": FIXED}, "proven"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_patch_gets_the_verdict_that_it_earns(faulty, files, expected):
    assert outcome(verify(faulty, files)).startswith(expected)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1 if x else 0", "int(x > 0)", "tested"),
        ("    return 1 if", "    # Zero has no sign.\n    return 1 if", "tested"),
        ("return -1", "return 0 - 1", "unverified: no passing test executes calc.py:4"),
        ("        x = abs(x)\n", "", "unverified: no passing test executes calc.py:3"),
        (
            "    if x < 0:\n",
            "    if x is None: return 0\n    if x < 0:\n",
            "unverified: no passing test executes calc.py:2",
        ),
    ],
)
def test_tested_needs_passing_tests_to_execute_every_changed_line(repo, old, new, expected):
    repo.commit(
        {"calc.py": SIGN, "test_calc.py": "import calc\ndef test_sign():\n    assert calc.sign(2) == 1\n"}
    )
    assert outcome(verify(repo, {"calc.py": SIGN.replace(old, new)})).startswith(expected)


@pytest.mark.parametrize(
    ("test", "arguments", "expected"),
    [
        (None, [], "unverified: no tests were found"),
        ("", [], "unverified: the test command ran no tests"),
        ("import pytest\n@pytest.mark.skip\ndef test_a(): pass", [], "unverified: no test ran and passed"),
        (
            "import time\ndef test_a():\n    while calc.N == 1: time.sleep(1)",
            ["--test-timeout", "5"],
            "unverified: without the fix, the test run timed out",
        ),
        (
            "import time\ndef test_a():\n    while calc.N == 2: time.sleep(1)",
            ["--test-timeout", "5"],
            "rejected: with the fix, the test run timed out",
        ),
        (
            "import pytest\ndef test_a():\n    assert calc.N == 2\n    pytest.skip()",
            [],
            "rejected: with the fix, test_calc.py::test_a is now skipped",
        ),
        (
            "def test_a(): assert calc.N == 2\nif calc.N == 1:\n    def test_b(): pass",
            [],
            "rejected: with the fix, test_calc.py::test_b no longer runs",
        ),
        (
            "import os\ndef test_a(): assert calc.N == 2\ndef test_b(): calc.N == 2 and os._exit(0)",
            [],
            "rejected: with the fix, the test run ended early",
        ),
        ("assert calc.N == 2\ndef test_a(): pass", [], "proven: test_calc.py::test_a"),
        ("assert calc.N == 2\ndef test_a(): pass\ndef test_b(): assert 0", [], "unverified"),
        (
            "def test_a(): assert 0\ndef test_b(): assert calc.N == 2",
            ["--test-command", "pytest -x -q"],
            "proven",
        ),
        (
            "def test_a(): assert calc.N == 2",
            ["--test-command", "pytest && false"],
            "unverified: with the fix, the test command exits 1",
        ),
        (
            "assert calc.N == 2",
            ["--test-command", "python test_calc.py"],
            "proven: the command fails without the fix",
        ),
        (
            "assert calc.N",
            ["--test-command", "python test_calc.py"],
            "unverified: the command exits 0 with and without",
        ),
        (
            "assert calc.N == 1",
            ["--test-command", "python test_calc.py"],
            "rejected: with the fix, the test command now fails",
        ),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_only_a_steady_whole_run_earns_a_label(repo, test, arguments, expected):
    tests = {} if test is None else {"test_calc.py": f"import calc\n{test}\n"}
    repo.commit({**QUICK, "calc.py": "N = 1\n", **tests})
    assert outcome(verify(repo, {"calc.py": "N = 2\n"}, *arguments)).startswith(expected)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("F" + "P" * 30, "unverified: a flaky test proves nothing"),
        ("FPFFFF" + "F" * 30, "unverified: a flaky"),
    ],
)
def test_a_flaky_test_proves_nothing(repo, tmp_path, pattern, expected):
    # Only a test outside the sandbox can count its own runs.
    test = f"""\
import pathlib
def test_wavers():
    with pathlib.Path({str(tmp_path / "runs")!r}).open("a") as runs:
        runs.write(".")
        assert {pattern!r}[runs.tell() - 1] == "P"
"""
    repo.commit({**QUICK, "calc.py": "N = 1\n", "test_it.py": test})
    assert outcome(verify(repo, {"calc.py": "N = 2\n"}, "--sandbox", "none")).startswith(expected)


def test_cuppers_own_interpreter_can_run_the_tests_without_showing_cupper(faulty):
    hidden = "import importlib.util\ndef test_hidden():\n    assert not importlib.util.find_spec('review')\n"
    faulty.commit({"test_hidden.py": hidden})
    run = verify(faulty, {"calc.py": FIXED}, "--test-command", f"{sys.executable} -m pytest -q")
    assert (run.json["evidence"], run.json["tests"]["passed"]) == ("proven", 3)


@pytest.mark.parametrize(
    ("body", "expected"), [("pass", "proven"), ("calc.N == 2 and pytest.skip()", "rejected")]
)
def test_a_test_whose_id_is_random_is_followed_by_count(repo, body, expected):
    tests = f"""import calc, pytest, uuid
def test_a(): assert calc.N == 2
def test_b(): assert calc.N == 2
@pytest.mark.parametrize("name", [uuid.uuid4().hex])
def test_random(name): {body}
"""
    repo.commit({**QUICK, "calc.py": "N = 1\n", "test_calc.py": tests})
    assert outcome(verify(repo, {"calc.py": "N = 2\n"})).startswith(expected)
