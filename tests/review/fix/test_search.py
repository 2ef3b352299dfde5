"""Which of the edits that pass is offered."""

import pytest

from tests.support.command import review
from tests.support.model_server import about, comment, edit
from tests.support.repositories import QUICK
from tests.support.reviewing import run


def checking(*checks, module="calc"):
    tests = (f"\n\ndef test_{number}():\n    assert {check}\n" for number, check in enumerate(checks))
    return f"from {module} import *\n{''.join(tests)}"


def test_a_mutation_fixes_what_the_model_cannot(faulty, model):
    model.editor = edit(4, "result *= value")
    result = run(faulty, model, policy="[tests]\nreruns = 1\n")
    assert b"result += value" in result.findings[0].fix.files["calc.py"]
    assert result.trace.units[0].attempts[-1].origin == "mutation"


@pytest.mark.parametrize(
    ("description", "reply", "judge"),
    [
        ("wip", "return n <= 10  # as before", lambda model: None),
        ("Raise the limit to 20", "return n <= 12", lambda model: None),
        ("Allow more", "return n < 11", lambda model: setattr(model, "refactors", 0.02)),
        ("Allow more", "return n < 11", lambda model: model.be_strong(fault=5)),
    ],
    ids=["the old text", "a value that is described", "a small model's word", "a strong model's"],
)
def test_undoing_the_change_is_never_its_fix(repo, model, description, reply, judge):
    judge(model)
    code = "def allowed(n):\n    return n <= %d\n"
    repo.branch(
        {"calc.py": code % 10, "test_calc.py": checking("not allowed(15)", "allowed(1)")},
        {"calc.py": code % 20},
        description,
    )
    model.editor = edit(2, reply)
    [finding] = run(repo, model).findings
    assert (finding.verdict.label, finding.fix) == ("reproduced", None)
    assert "Undoing the change here makes it pass" in finding.body


def test_a_slip_in_a_refactoring_is_fixed_though_that_restores_the_old_behaviour(repo, model):
    old = "def allowed(n):\n    if n <= 10:\n        return True\n    return False\n"
    base = {"calc.py": old, "test_calc.py": checking("allowed(10)")}
    repo.branch(base, {"calc.py": "def allowed(n):\n    return n < 10\n"}, "Simplify")
    model.editor = edit(2, "return n <= 10")
    assert [finding.verdict.label for finding in run(repo, model).findings] == ["proven"]


@pytest.mark.parametrize(("rivals", "fixed"), [(0, 1), (1, 2)])
@pytest.mark.quick_cases("1-2")
def test_after_a_fix_of_some_tests_its_rivals_are_tried_for_the_rest(repo, model, rivals, fixed):
    tests = checking("twice(2) == 4", "twice(3) == 6")
    repo.branch({}, {"calc.py": "def twice(n):\n    return n - 2\n", "test_calc.py": tests})
    model.editor = [edit(2, "return n + 2"), edit(2, "return n + n")]
    best = run(repo, model, policy=QUICK.replace("[sampling]", f"[sampling]\nrivals = {rivals}")).findings[0]
    assert (best.verdict.label, len(best.tests)) == ("proven", fixed)


def test_a_strong_models_editor_goes_before_guesses_and_may_edit_any_file(repo, strong):
    base = {"rates.py": "RATE = 3\n", "test_calc.py": checking("fee(2) == 4")}
    repo.branch(base, {"calc.py": "from rates import RATE\n\n\ndef fee(n):\n    return RATE * n\n"})
    strong.preferences = {" n": " 2"}
    strong.fixer = "Edit rates.py\n<<<<<<< OLD\nRATE = 3\n=======\nRATE = 2\n>>>>>>> NEW\n"
    result = run(repo, strong, policy="[tests]\nreruns = 1\n")
    assert [(each.verdict.label, list(each.fix.files)) for each in result.findings] == [
        ("proven", ["rates.py"])
    ]
    assert [each.origin for unit in result.trace.units for each in unit.attempts] == [
        "resampling",
        "conversation",
    ]


def test_an_edit_that_fits_some_cases_of_a_test_is_not_offered(repo, model):
    tests = "import calc, pytest\n\n\n@pytest.mark.parametrize('n', [2, 3])\n"
    tests += "def test_it(n):\n    assert calc.twice(n) == 2 * n\n"
    repo.branch({}, {"calc.py": "def twice(n):\n    return n - 2\n", "test_calc.py": tests})
    model.editor = edit(2, "return n + 2")
    assert [finding.verdict.label for finding in run(repo, model).findings] == ["reproduced"]


def test_the_editor_is_told_the_line_that_only_the_failing_test_runs(repo, model):
    code = "def size(n):\n    if n < 0:\n        return n\n    return n\n"
    run(repo.branch({}, {"calc.py": code, "test_calc.py": checking("size(-1) == 1", "size(1) == 1")}), model)
    assert "The failure points to line 3." in model.prompts("editor")[0]


def test_a_fix_spans_files_and_reaches_an_unchanged_caller(repo, model):
    user = "from calc import scale\n\n\ndef triple(n):\n    return scale(n, by=3)\n"
    base = {"calc.py": "def scale(n, by):\n    return n * by\n", "user.py": user, ".cupper.toml": QUICK}
    head = {"calc.py": "def scale(n, factor):\n    return n + factor\n"}
    repo.branch(base | {"test_calc.py": checking("triple(2) == 6", module="user")}, head)
    model.editor = edit(2, "return n * factor")
    model.across = f"Part 1, {edit(2, 'return n * factor')}\nPart 2, {edit(2, 'return scale(n, factor=3)')}"
    [finding] = review(repo, model, command="fix").json["findings"]
    assert (finding["evidence"], finding["path"]) == ("proven", "calc.py")
    assert b"n * factor" in repo.read("calc.py") and b"factor=3" in repo.read("user.py")


@pytest.mark.parametrize("needs", ["corrects the fault", "Add it to itself"])
def test_a_small_editor_writes_the_function_again_and_only_its_changed_line_is_offered(repo, model, needs):
    code = 'def twice(n):\n    """Doubles."""\n    # Any number.\n    return abs(n)\n'
    repo.branch({}, {"calc.py": code, "test_calc.py": checking("twice(3) == 6", "twice(-4) == -8")})
    model.critic = comment(4, text="Add it to itself.")
    model.rewriter = about(needs, "```python\ndef twice(n):\n    return n + n\n```", "I cannot.")
    [finding] = run(repo, model, policy=QUICK).findings
    assert finding.verdict.label == "proven"
    assert finding.fix.edits[0].after.decode() == code.replace("abs(n)", "n + n")
    assert not model.prompts("editor")
