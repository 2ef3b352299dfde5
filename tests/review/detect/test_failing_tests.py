"""A failure that the change causes is a finding, whatever caused it. No other is."""

import venv

import pytest

from tests.support.command import review
from tests.support.model_server import edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST, QUICK
from tests.support.reviewing import run

POLICY = QUICK.replace("mutations = 0", "mutations = 0\nretries = 0") + "inputs = 0\nown_tests = false\n"
slow = pytest.mark.slow


def found(result):
    return [(each.path, each.start_line, each.verdict.label) for each in result.findings]


def test_deleting_a_module_that_is_still_imported_is_a_finding_and_needs_no_model(repo, model):
    files = {"calc.py": "import os\nimport rates\n" + DOUBLE, "rates.py": "VAT = 20\n"}
    repo.branch({**files, "test_calc.py": DOUBLE_TEST, ".cupper.toml": POLICY}, {"rates.py": None})
    [finding] = review(repo, model).json["findings"]
    assert (finding["path"], finding["start_line"], finding["evidence"]) == ("calc.py", 2, "reproduced")
    assert "The change deletes rates.py" in finding["reason"] and model.received == []


@slow
def test_a_deletion_is_not_blamed_on_an_edit_beside_it(repo, model):
    files = {"calc.py": "import rates\n" + DOUBLE, "rates.py": "VAT = 20\n", "test_calc.py": DOUBLE_TEST}
    repo.branch(files, {"rates.py": None, "other.py": "def one():\n    return 1\n"})
    assert found(run(repo, model, policy=POLICY)) == [("calc.py", 1, "reproduced")]


@pytest.mark.quick_cases("a comment")
@pytest.mark.parametrize(
    ("top", "lines"),
    [("# Sums.\nN = 1", [6]), ("# Adds.\n# N = 1", [2])],
    ids=["a comment", "code made a comment"],
)
def test_a_failure_that_cannot_be_traced_is_not_blamed_on_a_comment(repo, model, top, lines):
    policy = POLICY.replace("[tests]\n", "[tests]\ncommand = 'python -I -m doctest check.txt'\n")
    code = "%s\n\n\ndef double(x):\n    return %s\n"
    check = ">>> exec(open('calc.py').read())\n>>> double(3)\n6\n"
    repo.branch(
        {"calc.py": code % ("# Adds.\nN = 1", "2 * x"), "check.txt": check},
        {"calc.py": code % (top, "2 + x")},
    )
    assert [each.start_line for each in run(repo, model, policy=policy).findings] == lines


def test_a_unit_that_fails_in_two_suites_keeps_both_and_suites_may_share_an_id(repo, model):
    suites = "".join(
        f"[[tests.suites]]\npaths = '{n}.sh'\ncommand = 'sh is_{n}{k}'\n" for n, k in ("a1", "a2", "b1")
    )
    checks = {f"is_{n}{k}": f'. ./{n}.sh; test "$N" = 1\n' for n, k in ("a1", "a2", "b1")}
    repo.branch({**checks, "a.sh": "N=1\n", "b.sh": "N=1\n"}, {"a.sh": "N=2\n", "b.sh": "N=3\n"})
    first, second = run(repo, model, policy=POLICY + suites).findings
    assert (first.path, second.path) == ("a.sh", "b.sh")
    assert "`sh is_a1`" in first.body and "`sh is_a2`" in first.body


@slow
def test_a_failure_that_needs_an_earlier_test_is_a_finding_and_can_be_proven(repo, model):
    code = "def collect(x, into=%s):\n    into = [] if into is None else into\n"
    code += "    into += [x]\n    return into\n"
    tests = "import calc\n" + "".join(f"def test_{n}(): assert calc.collect({n}) == [{n}]\n" for n in (1, 2))
    repo.branch({"calc.py": code % "None", "test_calc.py": tests}, {"calc.py": code % "[]"})
    assert found(run(repo, model, policy=POLICY)) == [("calc.py", 1, "reproduced")]
    model.editor = edit(2, "    into = list(into)")
    assert found(run(repo, model, policy=POLICY)) == [("calc.py", 2, "proven")]


@slow
def test_a_step_after_the_tests_that_the_change_breaks_is_a_finding(repo, model):
    files = {
        "calc.py": DOUBLE + "N = 1\n",
        "test_calc.py": DOUBLE_TEST,
        "check.py": "import calc\nassert calc.N == 1\n",
    }
    repo.branch(files, {"calc.py": DOUBLE + "N = 2\n"})
    [finding] = run(
        repo, model, policy=POLICY.replace("]\n", "]\ncommand = 'pytest && python check.py'\n", 1)
    ).findings
    assert finding.verdict.reason == "the test command fails with this change and passed on the base"


def test_a_review_whose_only_test_fails_is_complete_once_a_fix_makes_it_pass(repo, model):
    repo.branch({"test_calc.py": DOUBLE_TEST}, {"calc.py": DOUBLE.replace("2 * x", "3 * x")})
    model.editor = edit(2, "    return 4 * x")
    assert run(repo, model, policy=POLICY).status == "partial"
    model.editor = edit(2, "    return 2 * x")
    fixed = run(repo, model, policy=POLICY)
    assert (fixed.status, found(fixed)) == ("complete", [("calc.py", 2, "proven")])


def test_a_review_in_which_no_test_loads_is_partial_and_says_why(repo, model):
    repo.branch({"calc.py": DOUBLE}, {"test_calc.py": "import absent\n" + DOUBLE_TEST})
    result = run(repo, model, policy=POLICY)
    assert (result.status, result.findings) == ("partial", ())
    assert "No module named 'absent'" in result.problems[0]


@slow
def test_files_that_nothing_reads_are_left_alone(repo, model):
    head = {"calc.py": DOUBLE.replace("2", "3"), "notes.txt": "Note\n", "sizes.yaml": "a: 1\n"}
    repo.branch({"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST}, head)
    assert found(run(repo, model, policy=POLICY)) == [("calc.py", 2, "reproduced")]
    assert not [each for each in model.prompts("editor") + model.prompts("across") if "notes.txt" in each]


@slow
def test_a_change_that_takes_the_runner_down_is_a_finding(repo, model):
    crashing = "import os\ndef double(x):\n    os.abort()\n"
    repo.branch({"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST}, {"calc.py": crashing})
    [finding] = run(repo, model, policy=POLICY).findings
    assert finding.tests == ("test_calc.py::test_double",) and "ended in this test" in finding.verdict.output


@slow
def test_what_the_environment_lacks_is_not_the_changes_fault(repo, model):
    tests = "import subprocess, socket\ndef test_program(): subprocess.run(['no-such-program'])\n"
    tests += "def test_service(): socket.create_connection(('localhost', 5432))\n"
    head = {"calc.py": "import yaml\n" + DOUBLE, "requirements.txt": "PyYAML\n", "test_new.py": tests}
    repo.branch({"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST, "test_old.py": "def test(): pass\n"}, head)
    result = run(repo, model, policy=POLICY.replace("]\n", "]\ninstall = false\n", 1))
    assert result.findings == () and sum("not held against" in note for note in result.notes) == 2


@slow
def test_an_environment_from_before_a_dependency_changed_is_not_the_changes_fault(repo, model):
    files = {"calc.py": "import helper\n" + DOUBLE, "test_calc.py": DOUBLE_TEST, ".cupper.toml": POLICY}
    files |= {"requirements.txt": "helper==1\n", ".gitignore": ".venv\n", "test_old.py": "def test(): pass\n"}
    repo.branch(files, {"calc.py": "from helper import new\n" + DOUBLE, "requirements.txt": "helper==2\n"})
    venv.create(repo.root / ".venv", symlinks=True)
    (next(repo.root.glob(".venv/lib/*/site-packages")) / "helper.py").touch()
    repo.git("switch", "main")
    result = review(repo, model, "--base", "main", "--head", "topic").json
    assert result["findings"] == [] and "this change's requirements.txt" in " ".join(result["notes"])
