"""What is read from documentation, hints and descriptions, with nothing run."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from review.change.mutants import guesses, slips
from review.change.source import Source
from review.verify.calls.call import Call
from review.verify.calls.examples import described_in, documented_in
from review.verify.calls.languages import javascript, python
from review.verify.inputs.hints import hinted_calls
from review.verify.inputs.preconditions import Preconditions
from review.verify.inputs.variation import simpler, size_of, vary

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.text(st.characters(max_codepoint=0xD7FF)),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text("abc", min_size=1), inner, max_size=3)
    ),
    max_leaves=8,
)


def target(doc="", parameters="items, count"):
    return python.targets(Source("a.py", f"def take({parameters}):\n    {doc!r}\n".encode()))[0]


def examples(doc):
    return [
        (step.code, step.expected.strip())
        for step in documented_in(target(doc), python).steps
        if step.expected
    ]


@pytest.mark.parametrize(
    "doc",
    [
        ">>> take([1, 2], 1)\n[1]",
        "take([1, 2], 1) == [1]",
        "- `take([1,2], 1)` returns `[1]`.",
        "take([1, 2], 1)  # => [1]",
        "take([1, 2], 1) ➞ [1] # the first",
        "So take([1, 2], 1) should return [1], as it comes first.",
        "Input: count = 1, items = [1, 2]\nOutput: [1]",
        "For items = [1, 2] and count = 1 the result is [1].",
    ],
)
def test_the_forms_of_an_example(doc):
    assert examples(doc) == [("take([1, 2], 1)", "[1]")]


@pytest.mark.parametrize(
    "doc",
    [
        "take(items, 1) == [1]",
        "take([1, 2], 1) returns 1 item",
        "take([1, 2], 2) = 1 + 2",
        "len(take([1, 2], 1)) == 1",
        "2 * take([1], 1) == [1, 1]",
        "retake([1], 1) == [1]",
        ">>> take([1], 1)  # doctest: +SKIP\n[1]",
        ">>> take([1], 1)",
    ],
)
def test_what_only_looks_like_an_example(doc):
    assert examples(doc) == []


def test_a_description_is_not_held_to_what_used_to_happen():
    text = "Before, take([1], 0) returns [1].\nNow `take([1], 0)` returns `[]`."
    assert [step.expected for step in described_in(text, target(), python).steps] == ["[]"]


@given(st.lists(st.sampled_from([*"()[]{}'\"\\\n,=># 1a\0", "take(", ">>> ", "Input:", "Output:", "=>"])))
def test_any_text_can_be_searched_for_examples(pieces):
    assert all(
        step.code.strip() for step in documented_in(target("".join(pieces)), python).steps if step.call
    )


@given(VALUES, st.sampled_from([python, javascript]))
def test_a_value_is_read_back_as_it_was_shown(value, language):
    assert language.read_value(language.show_value(value)) == value


@given(st.lists(VALUES, min_size=1, max_size=3))
def test_variants_keep_their_types_and_shrinking_ends(values):
    call = Call("f", tuple(values))
    assert all(list(map(type, each.values)) == list(map(type, values)) for each in vary([call], [5, "x"], 20))
    assert all(size_of(each) < size_of(call) for each in simpler(call))


def test_hints_of_both_languages_give_inputs():
    typed = target(parameters="rows: 'dict[str, list[int]]', *, limit: Optional[float]")
    [first, *_] = hinted_calls(typed, "take", python)
    assert (first.arguments[0]["b"], list(first.keywords)) == ([2, 1, 3, 3], ["limit"])
    code = b"/** @param {string} b */\nexport const take = (a: Array<number[]>, b) => a;\n"
    [first, *_] = hinted_calls(javascript.targets(Source("a.ts", code))[0], "take", javascript)
    assert (first.arguments[0][0], first.arguments[1]) == ([3, 1, 2], "b")
    assert hinted_calls(target(parameters="a: int, b: Widget"), "take", python) == []


@pytest.mark.parametrize(
    ("doc", "forbidden"),
    [
        ("The items are never empty.", ([], 1)),
        ("Takes a positive count.", ([1, 2], 0)),
        ("Needs 0 <= count < len(items).", ([1, 2], 2)),
        ("Of sorted items.", ([2, 1], 1)),
        ("Assumes that the items form a heap.", ([], 1)),
    ],
)
def test_a_stated_precondition_rules_inputs_out(doc, forbidden):
    known = [Call("take", ([1, 2, 3], 1))]
    assert Preconditions(target(), known).allow(Call("take", forbidden))
    assert not Preconditions(target(doc), known).allow(Call("take", forbidden))
    assert Preconditions(target(doc), known).allow(Call("take", ([1, 2], 1)))


def test_words_that_an_example_contradicts_are_no_precondition():
    rules = Preconditions(target("Keeps the positive items."), [Call("take", ([-1, 2], 1))])
    assert rules.allow(Call("take", ([0], 0)))


def test_mutants_change_code_alone_and_keep_the_files_bytes():
    source = Source(
        "a.py", 'def f(a, b):\r\n    return "é<1" if a not in b else a < 1  # 2 > 1\r\n'.encode("cp1252")
    )
    assert {(each.before, each.after) for each in slips(source, [2])} == {
        ("not in", "in"), ("<", "<="), ("<", ">"), ("1", "2"), ("1", "0"),
    }  # fmt: skip
    assert all(b'"\xe9<1"' in each.applied_to(source) for each in guesses(source, [2], 1, 2))
    assert any(each.text.endswith("b < 1  # 2 > 1") for each in guesses(source, [2], 1, 2))
