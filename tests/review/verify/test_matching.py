"""The same test under another id, and what `judge` makes of runs."""

import ast
from pathlib import Path

import pytest

from review.runners.results import CheckRun
from review.verify.blocked import Gaps
from review.verify.comparison import Comparison
from review.verify.evidence import Evidence, ProbeCheck, judge
from review.verify.matching import base_matched_to_head, matched_to_head
from review.verify.reproduction import ProbeResult, Reproduction

ROOT = Path(__file__).parents[3]


def run(tests, **details):
    """A test's value is True where it passes, or else what it printed."""
    messages = {test: each for test, each in tests.items() if each is not True}
    outcomes = {test: "failed" if test in messages else "passed" for test in tests}
    blocked = Gaps(details.get("missing", {})).blocked(messages)
    return CheckRun("test", int(bool(messages)), outcomes, messages, blocked=blocked, **details)


@pytest.mark.parametrize(
    ("head", "with_fix", "label"),
    [
        ({"t::a[EUT]": "no", "t::a[USD]": True}, {"t::a[EUR]": True, "t::a[USD]": True}, "proven"),
        ({"t::rate of EUT": "no"}, {"t::rate of EUR": True}, "proven"),
        ({"p::TestRate/EUT": "no"}, {"p::TestRate/EUR": True}, "proven"),
        ({"t::a[EUT]": "no", "t::a[USD]": True}, {"t::a[USD]": True}, "rejected"),
        ({"t::a[1]": True, "t::b": "no"}, {"t::a[2]": "no", "t::b": True}, "rejected"),
        ({"t::a": True, "t::b": "no"}, {"t::c": True, "t::b": True}, "rejected"),
        ({"t::a[1]": True, "t::b[1]": "no"}, {"t::b[1]": True, "t::b[2]": True}, "rejected"),
        ({"t::a": "[Errno -3] Temporary failure in name resolution"}, {"t::a": True}, "unverified"),
    ],
)
def test_a_case_is_followed_when_a_fix_changes_its_id(head, with_fix, label):
    comparison = Comparison(run(head), with_fix=matched_to_head(run(with_fix), run(head)))
    assert judge(Evidence((comparison,))).label == label


@pytest.mark.parametrize(
    ("base", "head", "blamed"),
    [
        ({"old.py::a": "old.py:3: 9 != 27"}, {"new.py::a": "new.py:8: 9 != 28"}, []),
        ({"t.py::a": "t.py:3: in a 9 != 27"}, {"t.py::C::b": "t.py:5: in b 9 != 27"}, []),
        ({"t.py::a[0]": "9 != 27", "t.py::a[1]": True}, {"t.py::a[0]": True, "t.py::a[1]": "9 != 27"}, []),
        ({"t.py::a": "9 != 27"}, {"t.py::b": "4 != 5"}, ["t.py::b"]),
        ({"t.py::a": "9 != 27"}, {"t.py::a": "9 != 27", "t.py::b": "9 != 27"}, ["t.py::b"]),
        ({"t.py::a": "9 != 27", "t.py::b": True}, {"t.py::b": "9 != 27"}, ["t.py::b"]),
        ({"old.py::a": True}, {"new.py::a": "9 != 27"}, ["new.py::a"]),
        ({"t.py::a": True}, {"t.py::a": "getaddrinfo EAI_AGAIN example.org"}, []),
        ({"t.py::a": True}, {"t.py::a": "NoResolverConfiguration: cannot open /etc/resolv.conf"}, []),
        ({"t.py::a": True}, {"t.py::a": True, "t.py::b": "[Errno 111] Connection refused"}, []),
        ({"t.py::a": True}, {"t.py::a": "[Errno 111] Connection refused"}, ["t.py::a"]),
    ],
)
def test_only_a_new_failure_is_blamed_on_the_change_whatever_its_id(base, head, blamed):
    assert Comparison(run(head), base_matched_to_head(run(base), run(head))).broken_by_change == blamed


def test_an_incomplete_checkout_is_held_against_no_change():
    base = run({"t::a": True, "t::b": True})
    failures = {"t::a": "1 != 2", "t::b": "No module named 'shared'", "t::new": "bad header"}
    comparison = Comparison(run(failures, missing={"lib/shared": "it is not checked out"}), base)
    assert (comparison.broken_by_change, sorted(comparison.inconclusive)) == (["t::a"], ["t::b", "t::new"])


def test_a_subtest_that_the_change_breaks_shows_beside_one_that_always_failed():
    base, head = (run({"t::a": "no"}, subtests={"t::a": each}) for each in [(True, False), (False, False)])
    assert judge(Evidence((Comparison(head, base),))).label == "reproduced"
    assert judge(Evidence((Comparison(base, base),))).label == "unverified"


def test_no_label_where_a_suite_may_have_stopped_early():
    proof = Comparison(run({"t::a": "no"}), with_fix=run({"t::a": True}))
    crashed = run({"p::A": True, "p::B": "panic"}, cut_short="a crash in p::B")
    assert judge(Evidence((proof,))).label == "proven"
    assert judge(Evidence((proof, Comparison(crashed, with_fix=crashed)))).label == "unverified"


def test_only_judge_gives_a_label():
    callers = {"Verdict": set(), "restore_verdict": set()}
    for path in (
        path for package in ("bot", "review", "training") for path in (ROOT / package).rglob("*.py")
    ):
        text = path.read_text()
        for node in ast.walk(ast.parse(text)) if "erdict" in text else ():
            if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in callers:
                callers[name].add(path.name)
    assert callers == {"Verdict": {"evidence.py"}, "restore_verdict": {"from_json.py", "rebuilding.py"}}


def test_probes_back_no_fix_beside_a_suite_in_which_nothing_passes():
    seen = Reproduction("probe.py", "print(f())", "python probe.py", "1", "2", "base")
    gone = (ProbeCheck(seen, ProbeResult(ran=True, output="1"), ()),)
    for tests, label in [({"t::a": True}, "tested"), ({"t::a": "no"}, "unverified")]:
        suite = Comparison(run(tests), with_fix=run(tests))
        assert judge(Evidence((suite,), probes=gone, unreached=None)).label == label
