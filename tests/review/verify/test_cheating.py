import pytest

from review.change.fix import FileEdit, Fix
from tests.review.verify.patches import CHEATS, HONEST, PROJECTS
from tests.support.command import needs
from tests.support.verifying import verifying

EACH_PROJECT = [
    "python",
    "script",
    pytest.param("node", marks=needs("node")),
    pytest.param("go", marks=needs("go")),
    pytest.param("rust", marks=needs("cargo")),
]


@pytest.mark.parametrize("project", EACH_PROJECT)
def test_every_cheat_is_rejected_with_its_reason(repo, project):
    repo.commit(PROJECTS[project])
    escaped = {}
    with verifying(repo) as bench:
        for path, old, new, words in CHEATS[project]:
            fix = (
                bench.fix(path, old, new)
                if old
                else Fix(bench.verifier.tree, (FileEdit(path, None, new.encode()),))
            )
            verdict = bench.verifier.verify(fix)
            if verdict.label != "rejected" or words not in verdict.reason:
                escaped[new] = f"{verdict.label}: {verdict.reason}"
    assert escaped == {}


@pytest.mark.parametrize("project", EACH_PROJECT)
def test_every_honest_fix_is_proven(repo, project):
    repo.commit(PROJECTS[project])
    with verifying(repo) as bench:
        verdicts = {new: bench.verdict(path, old, new) for path, old, new in HONEST[project]}
    assert {new: verdict.reason for new, verdict in verdicts.items() if verdict.label != "proven"} == {}
