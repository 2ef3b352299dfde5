"""Working files that git has been told to overlook."""

import pytest

from review.change.exclusions import Exclusions
from review.policy import Policy


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_a_hidden_edit_is_tested_and_shown_to_no_model(repo, mark):
    repo.branch({"local.py": "host = None\n", "same.py": "a = 1\n"}, {"same.py": "a = 2\n"})
    repo.git("update-index", mark, "local.py", "same.py")
    repo.write({"local.py": "host = 'my own machine'\n"})
    before = repo.snapshot()
    with repo.planned() as plan:
        change = plan.change
        assert change.repository.read_file(change.head.tree, "local.py") == repo.read("local.py")
        assert [unit.path for unit in plan.units] == ["same.py"]
        assert Exclusions(change, Policy()).hide_in("E host = 'my own machine'") == "E [excluded]"
    assert repo.snapshot() == before


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_are_not_taken_for_deleted(repo, index):
    repo.commit({"in/a.py": "a = 1\n", "out/b.py": "b = 1\n"})
    repo.git("sparse-checkout", "set", index, "in")
    repo.write({"in/a.py": "a = 2\n"})
    assert {path: len(file.units) for path, file in repo.plan().items()} == {"in/a.py": 1}
