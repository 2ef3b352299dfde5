from review.fix.examples import example_test_for
from tests.support.repositories import DOUBLE
from tests.support.reviewing import context_of


def test_a_new_test_follows_a_file_whose_tests_ran_and_not_a_nearer_helper(repo, model):
    base = {"pkg/__init__.py": "", "pkg/test_tools.py": "", "tests/test_all.py": "def test_it():\n    pass\n"}
    with context_of(repo.branch(base, {"pkg/calc.py": DOUBLE}), model) as context:
        assert example_test_for("pkg/calc.py", context).path == "tests/test_all.py"
