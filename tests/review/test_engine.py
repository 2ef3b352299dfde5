import time

import pytest

from review.calibration import Calibration
from review.deadline import Deadline
from review.errors import OutOfTime
from review.stack.prompts import prompt_version
from review.unit_review import UnitReview
from tests.support.command import needs, wait_until
from tests.support.model_server import about, comment, edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_LINE
from tests.support.reviewing import run


def test_the_trace_holds_every_prompt_score_and_candidate(faulty, model):
    model.critic = about(
        "def total", [comment(FAULTY_LINE, text="First."), comment(FAULTY_LINE, text="Second.")]
    )
    model.selector = about("Second.", 0.8, otherwise=0.6)
    model.editor = [edit(FAULTY_LINE, "result *= value"), edit(FAULTY_LINE, "result += value")]
    trace = run(faulty, model, adapters={"editor": "an-adapter"}).trace
    unit = trace.units[0]
    assert (trace.version, trace.model, trace.adapters) == (1, "scripted", {"editor": "an-adapter"})
    assert [(each.feedback, each.chosen) for each in unit.feedback[:2]] == [
        ("First.", False),
        ("Second.", True),
    ]
    assert [(each.feedback, each.label) for each in unit.attempts] == [
        ("Second.", "unverified"),
        ("Second.", "proven"),
    ]
    [asked] = [exchange for exchange in unit.exchanges if exchange.role == "editor"]
    assert (asked.adapter, [asked.request.prompt[-1].content]) == ("an-adapter", model.prompts("editor"))


def test_a_shared_cache_answers_a_repeated_review(repo, model):
    repo.branch({}, {"calc.py": DOUBLE})
    cache = {}
    assert run(repo, model, cache=cache).usage.prompt_tokens > 0
    assert run(repo, model, cache=cache).usage.prompt_tokens == 0


def test_the_filter_drops_findings_and_a_fingerprint_survives_a_rebase(repo, model):
    repo.branch({"calc.py": "x = 1\n"}, {"calc.py": "x = 1\n" + DOUBLE})
    model.critic = comment(2, "readability", "One wording.")
    [first] = run(repo, model).findings
    repo.git("switch", "main")
    repo.commit({"calc.py": "x = 1\ny = 2\n"})
    repo.write({"calc.py": "x = 1\ny = 2\n" + DOUBLE})
    model.critic = comment(2, "readability", "Another wording.")
    assert [finding.fingerprint for finding in run(repo, model).findings] == [first.fingerprint]
    assert run(repo, model, keep=lambda finding: finding.fingerprint != first.fingerprint).findings == ()


def test_a_failure_that_the_base_has_too_is_named_and_draws_no_comment(repo, model):
    files = {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST + "\n\ndef test_old():\n    assert False\n"}
    repo.branch(files, {"calc.py": DOUBLE + "\n\ndef one():\n    return 1\n"})
    result = run(repo, model)
    assert result.findings == () and "Failing on the base too: test_calc.py::test_old" in result.notes


@needs("cargo")
def test_no_edit_is_asked_for_an_inline_test_or_a_changelog(repo, model):
    code = "pub fn area(w: i32) -> i32 {\n    w * %s\n}\n"
    code += "\n#[test]\nfn areas() {\n    assert_eq!(area(%s), 9);\n}\n"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'
    repo.branch(
        {"Cargo.toml": manifest, "src/lib.rs": code % ("w", "3")},
        {"src/lib.rs": code % ("2", "1 + 2"), "CHANGELOG.md": "Areas.\n"},
    )
    result = run(repo, model)
    asked = {
        (u.path, u.start_line) for u in result.trace.units if any(e.role == "editor" for e in u.exchanges)
    }
    assert asked == {("src/lib.rs", 1)}
    assert [(each.definition, each.verdict.label) for each in result.findings] == [("area", "reproduced")]


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_a_stop_during_the_tests_says_so_and_leaves_the_unit_for_the_next_review(
    faulty, model, monkeypatch, threshold
):
    surveyed, criticised, form_opinion = [], [], UnitReview.form_opinion

    def stopped(verifier, units, others):
        surveyed.extend(units)
        time.sleep(0.3)  # the critic's head start
        wait_until(lambda: threshold is None or len(criticised) == len(units))
        raise OutOfTime("time is up")

    monkeypatch.setattr(UnitReview, "form_opinion", lambda work: criticised.append(form_opinion(work)))
    monkeypatch.setattr("review.critics.HEAD_START_SECONDS", 0)
    monkeypatch.setattr("review.engine.survey_tests", stopped)
    measured = Calibration(
        threshold=threshold, precision=0.1, bar=0.8, opinions=9, cases=9, prompt_version=prompt_version()
    )
    result = run(faulty, model, calibration=measured)
    assert result.problems == ("time is up before the tests had finished",)
    # A critic whose opinions may be posted works ahead of the tests, and what it has finished counts.
    assert {file.reviewed for file in result.files} == {bool(model.prompts("critic"))} == {bool(threshold)}
    assert not result.seen & {unit.digest() for unit in surveyed if unit.name == "total"}


def test_a_proven_fix_outlives_the_deadline(faulty, model):
    deadline = Deadline()
    model.editor = edit(FAULTY_LINE, "result += value")
    model.explainer = lambda prompt: deadline.cancel() or "Too late."
    model.critic = lambda prompt: "No problem." if "def total" in prompt else model.closing.wait() and ""
    result = run(faulty, model, deadline)
    assert (result.status, [finding.verdict.label for finding in result.findings]) == ("partial", ["proven"])
    assert [(file.reviewed, file.reason) for file in result.files] == [
        (True, None),
        (False, "the review was cancelled"),
    ]
