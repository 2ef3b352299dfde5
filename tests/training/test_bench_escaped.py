"""Mining shipped bugs from a history, and scoring their reviews."""

import json
import os
from datetime import date, timedelta
from unittest import mock

import pytest

from review.change.git import open_repository
from review.context.calibration import find_calibration, save_calibration
from review.runners.results import CheckRun
from review.verify.calls.languages import language_for, show_call
from tests.support.command import cupper, needs
from tests.support.model_server import about, comment
from tests.support.repositories import QUICK
from training.benchmarks.escaped.calibration import calibrate
from training.benchmarks.escaped.cases import EscapedCase, EscapedComment, EscapedResult
from training.benchmarks.escaped.changes import Origin, merged_changes
from training.benchmarks.escaped.replay import fails_alike
from training.benchmarks.escaped.scoring import read_call
from training.benchmarks.speed.pr_agent import PeerComment, comments_in

slow = pytest.mark.slow


class History:
    """Each commit is a month after the one before."""

    def __init__(self, repo):
        self.repo, self.day = repo, date(2025, 1, 1)

    def dated(self, days=31):
        self.day += timedelta(days)
        return mock.patch.dict(os.environ, GIT_COMMITTER_DATE=f"{self.day}T12:00:00Z")

    def commit(self, files, message="Change", days=31):
        with self.dated(days):
            return self.repo.commit(files, message)

    def change(self, name, source, *assertions, message="Change", days=31):
        """Of one module, whose tests become these."""
        tests = (f"\n\ndef test_{n}():\n    assert {name}.{each}\n" for n, each in enumerate(assertions))
        return self.commit(
            {f"{name}.py": source, f"test_{name}.py": f"import {name}\n{''.join(tests)}"}, message, days
        )


@pytest.fixture
def history(repo):
    history = History(repo)
    history.commit({".cupper.toml": QUICK})
    return history


def bench(history, *options):
    return cupper("bench", "escaped", "--project", history.repo.root, *options)


def mined(history, *options):
    cases = bench(history, "--mine-only", "--format", "json", *options).json["cases"]
    return {case["head"]: (case["kind"], case["fix"], case["test"]) for case in cases}


def test_corrected_lines_lead_to_the_merge_that_brought_them_past_a_rename_and_an_indentation(history):
    repo = history.repo
    history.commit({"old é.py": "def f(x):\n    # Why.\n    return x\n"})
    repo.git("switch", "--create", "topic")
    history.commit({"old é.py": "def f(x):\n    # Why.\n    x = abs(x)\n    return x\n"}, "Drop the sign")
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "topic", "--message", "Merge topic")
    merge = repo.git("rev-parse", "HEAD")
    history.commit({"old é.py": "def f(x):\n  # Why.\n  x = abs(x)\n  return x\n"})
    history.commit({"old é.py": None, "new.py": repo.read("old é.py")})
    fix = history.commit(
        {"new.py": "def f(x):\n  # Because.\n  x = round(x, mode='even' or 'a b')\n  return x\n"}
    )
    with open_repository(repo.root) as repository:
        changes = merged_changes(repository)
        assert changes[fix].origins_of_corrected_lines() == [Origin(merge, "old é.py", range(3, 4))]
        assert changes[merge].description.split() == ["Merge", "topic", "Drop", "the", "sign"]
        assert changes[fix].new_names_among({"mode", "even", "return", "Because"}) == {"mode", "even"}


@pytest.mark.parametrize(
    ("other", "is_alike"),
    [
        ("a.py:9: in g\n    g()\nE   ValueError: <A at 0x7f0000000fff> in b.py:7", True),
        ("a.py:3: in f\n    f()\nE   TypeError: <A at 0x7f0000000abc> in b.py:5", False),
    ],
)
def test_failures_are_alike_by_their_error_and_not_by_the_way_to_it(other, is_alike):
    one = "a.py:3: in f\n    f()\nE   ValueError: <A at 0x7f0000000abc> in b.py:5"
    runs = [CheckRun("", messages={"t": message}) for message in (one, other)]
    assert fails_alike("t", *runs) is is_alike
    assert not fails_alike("t", runs[0], CheckRun(""))


@pytest.mark.parametrize(
    ("path", "text"),
    [("a.py", "f([], key='g(1)')"), ("a.py", "Box(2).fill('a')"), ("a.js", "new Box(2).fill([1, 2])")],
)
def test_a_generated_input_is_read_back_from_its_finding(path, text):
    language = language_for(path)
    assert show_call(language, read_call(text, language)) == text


@slow
def test_what_cannot_be_mined_is_refused_with_its_cause(history, tmp_path):
    history.change("text", "def first(s):\n    return s[0]\n", "first('ab') == 'a'")
    history.change("text", "def first(s):\n    return s[:1]\n", "first('') == ''", days=0)  # never shipped
    bench(history, "--mine-only").assert_one_line(3, "no shipped bug", "no commit both changes a test")
    bench(history, "--data", "x", "--limit", "1").assert_one_line(2, "--limit cannot be used with --data")
    history.repo.git("clone", "--depth=1", history.repo.root.as_uri(), tmp_path / "shallow")
    run = cupper("bench", "escaped", "--mine-only", "--project", tmp_path / "shallow")
    run.assert_one_line(2, "shallow clone", "--unshallow")


@slow
def test_mining_keeps_shipped_bugs_and_leaves_out_features_reversals_and_older_bugs(history, tmp_path):
    change = history.change
    lasting = "def sign(x):\n    if x < 0:\n        return -1\n    if x:\n        return 1\n    return 0\n"
    control = change("signs", lasting, "sign(-2) == -1")
    change("old", "def half(x):\n    return x // 2\n", "half(4) == 2")
    change("old", "def half(n):\n    return n // 2\n", "half(4) == 2")
    change("old", "def half(n):\n    return n / 2\n", "half(4) == 2", "half(1) == 0.5")
    change("option", "def show(x):\n    return str(x)\n", "show(1) == '1'")
    with_option = "def show(x, width=0):\n    return str(x).rjust(width)\n"
    change("option", with_option, "show(1) == '1'", "show(1, width=2) == ' 1'", message="Fix a bug")
    change("mind", "def limit():\n    return 5\n", "limit() == 5")
    change("mind", "def limit():\n    return 6\n", "limit() == 6")
    change("mind", "def limit():\n    return 5\n", "limit() == 5")
    change("ends", "def last(s):\n    return s[-1:]\n", "last('ab') == 'b'")
    broke = change("ends", "def last(s):\n    return s[-1]\n", "last('ab') == 'b'")
    restored = change("ends", "def last(s):\n    return s[-1:]\n", "last('ab') == 'b'", "last('') == ''")
    added = change("text", "def first(s):\n    return s[0]\n", "first('ab') == 'a'")
    fixed = change("text", "def first(s):\n    return s[:1]\n", "first('ab') == 'a'", "first('') == ''")

    options = ("--save-cases", tmp_path / "cases.jsonl")
    assert mined(history, *options) == {
        added: ("new-code", fixed, "test_text.py::test_1"),
        broke: ("regression", restored, "test_ends.py::test_1"),
        control: ("sound", None, ""),
    }
    rejected = (tmp_path / "cases.jsonl.rejected").read_text()
    assert all(words in rejected for words in ("a feature", "a change of mind", "failed alike before"))
    again = bench(history, "--mine-only", *options)
    assert "Trying" not in again.err and len(again.out.splitlines()) == 3


@slow
@needs("node")
def test_a_javascript_regression_is_mined(history):
    def change(body, *cases):
        tests = (f"test('of {a}', () => assert.equal(last({a!r}), {b!r}));\n" for a, b in cases)
        head = "const test = require('node:test'), assert = require('assert'), last = require('../last');\n"
        source = f"module.exports = function last(s) {{\n  return {body};\n}};\n"
        return history.commit({"last.js": source, "test/last.js": head + "".join(tests)})

    history.commit({"package.json": json.dumps({"scripts": {"test": "node --test"}})})
    change("s.slice(-1)", ("ab", "b"))
    broke = change("s[s.length - 1]", ("ab", "b"))
    fix = change("s.slice(-1)", ("ab", "b"), ("", ""))
    assert mined(history) == {broke: ("regression", fix, "test/last.js::of")}


@slow
def test_with_no_model_an_input_and_an_example_count_where_the_later_fix_ends_them(history):
    mean = "def mean(values: list[int]):\n    return sum(values) / {}\n"
    twice = 'def twice(x):\n    """\n    >>> twice(3)\n    6\n    """\n    return {}\n'
    history.change("stats", mean.format("max(len(values), 1)"), "mean([1, 3]) == 2")
    history.change("stats", mean.format("len(values)"), "mean([1, 3]) == 2", message="Simplify the mean")
    history.change("twin", twice.format("x + x"), "twice(2) == 4")
    history.change("twin", twice.format("x * x"), "twice(2) == 4")
    tests = ("mean([1, 3]) == 2", "mean([]) == 0")
    history.change("stats", mean.format("(len(values) or 1)"), *tests, message="Allow no values")
    history.change("twin", twice.format("2 * x"), "twice(2) == 4", "twice(5) == 10")
    out = bench(history, "--no-model").out
    assert "caught 2 of 2 shipped bugs" in out and "median review made 0 requests" in out, out
    assert "Simplify the mean\n  Fixed by" in out and "Allow no values\n  Caught" in out
    assert "not complete: 0 of 2" in out


def opinions(kind, is_on_fault, *confidences):
    case = EscapedCase.model_construct(kind=kind)
    comments = (
        EscapedComment(label="unverified", is_on_fault=is_on_fault, confidence=e) for e in confidences
    )
    return [(case, EscapedResult(case="", model="", comments=[each])) for each in comments]


def test_a_threshold_is_the_lowest_that_is_precise_and_quiet_and_is_kept_for_that_model(tmp_path):
    noise = opinions("sound", False, *[0.5] * 10)
    unsure = calibrate(opinions("regression", True, *[0.4] * 6) + noise, passes_control=True)
    assert (unsure.threshold, unsure.precision, unsure.is_strong) == (None, 0.375, True)
    sure = calibrate(opinions("regression", True, 0.9, 0.8, 0.8, 0.7, 0.7, 0.6) + noise, passes_control=False)
    assert (sure.threshold, sure.precision, sure.is_strong) == (0.6, 1, False)
    save_calibration(tmp_path, "big", sure)
    assert find_calibration(tmp_path, "big", {"editor": "e"}) == sure
    assert find_calibration(tmp_path, "big", {"selector": "s"}) is None


@slow
def test_a_model_is_calibrated_on_real_changes_with_nothing_run(history, model, tmp_path):
    cases, base = [], history.commit({"README.md": "Tools\n"})
    for number in range(20):
        kind, path = ("sound", "regression")[number % 2], f"tool{number}.py"
        head = history.commit({path: f"def {kind}():\n    return {number}\n"})
        fault = {"fix": head, "path": path, "lines": [2, 2]} if number % 2 else {}
        cases.append(json.dumps({"id": path, "kind": kind, "base": base, "head": head, **fault}))
        base = head
    (data := tmp_path / "cases.jsonl").write_text("\n".join(cases))
    model.critic, model.selector = comment(2), about("def regression", 0.8, otherwise=0.3)
    options = ["--data", data, "--endpoint", model.url, "--calibrate"]
    bench(history, *options, "--case", "tool1.py").assert_one_line(2, "needs 20 cases")
    done = cupper("bench", "escaped", "--project", history.repo.root, *options, CUPPER_HOME=str(tmp_path))
    assert "100% precise" in done.out
    assert find_calibration(tmp_path, "scripted", {}).threshold == pytest.approx(0.8)


def test_pr_agents_comments_are_read_from_both_of_its_commands():
    review = (
        "### **Tests**\n### Recommended focus areas for review\n\n#### \n**Crash**\n\nOn an empty list.\n\n"
    )
    improve = "# Suggestions\n\n### a.py [3-4]\n\nGuard it.\n\n### b c.py [7]\n\nRename it."
    assert comments_in(review, improve) == [
        PeerComment("**Crash**\n\nOn an empty list."),
        PeerComment("### a.py [3-4]\n\nGuard it.", "a.py", 3, 4),
        PeerComment("### b c.py [7]\n\nRename it.", "b c.py", 7, 7),
    ]
