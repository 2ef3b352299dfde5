"""A tool's cache passes from a commit to its descendants, and never from a run with an edit."""

from review.toolchains.recipe import Tool
from review.verify import tool_caches
from tests.support.repositories import DOUBLE, DOUBLE_TEST
from tests.support.reviewing import context_of

CHECKER = Tool("checker", "", cache_variable="CHECKER_CACHE")


def test_a_run_finds_what_runs_on_its_ancestors_left_and_nothing_else(repo, model, monkeypatch):
    monkeypatch.setattr(tool_caches, "WORTH_KEEPING_SECONDS", 0)
    records = {}

    def seen_by(*runs):
        with context_of(repo, model, records=records) as context:
            [whole] = context.verifier.suites_for("calc.py")
            script = 'ls "$CHECKER_CACHE"; touch "$CHECKER_CACHE/{}"'
            return [
                whole.suite.run_tool(CHECKER, script.format(name), files).output.split()
                for name, files in runs
            ]

    repo.branch({"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST}, {"calc.py": f"{DOUBLE}# One.\n"})
    assert seen_by(("head", {}), ("fix", {"calc.py": b""})) == [[], ["head"]]
    repo.commit({"calc.py": f"{DOUBLE}# Two.\n"})
    assert seen_by(("later", {})) == [["head"]]
    repo.git("switch", "--create", "another", "main")
    repo.commit({"calc.py": f"{DOUBLE}# Three.\n"})
    assert seen_by(("other", {})) == [[]]
