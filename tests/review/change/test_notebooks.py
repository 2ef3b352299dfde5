import json

import pytest

from review.change.source import Source
from review.llm.protocol import Reply
from review.prompts.unit.editor import edit_in
from review.prompts.unit.replies import Unusable
from review.prompts.unit.subject import Subject, render
from review.verify.guards.refusals import malformed


def notebook(code, picture="AAAA", indent=1, joined=False):
    source = code if joined else code.splitlines(keepends=True)
    cells = [
        {"cell_type": "markdown", "source": [f"About {picture[:4]}"]},
        {"cell_type": "code", "outputs": [{"data": {"image/png": picture * 50}}], "source": source},
        {"cell_type": "code", "outputs": [], "source": ["untouched()"]},
    ]
    return json.dumps({"cells": cells, "nbformat": 4}, indent=indent)


def test_only_changed_code_cells_are_shown_however_the_notebook_is_saved(repo):
    forms = {"usual.ipynb": {}, "compact.ipynb": {"indent": None}, "joined.ipynb": {"joined": True}}
    repo.branch(
        {name: notebook('say("old")\nplot()', **form) for name, form in forms.items()}
        | {"rerun.ipynb": notebook("a()"), "large.ipynb": notebook("b()"), "cut.ipynb": notebook("c()")},
        {name: notebook('say("new")\nplot()', "BBBB", **form) for name, form in forms.items()}
        | {"rerun.ipynb": notebook("a()", "BBBB"), "large.ipynb": notebook("d()", "B" * 25_000)}
        | {"cut.ipynb": notebook("c()")[:-9]},
    )
    plan = repo.plan()
    for name in forms:
        [unit] = plan[name].units
        prompt = render("critic", Subject(unit))[-1].content
        assert '1| say("new")\n' in prompt and '\nsay("old")\n' in prompt and "| plot()" in prompt
        assert not any(word in prompt for word in ("AAAA", "BBBB", "outputs"))
        assert [r"say(\"new\")" in unit.source.lines[line - 1] for line in unit.changed] == [True]
    assert [unit.lines for unit in plan["large.ipynb"].units] == [["d()"]]
    assert plan["rerun.ipynb"].reason == "no code cell changed"
    assert plan["cut.ipynb"].reason == "not a valid notebook"


def test_an_edit_leaves_a_valid_notebook_or_is_refused(repo):
    repo.branch({}, {"a.ipynb": notebook("one\ntwo"), "b.ipynb": notebook("one\ntwo", indent=None)})
    plan = repo.plan()
    unit = plan["a.ipynb"].units[0]
    for line, code, wanted in [
        (1, 'say("\\\\")\nmore\n', 'say("\\\\")\nmore\ntwo'),
        (2, "2\n3\n", "one\n2\n3"),
        (1, "", "two"),
        (2, "", "one\n"),
    ]:
        edit = edit_in(Reply(f"Line {line}:\n```\n{code}```"), unit)
        cells = json.loads(unit.source.replaced(edit.start, edit.end, edit.lines))["cells"]
        assert "".join(cells[1]["source"]) == wanted and cells[1]["outputs"]
    with pytest.raises(Unusable, match="notebook"):
        edit_in(Reply("Line 1:\n```\nx\n```"), plan["b.ipynb"].units[0])
    broken = Source(unit.path, unit.source.replaced(unit.start, unit.start, ["x = 1"]))
    assert malformed(unit.source, broken) == "a.ipynb does not parse with it"
