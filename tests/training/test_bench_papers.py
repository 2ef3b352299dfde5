import pytest

from tests.support.command import cupper_in_process as cupper
from tests.support.model_server import about, comment, edit
from tests.support.papers import coffee_row, rating_by, write_rows
from training.rewards.judge import rubrics

TASK = {
    "task_id": "Python/0",
    "entry_point": "double",
    "prompt": 'def double(x):\n    """Twice x."""\n',
    "canonical_solution": "    return 2 * x\n",
    "buggy_solution": "    return 2 + x\n",
    "test": "def check(f):\n    assert f(314) == 628\n\ncheck(double)\n",
}
BUG = coffee_row(part="test", tests=[{"input": "3 4\n", "output": "7"}])


@pytest.fixture
def bench(model):
    def figures(name, data, *arguments):
        run = cupper("bench", name, "--data", data, "--endpoint", model.url, "--format", "json", *arguments)
        assert run.code == 0, run.err
        return {each["name"]: each["value"] for each in run.json["figures"]} | run.json["left_out"]

    return figures


@pytest.mark.slow
def test_the_papers_protocol_shows_no_test_and_is_never_mixed_with_ours(bench, model, tmp_path):
    broken = TASK | {"task_id": "Python/1", "canonical_solution": "    import absent\n"}
    write_rows(tmp_path / "python.jsonl", TASK, broken)
    model.critic = [comment(3, text="Multiply."), comment(3, text="Rename it.")]
    model.selector, model.editor = (
        about("Multiply", 0.9, 0.6),
        about("Multiply", edit(3, "return 2 * x"), edit(3, "return x")),
    )
    results = tmp_path / "out" / "paper"
    results.parent.mkdir()
    figures = bench("fix", tmp_path, "--samples", 2, "--results", results)
    assert [figures[f"python, {kind} feedback"] for kind in ("no", "random", "selected")] == [0, 0.5, 1]
    assert figures["the correct python solution fails here"] == 1
    assert not any(b"628" in request.body for request in model.received)

    model.received.clear()
    again = bench("fix", tmp_path, "--samples", 2, "--limit", 1, "--results", results, "--against", results)
    assert again["python, selected feedback, gain"] == 0 and not model.prompts("editor")
    ours = ("--protocol", "ours", "--no-resampling", "--limit", 1)
    cupper("bench", "fix", "--data", tmp_path, *ours, "--against", results).assert_one_line(2, "never mixed")
    figures = bench("fix", tmp_path, *ours)
    assert figures["python, proven"] == figures["python, of those by the editor"] == 1
    assert "628" in model.prompts("editor")[0]


def test_humaneval_runs_each_sample(bench, model, tmp_path):
    model.writer = [
        f"Here:\n```python\ndef double(x):\n    return {body}\n```" for body in ("x + x", "x", "1 / 0", "x")
    ]
    assert bench("humaneval", write_rows(tmp_path / "t.jsonl", TASK), "--samples", 4) == {"pass@1": 0.25}


def test_codal_counts_judge_failures_apart_and_finds_a_judges_bias(bench, model, tmp_path):
    def reply(prompt):
        is_first = prompt.index("Mine.") < prompt.index("Theirs.")
        return (
            "Hmm." if "Sort" in prompt else f"It is fine.\nRating: {4 + is_first + 2 * prompt.count('Mine.')}"
        )

    model.writer, model.judge = "Mine.", reply
    rows = [
        {"instruction": text, "preference": "style", "other_response": "Theirs."}
        for text in ("Add.", "Sort.")
    ]
    data = write_rows(tmp_path / "t.jsonl", *rows)
    figures = bench("codal", data, "--reference", "other", "--bias")
    assert all(each in model.prompts("judge")[0] for each in rubrics()["style"].criteria)
    assert (figures["style"], figures["judge failures"]) == (6, 0.5)
    assert (figures["position bias, first - second"], figures["length bias, doubled - plain"]) == (1, 2)
    cupper("bench", "codal", "--data", data).assert_one_line(2, "line 1", "gpt-4-turbo_response")


def test_an_editor_that_ignores_feedback_makes_a_poor_reward(bench, model, tmp_path):
    def editor(prompt):
        is_faithful = model.received[-1].json["model"] == "an-adapter"
        return edit(2, "total = 0" if is_faithful and "should add" not in prompt else "total = a + b")

    model.editor, model.judge = editor, rating_by("should add")
    figures = bench("reward", write_rows(tmp_path / "t.jsonl", BUG), "--editor", "an-adapter")
    assert [figures[f"{name}, precision"] for name in ("faithful editor", "ordinary editor", "judge")] == [
        1,
        0.5,
        1,
    ]


def test_a_tuned_critic_is_rated_beside_the_untuned_on_each_preference(bench, model, tmp_path, monkeypatch):
    def reply(prompt):
        is_tuned = model.received[-1].json["model"] == "an-adapter"
        return comment(2, text="Sharp." if is_tuned else "Dull.")

    monkeypatch.setenv("CUPPER_CONCURRENCY", "1")
    model.critic, model.judge = reply, rating_by("Sharp")
    figures = bench("preferences", write_rows(tmp_path / "t.jsonl", BUG), "--critic", "an-adapter")
    assert [value for name, value in figures.items() if name.endswith("after - before")] == [3] * 6


def test_the_editor_is_scored_for_each_source_of_feedback_and_each_form(bench, model, tmp_path):
    write_rows(tmp_path / "python.jsonl", TASK)
    model.critic, model.editor = comment(3, text="Rename it."), edit(3, "return (")
    model.rewriter = about(
        "should be `return 2 * x`", *(f"```\ndef double(x):\n    return 2 {sign} x\n```" for sign in "*+")
    )
    lines = bench("editor", tmp_path, "--results", results := tmp_path / "lines.txt")
    assert lines["fixed, true"] == 0 and lines["does not parse, true"] == 1

    figures = bench("editor", tmp_path, "--form", "function", "--against", results)
    assert [figures[f"fixed, {source}"] for source in ("none", "own", "true")] == [0, 0, 1]
    assert figures["fixed, true - none"] == figures["fixed, true, gain"] == figures["no edit, own"] == 1
    assert not any(b"628" in request.body for request in model.received)
    cupper("bench", "editor", "--data", tmp_path, "--feedback", "teacher").assert_one_line(2, "--teacher")


def test_selected_feedback_is_the_comment_that_the_selector_believes(bench, model, tmp_path):
    write_rows(tmp_path / "python.jsonl", TASK)
    model.critic = [comment(3, text="Rename it."), comment(3, text="Multiply.")]
    model.selector = about("Multiply.", 0.9, 0.6)
    model.editor = about("Multiply.", edit(3, "    return 2 * x"), edit(3, "    return 3 * x"))

    figures = bench("editor", tmp_path, "--samples", 2)

    assert [figures[f"fixed, {source}"] for source in ("none", "own", "selected")] == [0, 0, 1]


def test_the_selector_is_scored_by_how_it_ranks_labelled_rows(bench, model, tmp_path):
    rows = [
        {
            "role": "selector",
            "function": f"f{n}",
            "prompt": f"{said} {n}: would it help the author?",
            "completion": answer,
        }
        for n, (said, answer) in enumerate([("Real", "Yes"), ("Real", "Yes"), ("Idle", "No"), ("Real", "No")])
    ]
    data = write_rows(
        tmp_path / "rows.jsonl", *rows, {"role": "critic", "prompt": "?", "completion": "No problem."}
    )
    model.selector, before = 0.5, tmp_path / "before"
    assert bench("selector", data, "--results", before) == {"AUC": 0.5}

    model.selector = about("Real", 0.9, 0.1)
    figures = bench("selector", data, "--selector", "an-adapter", "--against", before)

    assert figures == {"AUC": 0.75, "AUC, gain": 0.25}
    cupper("bench", "selector", "--data", data, "--limit", 2).assert_one_line(2, "cupper data mine")
