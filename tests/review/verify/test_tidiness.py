import sys
from pathlib import Path

import pytest

from tests.support.command import needs, review
from tests.support.model_server import edit
from tests.support.repositories import FAULTY_LINE, FIXED
from tests.support.verifying import verifying

RUFF = Path(sys.executable).with_name("ruff")
CONFIGURED = f"""[tests]
reruns = 1
format = "{RUFF} format -q {{files}}"
lint = "{RUFF} check --select F --output-format concise {{files}}"
"""


def test_a_models_edit_is_formatted_before_it_is_tested(faulty, model):
    faulty.commit({".cupper.toml": CONFIGURED})
    model.editor = edit(FAULTY_LINE, "result+=value")
    assert review(faulty, model, command="fix").json["applied"]
    assert faulty.read("calc.py").decode() == FIXED


def test_only_what_the_fix_adds_is_held_against_it(faulty):
    faulty.commit({".cupper.toml": CONFIGURED})
    with verifying(faulty) as bench:
        assert bench.judge("calc.py", "-= value", "+=value").startswith(
            "rejected: the project's formatter would"
        )
    faulty.commit({"calc.py": b"import os\nx=1\n" + faulty.read("calc.py")})
    with verifying(faulty) as bench:
        assert bench.judge("calc.py", "-= value", "+=value").startswith("proven")
        assert "finds a new problem: calc.py:11:9: F841" in bench.judge(
            "calc.py", "-= value", "+= value\n        y = 1"
        )


def test_a_note_that_moves_to_another_error_is_no_new_problem(faulty):
    errors = "echo 'a.py:1: error: No stubs'; echo 'b.py:2: error: No stubs'"
    note = "if grep -q '+= value' calc.py; then echo 'a.py:1: note: See'; else echo 'b.py:2: note: See'; fi"
    faulty.commit({".cupper.toml": f'[tests]\nreruns = 1\nlint = "{errors}; {note}; false"'})
    with verifying(faulty) as bench:
        assert bench.judge("calc.py", "-= value", "+= value").startswith("proven")


def test_a_linter_that_cannot_run_is_mentioned(faulty):
    faulty.commit({".cupper.toml": "[tests]\nlint = 'absent-linter'"})
    with verifying(faulty) as bench:
        verdict = bench.verdict("calc.py", "-=", "+=")
    assert verdict.label == "proven" and verdict.reason.endswith("(`absent-linter` could not be run)")


@pytest.mark.registry
@pytest.mark.slow
def test_the_projects_own_linter_and_type_checker_are_detected_and_installed(faulty):
    typed = faulty.read("calc.py").replace(b"total(values)", b"total(values: list[int]) -> int")
    faulty.commit({"pyproject.toml": "[tool.ruff.lint]\nselect = ['E7']\n[tool.mypy]\n", "calc.py": typed})
    with verifying(faulty) as bench:
        assert bench.verdict("calc.py", "-=", "+=").reason.endswith("no other test got worse")
        assert bench.judge("calc.py", "-= value", "+= value; pass").startswith("rejected: ruff finds")
        assert bench.judge("calc.py", "-= value", "+= value * 1.0").startswith("rejected: mypy finds")


@pytest.mark.registry
@pytest.mark.slow
@pytest.mark.parametrize("requirements", ["pydantic", "pydantic\nmypy"])
def test_mypy_finds_its_plugins_among_the_projects_dependencies(faulty, requirements):
    typed = faulty.read("calc.py").replace(b"total(values)", b"total(values: list[int]) -> int")
    settings = {
        "mypy.ini": "[mypy]\nplugins = pydantic.mypy\n",
        "requirements.txt": f"inflection\n{requirements}",
    }
    faulty.commit(settings | {"calc.py": typed})
    with verifying(faulty) as bench:
        assert "Incompatible types" in bench.judge("calc.py", "-= value", "+= value * 1.0")


@needs("go")
def test_gofmt_is_used_where_the_projects_ci_uses_it(repo):
    test = 'package calc\n\nimport "testing"\n\nfunc TestNothing(t *testing.T) {}\n'
    code = "package calc\n\nconst N = 1\n"
    repo.commit(
        {"go.mod": "module calc\n", "calc.go": code, "calc_test.go": test, "Makefile": "f:\n\tgofmt -l .\n"}
    )
    with verifying(repo) as bench:
        assert bench.verifier.formatted(bench.fix("calc.go", "= 1", "=2")) == bench.fix("calc.go", "1", "2")
