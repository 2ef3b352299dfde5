"""Test runners' reports and manifests, in forms that the real toolchains here do not produce."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.verify.runners.cargo import CargoRunner
from review.verify.runners.go import GoRunner
from review.verify.runners.junit import JUnitRunner
from review.verify.runners.node import NodeRunner
from review.verify.runners.protocol import Order
from review.verify.runners.pytest import PytestRunner
from review.verify.sandbox.protocol import JobResult, Places
from review.verify.toolchains.node_scripts import expand_scripts
from review.verify.toolchains.python_requirements import poetry_range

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


def test_a_go_test_that_never_ends_has_failed():
    events = [{"Action": "run", "Package": "p", "Test": "TestA"}, {"Action": "fail", "Package": "p"}]
    assert read(GoRunner(), "\n".join(map(json.dumps, events))).outcomes == {"p::TestA": "failed"}


def test_a_rust_binary_that_dies_is_not_a_pass():
    output = (
        "     Running tests/a.rs (target/debug/deps/a-0123456789abcdef)\nrunning 2 tests\ntest one ... ok\n"
    )
    assert read(CargoRunner(), output).unloaded == {"a (tests/a.rs)"}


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
        (GoRunner(), "none"),
        (CargoRunner(), "none"),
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


def test_a_failed_install_is_told_by_its_cause_and_not_by_npms_advice():
    lines = ["code E404", "404 Not Found - GET left-pad", "404", "404 Note that you can also install from a"]
    lines += ["404 tarball, folder, http url, or git url.", "A complete log of this run can be found in: x"]
    output = "".join(f"npm error {line}\n" for line in lines)
    assert JobResult(1, output, 0).last_words.endswith("Not Found - GET left-pad")
