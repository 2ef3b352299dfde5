import json

import pytest

from tests.support.command import cupper_in_process as cupper
from tests.support.command import review
from tests.support.model_server import edit
from tests.support.pulls import FIXING_EDIT
from tests.support.repositories import FAULTY_LINE, FIXED


def listed():
    return cupper("feedback", "list", "--format", "json").json


def exported(name):
    run = cupper("feedback", "export", "--private", "--format", name)
    return [json.loads(line) for line in run.out.splitlines()]


def fix(repo, model, answers, **variables):
    model.editor = [edit(FAULTY_LINE, "result *= value"), FIXING_EDIT]
    return review(repo, model, "--interactive", command="fix", stdin=answers, **variables)


def test_a_fix_is_rejected_with_a_reason_and_then_accepted(faulty, model):
    before = faulty.read("calc.py")
    run = fix(faulty, model, b"what?\nr too clever\n")
    assert "result += value" in run.err and run.json["applied"] == [] and faulty.read("calc.py") == before
    assert listed()[0]["outcome"] == "dismissed"
    fix(faulty, model, b"a\r\n")
    [finding] = listed()
    assert (finding["outcome"], faulty.read("calc.py")) == ("applied", FIXED.encode())
    assert [each["circumstances"]["text"] for each in finding["events"]] == ["too clever", ""]

    [pair] = exported("dpo")
    assert pair["prompt"][-1]["content"] in model.prompts("editor") and not pair["rebuilt"]
    assert ["+=" in pair[side][0]["content"] for side in ("chosen", "rejected")] == [True, False]


def test_an_edit_is_tested_before_it_is_applied_and_kept_as_the_persons_version(faulty, model):
    editor = "sed -i -e 's/abs(value) + 1/abs(value)/' -e 's/+= value/+= abs(value) + 1/'"
    run = fix(faulty, model, b"e\ne\n", VISUAL=editor)
    assert run.err.count("do not back your version") == 1
    assert faulty.read("calc.py") == FIXED.replace("+= value", "+= abs(value)").encode()
    assert listed()[0]["outcome"] == "applied-with-changes"
    assert [row["completion"][0]["content"] for row in exported("sft")] == [
        edit(FAULTY_LINE, "        result += abs(value)")
    ]


@pytest.mark.slow
def test_a_fix_made_by_hand_is_acceptance_and_one_that_cupper_made_unasked_is_not(faulty, model):
    model.editor = FIXING_EDIT
    review(faulty, model, command="fix")
    review(faulty, model)
    assert listed()[0]["outcome"] == "open"
    faulty.git("restore", ".")
    faulty.git("switch", "--create", "another")
    review(faulty, model)
    faulty.write({"calc.py": FIXED})
    review(faulty, model)
    assert [each["outcome"] for each in listed()] == ["applied", "open"]


def test_a_review_does_without_a_log_that_cannot_be_opened(faulty, model, tmp_path):
    model.editor = FIXING_EDIT
    (tmp_path / "broken").write_text("This is no database." * 100)
    run = review(faulty, model, CUPPER_DATABASE_URL=f"sqlite:///{tmp_path}/broken")
    assert run.code == 0 and run.json["findings"] and run.err.count("log was not updated") == 1
