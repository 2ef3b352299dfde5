from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bot.github.comments import MAX_BODY, as_inline
from bot.github.markers import split_marker
from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.result.finding import Finding
from review.verify.evidence import Verdict
from tests.support.github import apply_suggestion

LINES = st.lists(
    st.sampled_from(["a", "\tb", "", "  ", "```", "````x", "é", "c\r", "~~~"]), min_size=1, max_size=6
)


def finding_for(before, after, output=""):
    edit = FileEdit("a.txt", before, after)
    verdict = Verdict("proven", "it passes", output=output)
    return Finding(
        Source("a.txt", before), "", *edit.span, "correctness", "high", 1.0, verdict, "", Fix("t", (edit,))
    )


@settings(max_examples=400)
@given(LINES, LINES, st.sampled_from(["", "\n"]), st.sampled_from(["", "\ufeff"]))
def test_any_suggestion_applies_to_exactly_the_fixed_bytes(old, new, ending, bom):
    before, after = ((bom + "\n".join(lines) + ending).encode() for lines in (old, new))
    assume(before and after and before != after)
    inline = as_inline(finding_for(before, after), [range(1, 100)])
    if "`suggestion\n" in inline.body:
        assert apply_suggestion(before, inline.start, inline.end, inline.body) == after
    else:
        assert "`diff\n" in inline.body
        assert b"\r" in before + after or bom or not ending or not after.strip() or not new[0].strip()


def test_an_insertion_takes_a_neighbour_that_is_inside_the_hunk():
    inline = as_inline(finding_for(b"a\nb\n", b"a\nnew\nb\n"), [range(1, 2)])
    assert (inline.start, inline.end) == (1, 1) and "```suggestion\na\nnew\n```" in inline.body


def test_an_overlong_comment_is_not_sent():
    assert as_inline(finding_for(b"a\n", b"b" * MAX_BODY + b"\n"), [range(1, 2)]) is None


def test_a_marker_in_quoted_output_is_not_ours():
    finding = finding_for(b"a\n", b"b\n", output="<!-- cupper:1 e30= -->")
    text, marker = split_marker(as_inline(finding, [range(1, 2)]).body)
    assert [each.fingerprint for each in marker.findings] == [finding.fingerprint]
    assert "e30=" in text and split_marker(text)[1] is None
