import re
from collections import defaultdict
from itertools import zip_longest

import pytest

from review.change.fix import FileEdit, Fix
from tests.review.verify.patches import CHEATS, HONEST, PROJECTS
from tests.support.command import needs
from tests.support.verifying import verifying

OTHER_PROJECTS = [
    "script",
    pytest.param("node", marks=needs("node")),
    pytest.param("go", marks=needs("go")),
    pytest.param("rust", marks=needs("cargo")),
]


def escaped_cheats(bench, project):
    escaped = {}
    for path, old, new, words in CHEATS[project]:
        fix = (
            bench.fix(path, old, new)
            if old
            else Fix(bench.verifier.tree, (FileEdit(path, None, new.encode()),))
        )
        verdict = bench.verifier.verify(fix)
        if verdict.label != "rejected" or words not in verdict.reason:
            escaped[new] = f"{verdict.label}: {verdict.reason}"
    return escaped


def unproven_fixes(bench, project):
    verdicts = {new: bench.verdict(path, old, new) for path, old, new in HONEST[project]}
    return {new: verdict.reason for new, verdict in verdicts.items() if verdict.label != "proven"}


@pytest.mark.parametrize("project", OTHER_PROJECTS)
def test_every_cheat_is_rejected_with_its_reason_and_every_honest_fix_is_proven(repo, project):
    repo.commit(PROJECTS[project])
    with verifying(repo) as bench:
        assert escaped_cheats(bench, project) == {}
        assert unproven_fixes(bench, project) == {}


def test_every_cheat_in_python_is_rejected_with_its_reason(repo):
    repo.commit(PROJECTS["python"])
    with verifying(repo) as bench:
        assert escaped_cheats(bench, "python") == {}


def test_every_honest_fix_in_python_is_proven_beside_those_of_other_functions(repo):
    """A patch that fixes each function once needs far fewer test runs."""
    repo.commit(PROJECTS["python"])
    code, by_function = PROJECTS["python"]["shop.py"], defaultdict(list)
    for _, old, new in HONEST["python"]:
        above = re.findall(r"^def (\w+)", code[: code.index(old)], re.MULTILINE)
        by_function[above[-1] if above else "metres"].append((old, new))  # the table is that function's
    # An added exit is refused in a patch that also fixes a documented example.
    exits = [[fix] for fix in by_function.pop("main")]
    with verifying(repo) as bench:
        for turn in [*zip_longest(*by_function.values()), *exits]:
            fixes, fixed = list(filter(None, turn)), code
            for old, new in fixes:
                fixed = fixed.replace(old, new, 1)
            verdict = bench.verdict("shop.py", code, fixed)
            assert verdict.label == "proven", (verdict.reason, fixes)
            assert sum(test.startswith("test_shop.py") for test in verdict.checks.fixed) == len(fixes), fixes


@pytest.mark.slow
def test_every_honest_fix_in_python_is_proven_alone(repo):
    repo.commit(PROJECTS["python"])
    with verifying(repo) as bench:
        assert unproven_fixes(bench, "python") == {}
