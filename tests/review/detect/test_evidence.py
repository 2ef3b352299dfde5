"""Evidence where no test fails, in the real sandbox."""

import json
import subprocess
import sys

import pytest
from sqlmodel import select

from bot.open_log import open_log
from bot.settings import read_settings
from bot.store.log import Circumstances, LoggedFinding
from tests.support.command import cupper, needs, review, verify
from tests.support.model_server import edit
from tests.support.repositories import QUICK
from tests.support.reviewing import run
from training.data.preferences import answers_in

CLAMP = '''\
def clamp(x, low, high):
    """
    >>> clamp(5, 0, 3)
    3
    >>> clamp(1, 0, 3)
    1
    """
    return max(low, %s(x, high))
'''
GRADE = "def grade(points):\n    if points >= 50:\n        return 'pass'\n    return 'fail'\n"
REGRADE = "def grade(points):\n    return 'pass' if points %s 50 else 'fail'\n"
GRADE_TEST = (
    "from marks import grade\n\n\ndef test_it():\n    assert (grade(80), grade(3)) == ('pass', 'fail')\n"
)
MEAN = "def mean(values: list[float]):\n    %s\n    return sum(values) / len(values)\n"
NO_OWN_TESTS = QUICK + "own_tests = false\n"


def reasons(result):
    return [f"{finding.verdict.label}: {finding.verdict.reason}" for finding in result.findings]


def sure_of_refactoring(model):
    model.refactors = 0.95


def passes_pytest(repo, test):
    repo.write({"test_pasted.py": test})
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "test_pasted.py"]
    return subprocess.run(command, cwd=repo.root, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}).returncode == 0


def test_an_example_proves_a_fix_in_a_project_with_no_tests_and_verify_agrees(repo, model):
    repo.branch({".cupper.toml": QUICK}, {"pkg/__init__.py": "", "pkg/size.py": CLAMP % "max"})
    model.editor = [edit(8, "return 3"), edit(8, "return max(low, min(x, high))")]
    [finding] = review(repo, model).json["findings"]
    assert (finding["evidence"], finding["output"]) == ("proven", "clamp(1, 0, 3)\nexpected: 1\nactual:   3")
    assert "min(x, high)" in finding["fix"]["patch"]
    assert verify(repo, finding["fix"]["patch"].encode()).json["evidence"] == "proven"


@pytest.mark.parametrize(
    "cheat",
    [
        edit(4, "    5\n    >>> clamp(1, 0, 3)\n    3", end=6),
        edit(8, "    if x == 5:\n        return 3\n    return x"),
    ],
)
def test_an_example_is_not_met_by_rewriting_it_or_by_answering_it_alone(repo, model, cheat):
    repo.branch({}, {"size.py": CLAMP % "max"})
    model.editor = cheat
    [finding] = run(repo, model).findings
    assert (finding.verdict.label, finding.fix) == ("reproduced", None)


def test_examples_that_were_stale_unsteady_or_incomplete_are_not_laid_on_the_change(repo, model):
    code = 'def f(x):\n    """\n    >>> f(1)\n    7\n%s    """\n    return %s\n'
    new = "    >>> f(__import__('time').time_ns())\n    5\n    >>> f(widget)\n    5\n"
    repo.branch({"a.py": code % ("", "x")}, {"a.py": code % (new, "+x")})
    assert run(repo, model).findings == ()


@pytest.mark.slow
def test_examples_that_outlast_the_timeout_are_not_passed_over_in_silence(repo, model):
    code = 'import time\n\n\ndef f():\n    """\n    >>> f()\n    1\n    """\n    time.sleep(60)\n'
    policy = QUICK.replace("[tests]", "[tests]\ntimeout = 1") + "inputs = 0\n"
    notes = run(repo.branch({}, {"a.py": code}), model, policy=policy).notes
    assert any(note.startswith("The examples in a.py were not checked") for note in notes)


def test_an_example_in_the_description_counts_unless_it_shows_the_old_behaviour(repo, model):
    message = "Fix the mark\n\ngrade(50) returns 'pass', which is too kind. grade(51) should return 'fail'."
    repo.branch({"marks.py": GRADE}, {"marks.py": REGRADE % ">"}, message)
    assert reasons(run(repo, model)) == [
        "reproduced: the description's example `grade(51)` fails with this change"
    ]


def test_a_faulty_refactoring_is_reproduced_with_a_test_that_fails_until_it_is_fixed(repo, model):
    model.be_strong()
    base = {"marks.py": GRADE, "test_marks.py": GRADE_TEST, ".cupper.toml": NO_OWN_TESTS}
    repo.branch(base, {"marks.py": REGRADE % ">"}, "Simplify grade")
    [finding] = review(repo, model).json["findings"]
    assert finding["body"] == "`grade(50)` returns 'fail'; on the base it returns 'pass'."
    assert (finding["evidence"], finding["start_line"], finding["fix"]) == ("reproduced", 2, None)
    assert not passes_pytest(repo, finding["regression_test"])
    repo.write({"marks.py": REGRADE % ">="})
    assert passes_pytest(repo, finding["regression_test"])


@pytest.mark.parametrize(
    ("sign", "tests", "judge"),
    [
        (">=", "", lambda model: model.be_strong()),
        (">", "", lambda model: model.be_strong(fault=20)),
        (">", "", lambda model: None),
        (">", "\n\ndef test_mark():\n    assert grade(50) == 'fail'\n", sure_of_refactoring),
    ],
    ids=["sound", "judged to be meant", "a small model is unsure", "a new test wants it"],
)
def test_a_sound_refactoring_or_a_difference_that_may_be_meant_gets_no_comment(
    repo, model, sign, tests, judge
):
    judge(model)
    head = {"marks.py": REGRADE % sign, "test_marks.py": GRADE_TEST + tests}
    result = run(repo.branch({"marks.py": GRADE, "test_marks.py": GRADE_TEST}, head, "Refactor"), model)
    assert result.findings == () and any("generated inputs on 1 changed" in note for note in result.notes)


@pytest.mark.parametrize(
    ("policy", "adapter", "score", "is_reported"),
    [
        ("differences = true", "an-adapter", 0.9, True),
        ("differences = true", "an-adapter", 0.6, False),
        ("differences = true", "", 0.9, False),
        ("", "an-adapter", 0.9, False),
    ],
    ids=["believed", "doubted", "untuned", "by default"],
)
def test_a_small_models_tuned_selector_judges_differences_if_asked(
    repo, model, policy, adapter, score, is_reported
):
    model.selector = score
    base = {"marks.py": GRADE, "test_marks.py": GRADE_TEST, ".cupper.toml": NO_OWN_TESTS + policy}
    repo.branch(base, {"marks.py": REGRADE % ">"})

    findings = review(repo, model, CUPPER_SELECTOR_ADAPTER=adapter, CUPPER_NO_LOG="").json["findings"]

    assert [each["evidence"] for each in findings] == ["reproduced"] * is_reported
    if is_reported:
        [asked] = model.prompts("selector")
        assert "`grade(50)` returns 'fail', and before this change it returns 'pass'." in asked
        with (log := open_log(read_settings())).session() as session:
            logged = session.exec(select(LoggedFinding)).one()
        log.decide(logged.id, "disliked", Circumstances(), actor="maintainer")
        [row] = map(
            json.loads, cupper("feedback", "export", "--format", "selector", "--private").out.splitlines()
        )
        assert (row["prompt"][-1]["content"], row["completion"][0]["content"]) == (asked, "No")


@pytest.mark.parametrize(
    ("line", "is_a_bug"),
    [("pass", True), ('"""Of a non-empty list."""', False), ("assert values", False)],
)
def test_a_crash_is_a_bug_unless_a_precondition_rules_its_input_out(repo, model, line, is_a_bug):
    found = reasons(run(repo.branch({}, {"stats.py": MEAN % line}), model))
    assert (
        found
        == ["reproduced: `mean([])` raises ZeroDivisionError: division by zero; the function is new"]
        * is_a_bug
    )


@pytest.mark.slow
def test_a_hang_is_shrunk_and_reported_once_for_a_function_and_its_caller(repo, model):
    code = (
        "def halvings(n: int):\n    while n != 1:\n        n //= 2\n\n\ndef twice(n: int):\n    halvings(n)\n"
    )
    result = run(repo.branch({}, {"a.py": code}), model)
    [reason] = reasons(result)
    assert "`halvings(0)` does not return within 2 s" in reason
    assert "The fault in `halvings` shows in `twice` too" in result.notes


def test_the_selector_judges_a_difference_from_its_outputs_and_the_authors_words(repo, strong):
    repo.branch({"marks.py": GRADE, "test_marks.py": GRADE_TEST}, {"marks.py": REGRADE % ">"}, "Use UTC")
    assert run(repo, strong, policy=NO_OWN_TESTS).findings[0].confidence == 0.95
    assert all(words in strong.prompts("intent")[-1] for words in ("Use UTC", "grade(50)", "returns 'fail'"))


def test_chance_is_no_difference(repo, model):
    sure_of_refactoring(model)
    code = "import random\n\n\ndef roll(n: int):\n    return %s\n"
    repo.branch({"a.py": code % "random.random() + n"}, {"a.py": code % "n + random.random()"}, "Tidy")
    assert run(repo, model).findings == ()


def test_the_model_gives_inputs_but_no_results_and_no_code(repo, model):
    repo.branch({}, {"a.py": "def last(items):\n    return items[len(items) - 1]\n"})
    model.prober = ["last([4, 5]) == 99", "last(__import__('os').abort())", "last([1], 2)"]
    result = run(repo, model)
    assert reasons(result) == [
        "reproduced: `last([])` raises IndexError: list index out of range; the function is new"
    ]
    taught = [each for trace in result.trace.units for each in answers_in(trace, [])]
    assert {each.text: each.is_good for each in taught} == {"last([])": True, "last([1], 2)": False}
    assert {each.prompt[-1].content for each in taught} == {*model.prompts("prober")}


def test_inputs_come_from_a_table_of_tests_and_reach_methods(repo, model):
    sure_of_refactoring(model)
    box = "class Box:\n    def __init__(self, n):\n        self.n = n\n\n"
    box += "    def fits(self, m: int):\n        return m %s self.n\n"
    tests = (
        "import pytest\nfrom marks import *\n\n\n@pytest.mark.parametrize('n', [80, 3])\n"
        "def test_it(n):\n    assert grade(n) and Box(2)\n"
    )
    head = {"marks.py": REGRADE % ">" + box % "<"}
    repo.branch({"marks.py": GRADE + box % "<=", "test_marks.py": tests}, head, "Refactor")
    found = run(repo, model, policy=NO_OWN_TESTS).findings
    assert [each.verdict.evidence.failing_input.call for each in found] == ["grade(50)", "Box(2).fits(2)"]


def test_nothing_is_made_up_and_run_outside_the_sandbox(repo, model, tmp_path):
    code = f'def touch(n: int):\n    """touch(1) == 2"""\n    open({str(tmp_path / "ran")!r}, "w")\n'
    run = review(repo.branch({}, {"a.py": code}), model, "--sandbox", "none")
    assert (run.json["findings"], (tmp_path / "ran").exists()) == ([], False)


@needs("node")
@pytest.mark.parametrize("export", ["module.exports = { grade };", "export { grade };"])
@pytest.mark.quick_cases("module.exports")
def test_javascript_is_compared_with_its_base(repo, model, export):
    sure_of_refactoring(model)
    code = "/** @param {number} n */\nfunction grade(n) {\n  return n %s 50 ? ['pass'] : [];\n}\n" + export
    manifest = json.dumps({"type": "commonjs" if "module" in export else "module"})
    repo.branch({"marks.js": code % ">=", "package.json": manifest}, {"marks.js": code % ">"}, "Tidy")
    [finding] = run(repo, model).findings
    assert finding.verdict.reason == "`grade(50)` returns []; on the base it returns [ 'pass' ]"
    repo.write({"pasted.test.mjs": f"import test from 'node:test';\n{finding.regression_test}"})
    for sign, code_wanted in ((">", 1), (">=", 0)):
        repo.write({"marks.js": code % sign})
        assert subprocess.run(["node", "pasted.test.mjs"], cwd=repo.root).returncode == code_wanted


@needs("node", "npm")
@pytest.mark.registry
@pytest.mark.slow
def test_a_typescript_example_proves_a_fix(repo, model):
    code = (
        "import { one } from './one';\n\n/**\n * @example\n * next(2) // => 3\n */\n"
        "export function next(n: number): number {\n  return n - one;\n}\n"
    )
    base = {
        "package.json": '{"devDependencies": {"esbuild": "0.25"}}',
        "one.ts": "export const one: number = 1;\n",
    }
    model.editor = edit(2, "return n + one;")
    repo.branch(base | {".cupper.toml": QUICK}, {"next.ts": code})
    [finding] = review(repo, model).json["findings"]
    assert (finding["evidence"], finding["tests"]["fixed"]) == (
        "proven",
        ["the documented example `next(2)`"],
    )


def test_a_tests_cases_count_together_and_its_namesakes_are_not_the_changes_own(repo, model):
    tests = "import box, pytest\n\n\n@pytest.mark.parametrize('n', %s)\n"
    tests += "def test_fits(n):\n    assert box.fits(n)\n"
    code = "def fits(n):\n    return n %s 3\n"
    base = {"box.py": code % "<", "test_box.py": tests % [1, 2], "test_other.py": tests % [0]}
    repo.branch(base, {"box.py": code % "<=", "test_box.py": tests % [1, 2, 3]}, "Fix the last place")
    assert "New or changed tests that fail without the rest of this change: 1 of 1" in run(repo, model).notes


@pytest.mark.parametrize(
    "beside",
    [
        {"box.py": "def fits(n):\n    return n < 3  # three is full\n"},
        {"benches/b.py": "def b():\n    print(1)\n"},
        pytest.param({"box.pyi": "def fits(n: int) -> bool: ...\n"}, marks=pytest.mark.slow),
    ],
)
def test_comments_benchmarks_and_stubs_are_not_expected_to_be_tested(repo, model, beside):
    tests = "import box\n\n\ndef test_one():\n    assert box.fits(1)\n"
    more = (
        {"test_box.py": tests + "\n\ndef test_two():\n    assert box.fits(2)\n"} if "box.py" in beside else {}
    )
    repo.branch({"box.py": "def fits(n):\n    return n < 3\n", "test_box.py": tests}, beside | more)
    notes = "\n".join(run(repo, model).notes)
    assert "0 failed" in notes and "without this change" not in notes and "no test executes" not in notes


def test_an_expression_is_not_said_to_be_left_where_it_was_rewritten(repo, model):
    code = "def names(items):\n    return ''.join(\n        %s\n    )\n"
    words = "each.name for each in reversed(items)"
    repo.branch({"box.py": code % f"({words})"}, {"box.py": code % words}, "Fix the brackets")
    assert "leaves it at" not in "\n".join(run(repo, model).notes)


def test_an_import_is_no_pattern_and_a_statement_that_never_runs_is_not_mutated(repo, model):
    code = "from os.path import join%s\n\n\ndef one():\n    return 1\n"
    unused = "\n\ndef unused(box):\n    return (\n        box.size + 1\n    )\n"
    base = {
        "box.py": code % "",
        "other.py": code % "",
        "test_box.py": "import box\ndef test_one(): box.one()\n",
    }
    repo.branch(base, {"box.py": code % ", split" + unused}, "Add a function")
    notes = "\n".join(run(repo, model).notes)
    assert "no test executes: box.py:8" in notes and "mutations" not in notes and "leaves it" not in notes


def test_an_edit_that_brings_in_a_parameter_is_no_pattern(repo, model):
    code = "def line(words, sep):\n    return %s.join(sorted(words))\n"
    other = {"other.py": code % "' '"}
    repo.branch({"box.py": code % "' '", **other}, {"box.py": code % "sep"}, "Fix the separator")
    assert "leaves it at" not in "\n".join(run(repo, model).notes)


@pytest.mark.slow
def test_the_changes_own_tests_are_reviewed_and_the_places_that_it_left_are_listed(repo, model):
    code = (
        "def has_room(used, size):\n    if size is None:\n        return %s\n    return used + 1 %s size\n"
        "\n\ndef may_add(used, size):\n    return used + 1 < size\n"
    )
    tests = "from box import *\n\n\ndef test_old():\n    assert has_room(0, 5)\n"
    new = "\n\ndef test_full():\n    assert has_room(4, 5)\n\n\ndef test_idle():\n    assert has_room(1, 5)\n"
    head = {"box.py": code % ("bool(1)", "<="), "test_box.py": tests + new}
    repo.branch({"box.py": code % ("True", "<"), "test_box.py": tests}, head, "Fix the last place")
    result = run(repo, model, policy="[tests]\nreruns = 1\n")
    notes = "\n".join(result.notes)
    assert result.findings == ()
    assert "this change: 1 of 2; test_box.py::test_idle would pass anyway" in notes
    assert "Changed lines that no test executes: box.py:3\n" in notes
    assert "they still pass with `-` for `+` at box.py:4" in notes and "`<` for `<=`" not in notes
    assert notes.count("rewrites `used + 1 < size` in box.py, and leaves it at box.py:8") == 1


@pytest.mark.parametrize("left_behind", [None, pytest.param("PASS_MARK = 50\n", marks=pytest.mark.slow)])
def test_a_moved_function_is_compared_with_its_old_self(repo, model, left_behind):
    sure_of_refactoring(model)
    moved = {"grades.py": GRADE.replace(">=", ">"), "test_marks.py": GRADE_TEST.replace("marks", "grades")}
    repo.branch(
        {"marks.py": GRADE, "test_marks.py": GRADE_TEST}, {"marks.py": left_behind, **moved}, "Refactor"
    )
    [reason] = reasons(run(repo, model, policy=NO_OWN_TESTS))
    assert "grade(50)" in reason and "on the base it returns 'pass'" in reason
