"""Nits, repeats and severity."""

from review.report.rdjson import review_as_rdjson
from tests.support.model_server import is_control, judgements, opinion
from tests.support.probing import POLICY, PROBLEM, branch_with_bug, probe, turns
from tests.support.reviewing import run


def selector(reply):
    return lambda prompt: judgements(5, 95, 5) if is_control(prompt) else reply


def test_one_request_judges_all_claims_and_one_cause_gets_one_comment(repo, strong):
    strong.probing = turns(
        PROBLEM
        + probe("generator", "import stats\nprint(stats.mean(n for n in [6, 2]))")
        + "Problem: generator | stats.py:2 | low | base | A generator loses its first value.\n"
        + opinion("test_stats.py", 9, text="No test passes an iterator.")
    )
    strong.intent = selector(
        "Claim 1 | medium | new | Probability: 90%\nClaim 2 | high | repeats 1 | Probability: 90%\n"
        "Claim 3 | medium | repeats 1 | Probability: 95%"
    )
    [finding] = run(branch_with_bug(repo), strong, policy=POLICY).findings
    assert (finding.severity, finding.explanation) == ("high", "The check uses up an iterator's first value.")
    asked = [len(strong.prompts(role)) for role in ("intent", "probing", "reading", "selector", "fixer")]
    assert asked == [2, 1, 0, 0, 1] and "No test passes an iterator." in strong.prompts("intent")[1]


def test_a_claim_stands_if_the_one_that_it_repeats_is_not_believed(repo, strong):
    strong.reading = opinion("a.sql", 1, text="First.") + opinion("b.sql", 1, text="Second.")
    strong.intent = selector(
        "Claim 1 | high | new | Probability: 5%\nClaim 2 | high | repeats 1 | Probability: 99%"
    )
    repo.branch({}, {"a.sql": "select 1;\n", "b.sql": "select 2;\n"})
    assert [each.explanation for each in run(repo, strong).findings] == ["Second."]


def test_a_nit_is_no_comment_gets_no_fix_and_takes_no_place_from_a_bug(repo, strong):
    strong.probing = turns(PROBLEM + opinion("test_stats.py", 9, text="It cannot fail."))
    strong.intent = selector(
        "Claim 1 | low | new | Probability: 99%\nClaim 2 | medium | new | Probability: 95%"
    )
    result = run(branch_with_bug(repo), strong, policy="[review]\nmax_findings = 1\n" + POLICY)
    assert [(each.verdict.label, each.is_inline) for each in result.findings] == [
        ("unverified", True),
        ("reproduced", False),
    ]
    assert not strong.prompts("fixer") and "iterator" not in review_as_rdjson(result)


def test_a_bug_comes_before_a_preference_under_the_cap_and_a_team_may_ask_for_nits(repo, model):
    kinds = {"a.sql": "high | readability", "b.sql": "medium | correctness", "c.sql": "low | correctness"}
    model.critic = lambda prompt: next(f"Lines 1-1 | {kinds[p]} | Change it." for p in kinds if p in prompt)
    repo.branch({}, {path: f"select '{path[0]}';\n" for path in kinds})
    assert [e.path for e in run(repo, model, policy="[review]\nmax_findings = 1").findings] == ["b.sql"]
    asked = run(repo, model, policy="[review]\ninline_nits = true")
    assert [each.path for each in asked.comments] == ["b.sql", "a.sql", "c.sql"]


def test_a_crash_in_a_new_helper_is_a_nit_and_no_literal_is_asked_for_where_an_object_is_due(repo, model):
    code = "def first(items: list[int]):\n    return items[0]\n\n\n"
    code += "def head(node: 'ast.List', tree: Tree):\n    return first(node.elts) if node.elts else None\n"
    repo.branch({}, {"nodes.py": "Tree = object\n\n\n" + code})
    [finding] = run(repo, model).findings
    assert (finding.definition, finding.is_inline, model.prompts("prober")) == ("first", False, [])
