import pytest

from review.change.git import open_repository
from review.change.revisions import find_change
from review.common.errors import InputError
from review.toolchains.project import Tree
from review.verify.preparation.checkout import Checkout
from tests.support.repositories import Repo


@pytest.fixture
def layered(repo):
    repo.branch({"a.py": "a = 1\n", ".gitignore": "ignored.py\n"}, {"committed.py": "b = 1\n"})
    repo.write({"staged.py": "c = 1\n"})
    repo.git("add", "staged.py")
    repo.write({"a.py": "a = 2\n", "untracked.py": "d = 1\n", "ignored.py": "e = 1\n"})
    return repo


@pytest.mark.parametrize(
    ("revisions", "paths"),
    [
        ({}, {"a.py", "committed.py", "staged.py", "untracked.py"}),
        ({"staged": True}, {"committed.py", "staged.py"}),
        ({"head": "topic"}, {"committed.py"}),
        ({"base": "HEAD", "staged": True}, {"staged.py"}),
    ],
)
def test_each_head_sees_its_own_layer_and_leaves_the_repository_alone(layered, revisions, paths):
    before = layered.snapshot()
    assert layered.plan(**revisions).keys() == paths
    assert layered.snapshot() == before


def test_later_commits_on_the_base_are_not_part_of_the_change(faulty):
    faulty.git("switch", "main")
    faulty.commit({"later.py": "x = 1\n"})
    assert faulty.plan(head="topic").keys() == {"calc.py", "test_calc.py"}


def test_the_remote_names_the_default_branch_and_unpushed_commits_count(repo, tmp_path):
    repo.git("switch", "--create", "release")
    repo.commit({"a.py": "a = 1\n"})
    repo.git("clone", ".", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    clone.commit({"unpushed.py": "b = 1\n"})
    assert clone.plan().keys() == {"unpushed.py"}
    clone.git("switch", "--create", "topic")
    clone.commit({"topic.py": "c = 1\n"})
    assert clone.plan().keys() == {"topic.py"}


def test_a_repository_with_no_commit_is_all_new(repo):
    repo.write({"a.py": "a = 1\n"})
    assert repo.plan()["a.py"].changed_lines == ((1, 1),)


def test_a_linked_worktree_and_a_subfolder_work(faulty, tmp_path):
    faulty.git("worktree", "add", "--detach", str(tmp_path / "linked"))
    Repo(tmp_path / "linked").write({"deep/new.py": "x = 1\n"})
    assert Repo(tmp_path / "linked" / "deep").plan().keys() == {"calc.py", "test_calc.py", "deep/new.py"}


def test_hooks_filters_and_diff_drivers_never_run(faulty, tmp_path):
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    for key in ("filter.x.clean", "filter.x.smudge", "diff.x.textconv", "diff.external", "core.fsmonitor"):
        faulty.git("config", key, str(program))
    (faulty.root / ".git/hooks/post-index-change").symlink_to(program)
    faulty.write({".gitattributes": "*.py filter=x diff=x\n", "calc.py": "x = 1\n"})
    with faulty.planned() as plan:
        checkout = Checkout(Tree.at(plan.change.repository, plan.change.head.tree))
        checkout.write(checkout.head, tmp_path / "checkout")
    assert (tmp_path / "checkout/calc.py").read_text() == "x = 1\n"
    assert not (tmp_path / "ran").exists()


def test_what_git_cannot_or_should_not_add_is_listed(faulty):
    Repo.create(faulty.root / "inner")
    faulty.write({"env/pyvenv.cfg": "", "env/lib/x.py": "x = 1\n", "dump.csv": b"1" * 20_000_001})
    reasons = {path: file.reason for path, file in faulty.plan(base="HEAD").items()}
    assert reasons == {
        "inner/": "nested git repository",
        "env/": "untracked virtual environment",
        "dump.csv": "untracked and larger than the limit of 20,000,000 bytes",
    }


def test_an_unfinished_merge_is_named(faulty):
    faulty.git("switch", "main")
    faulty.commit({"calc.py": "other = 1\n"})
    with pytest.raises(AssertionError):
        faulty.git("merge", "topic")
    with (
        open_repository(faulty.root) as repository,
        pytest.raises(InputError, match=r"calc\.py has unresolved"),
    ):
        find_change(repository)
