"""Reading probes, claims and edits, and comparing what probes print."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.change.git import Entry
from review.change.source import Source
from review.common.fences import fenced
from review.fix.text_edits import EditError, apply_edits
from review.prompts.change.replies import Judgement, TextEdit, claims_in, edits_in, judgements_in, probes_in
from review.verify.probes.python_refusals import refusal_of_script
from review.verify.probes.sides import Sides
from review.verify.reproduction import same_output

TREE = SimpleNamespace(id="tree", entries={"a.txt": Entry("100644", "")})
LINES = st.lists(st.text("ab `#|:(é", min_size=1, max_size=8).filter(str.strip), min_size=1, max_size=5)


@given(LINES, LINES)
def test_probes_and_edits_are_read_back_whatever_they_hold(old, new):
    script = "\n".join(old).rstrip()
    assert probes_in(f"Thinking.\n\n**Probe a_1**\n{fenced(script, 'python')}\nMore.") == {
        "a_1": script + "\n"
    }
    reply = "\n".join(["Edit `a/b.py`", "<<<<<<< OLD", *old, "=======", *new, ">>>>>>> NEW"])
    assert edits_in(reply) == [TextEdit("a/b.py", tuple(old), tuple(new))]


@given(LINES, st.sampled_from(["\n", "\r\n"]))
def test_an_edit_changes_only_the_lines_that_it_quotes(new, ending):
    source = Source("a.txt", f"one{ending}two{ending}three{ending}".encode())
    fix = apply_edits([TextEdit("a.txt", ("two",), tuple(new))], [], TREE, lambda _: source, lambda _: False)
    assert fix.files == {"a.txt": "".join(line + ending for line in ["one", *new, "three"]).encode()}


@pytest.mark.parametrize(("old", "words"), [("x = 1", "match at lines 1, 3"), ("y  = 2", "it has 'y = 2'")])
def test_an_edit_that_fits_nowhere_or_twice_says_so(old, words):
    source = Source("a.py", b"x = 1\ny = 2\nx = 1\n")
    with pytest.raises(EditError, match=words):
        apply_edits([TextEdit("a.py", (old,), ())], [], TREE, lambda _: source, lambda _: False)


def test_a_claim_and_a_probability_are_found_among_the_reasoning():
    [claim] = claims_in(
        'So:\n- **Problem:** `p1` | ./a.py:3-5 | High | docs | It is a | b.\nQuote: "x y z"\n'
    )
    assert (claim.probe, claim.path, claim.line, claim.text, claim.quote) == (
        "p1",
        "a.py",
        3,
        "It is a | b.",
        "x y z",
    )
    reply = (
        "Claim 1 is high, probability: 10%\nOn reflection\n**Claim 1** | Low | new | **Probability:** 85 %\n"
        "- Claim 2 | medium | repeats claim 1 | Probability: 90%\n"
        "Claim 3 | high | repeats R2 | Probability: 9%"
    )
    assert judgements_in(reply) == {
        1: Judgement(0.85, "low"),
        2: Judgement(0.9, "medium", "1"),
        3: Judgement(0.09, "high", "R2"),
    }
    assert judgements_in("Yes") == {}


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("<A at 0x7f00aa11>", "<A at 0x7f00bb22>", True),
        ("{'a', 'b'}", "{'b', 'a'}", True),
        ("0.30000000000000004", "0.3", True),
        ("['a', 'b']", "['b', 'a']", False),
        ("1.10", "1.1", False),
        ("{a = 1, , b = 2}", "{a = 1, b = 2}", False),
        ("0x00ff00ff", "0x00ff00fe", False),
    ],
)
def test_outputs_are_compared_by_value(one, other, is_same):
    assert same_output(one, other) == is_same


@pytest.mark.parametrize(
    ("script", "is_refused"),
    [
        ("from shop import tax as t\nt.RATE = 0", True),
        ("from unittest import mock\nmock.patch('shop.tax.rate')", True),
        ("import shop.tax\nsetattr(shop.tax, 'rate', None)", True),
        ("import sys\nsys.modules['shop'] = None", True),
        ("import shop\norder = shop.Order()\norder.total = 3\norder['a'] = 1", False),
        ("from unittest import mock\nmock.patch('urllib.request.urlopen')", False),
    ],
)
def test_a_probe_may_not_replace_the_projects_code(script, is_refused):
    assert bool(refusal_of_script(script, {"shop"}, Sides({}, {}.get, bool, ()))) == is_refused
