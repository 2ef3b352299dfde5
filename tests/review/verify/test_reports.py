"""Test runners' reports and manifests, in forms that the real toolchains here do not produce."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.runners.cargo import CargoRunner
from review.runners.go import GoRunner
from review.runners.junit import JUnitRunner
from review.runners.node import NodeRunner, with_node_options
from review.runners.protocol import Order
from review.runners.pytest import PytestRunner
from review.sandbox.protocol import JobResult, Places
from review.toolchains.node_scripts import can_select_files, expand_scripts
from review.toolchains.python_requirements import poetry_range

ORDER = Order("go test", Places(*map(Path, ["/tree", "/tools", "/in", "/out"])))


def read(runner, output="", **outputs):
    return runner.read(
        ORDER, JobResult(1, output, 0, None, {f"{name}-1": text for name, text in outputs.items()})
    )


def test_junit_keeps_namesakes_apart_and_a_retried_failure_is_a_failure():
    cases = '<testcase name="a"/><testcase name="a"><error message="boom"/></testcase>'
    cases += '<testcase name="b"><skipped/></testcase><testcase name="c"><flakyFailure/></testcase>'
    report = read(
        JUnitRunner(["*"]), junit=f'<testsuites><testsuite name="s">{cases}</testsuite></testsuites>'.encode()
    )
    assert report.outcomes == {"s::a": "passed", "s::a #2": "failed", "s::b": "skipped", "s::c": "failed"}
    assert report.messages["s::a #2"] == "boom"


def test_surefires_display_names_stay_under_a_class_that_can_be_asked_for():
    runner = JUnitRunner(["*"], select=lambda classes: f"-Dtest={','.join(classes)}")
    cases = (
        '<testcase classname="when empty" name="pops"/><testcase classname="a.StackTest$Full" name="pushes"/>'
    )
    outputs = {"junit-100001-TEST-a.StackTest.xml": f"<testsuite>{cases}</testsuite>".encode()}
    died = JobResult(0, "[ERROR] The forked VM terminated without properly saying goodbye.", 0, None, outputs)
    report = runner.read(ORDER, died)
    assert list(report.outcomes) == ["a.StackTest::when empty pops", "a.StackTest$Full::pushes"]
    assert report.cut_short
    assert (
        "-Dtest=a.StackTest\n" in runner.invoke(replace(ORDER, only=["a.StackTest::when empty pops"])).script
    )
    assert "-Dtest" not in runner.invoke(replace(ORDER, only=["when empty::pops"])).script


def test_an_ignored_failure_with_no_report_is_not_a_pass():
    totals = "[ERROR] Tests run: 2, Failures: 1, Errors: 0, Skipped: 0\n"
    assert read(JUnitRunner(["*"]), totals).outcomes == {"(whole suite)": "failed"}
    assert read(JUnitRunner(["*"]), totals, junit=b"<testsuite><testcase/></testsuite>").cut_short
    assert not read(
        JUnitRunner(["*"]), totals, junit=b"<testsuite><testcase><error/></testcase></testsuite>"
    ).cut_short


def test_a_go_test_that_never_ends_has_failed_and_may_hide_others():
    events = [{"Action": "run", "Package": "p", "Test": "TestA"}, {"Action": "fail", "Package": "p"}]
    report = read(GoRunner(), go="\n".join(map(json.dumps, events)).encode())
    assert (report.outcomes, report.cut_short) == ({"p::TestA": "failed"}, "a crash in p")


RUST_BINARY = b"     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)\n\nrunning 3 tests\n"


def test_a_rust_binary_that_dies_is_not_a_pass():
    report = read(CargoRunner(), cargo=RUST_BINARY + b"test one ... ok\n")
    assert report.unloaded == {"a (tests/a.rs)"} and report.cut_short


def test_rust_results_are_read_through_whatever_else_is_printed():
    lines = (
        b"noisetest one ... ok?FAILED\ntest ui/x.rs ... ok\ntest two ... FAILED?ok\ntest three ... ?ignored\n"
    )
    end = (
        b"\nfailures:\n\nfailures:\n    one\n\ntest result: FAILED. 1 passed; 1 failed; 1 ignored; 0 measured"
    )
    report = read(CargoRunner(), cargo=RUST_BINARY + lines + end)
    assert (list(report.outcomes.values()), report.cut_short) == (["failed", "passed", "skipped"], None)


PIECES = [
    '{"',
    "testResults",
    '":',
    "[",
    "]",
    "}",
    "<testsuite>",
    "<testcase/>",
    "\n",
    "finished",
    "1",
    "test a ... ",
    "\0",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_a_broken_report_never_passes_a_test(text):
    for runner, name in [
        (PytestRunner(), "pytest"),
        (JUnitRunner(["*"]), "junit"),
        (NodeRunner(True, True), "jest"),
        (GoRunner(), "go"),
        (CargoRunner(), "cargo"),
    ]:
        report = read(runner, text, **{name: text.encode()})
        assert report is None or "passed" not in report.outcomes.values()


@pytest.mark.parametrize(
    ("written", "standard"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("~1.2", ">=1.2,<1.3"),
        ("1.*", "==1.*"),
        (">=1 <2", ">=1,<2"),
        ("*", ""),
    ],
)
def test_poetrys_ranges(written, standard):
    assert poetry_range(written) == standard


def test_package_scripts_are_expanded_with_their_pre_scripts():
    scripts = {
        "pretest": "tsc",
        "test": "npm run unit -- --ci && yarn loop",
        "unit": "jest",
        "loop": "a || b",
    }
    assert list(expand_scripts("npm test", scripts)) == ["tsc", "jest --ci", "(a || b)"]


@pytest.mark.parametrize(
    ("command", "steps", "can_select"),
    [
        ("npm run unit", ["vitest", "node test/e2e.js"], True),
        ("npm run unit --workspaces", ["npm run unit --workspaces"], True),
        ("run-s build 'test:*'", ["tsc", "jest a", "jest b"], True),
        ("run-s missing", ["run-s missing"], False),
        ("npm run build && yarn test:a -i", ["tsc", "jest a -i"], True),
        ("npx jest -c jest.config.js", ["npx jest -c jest.config.js"], True),
        ("jest && node --test", ["jest", "node --test"], True),
        ('concurrently "npm:test:a" "npm run unit"', ["jest a", "vitest", "node test/e2e.js"], True),
        ("node --test --test-coverage-lines=9", ["node --test --test-coverage-lines=9"], False),
    ],
)
def test_files_are_picked_where_a_script_comes_to_a_known_runner(command, steps, can_select):
    scripts = {"unit": "vitest", "postunit": "node test/e2e.js && codecov", "build": "tsc"}
    scripts |= {"test:a": "jest a", "test:b": "jest b", "test:b:watch": "jest --watch"}
    assert list(expand_scripts(command, scripts)) == steps
    assert can_select_files(steps) == can_select


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("NODE_OPTIONS='a b' printenv NODE_OPTIONS", "ours a b"),
        ('NODE_OPTIONS="a $NODE_OPTIONS" printenv NODE_OPTIONS', "a ours"),
        ('echo "NODE_OPTIONS=a"', "NODE_OPTIONS=a"),
    ],
)
def test_a_commands_own_node_options_join_cuppers(command, printed):
    output = subprocess.check_output(with_node_options("ours", command), shell=True, text=True, env={})
    assert output.split() == printed.split()


def test_a_failed_install_is_told_by_its_cause_and_not_by_npms_advice():
    lines = ["code E404", "404 Not Found - GET left-pad", "404", "404 Note that you can also install from a"]
    lines += ["404 tarball, folder, http url, or git url.", "A complete log of this run can be found in: x"]
    output = "".join(f"npm error {line}\n" for line in lines)
    assert JobResult(1, output, 0).last_words.endswith("Not Found - GET left-pad")
