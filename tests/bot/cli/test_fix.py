import pytest

from tests.support import repositories
from tests.support.command import review
from tests.support.model_server import about, edit
from tests.support.repositories import DOUBLE, DOUBLE_TEST, FAULTY_LINE, FAULTY_TOTAL, FIXED, TOTAL_TEST

QUICK = {".cupper.toml": repositories.QUICK}


@pytest.fixture
def able(model):
    model.editor = edit(FAULTY_LINE, "result += value")
    return model


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip("\n").encode("utf-8-sig"),
        lambda text: text.replace(
            "def double(x):\n    return 2 * x", "# coding: latin-1 é\ndouble = (2).__mul__"
        ).encode("latin-1"),
    ],
)
@pytest.mark.quick_cases("<lambda>0")
def test_it_changes_the_faulty_line_and_no_other_byte(repo, able, saved):
    repo.branch(QUICK, {"calc.py": saved(DOUBLE + FAULTY_TOTAL), "test_calc.py": DOUBLE_TEST + TOTAL_TEST})
    (repo.root / "calc.py").chmod(0o755)
    run = review(repo, able, command="fix")
    assert (run.code, run.json["applied"]) == (0, [run.json["findings"][0]["fingerprint"]])
    assert repo.read("calc.py") == saved(FIXED)
    assert (repo.root / "calc.py").stat().st_mode & 0o777 == 0o755
    assert repo.git("status", "--porcelain") == "M calc.py" and repo.git("diff", "--cached") == ""


def test_a_checkout_that_git_converts_to_crlf_stays_so(faulty, able):
    faulty.git("config", "core.autocrlf", "true")
    faulty.write({"calc.py": (DOUBLE + FAULTY_TOTAL).replace("\n", "\r\n")})
    assert review(faulty, able, command="fix").code == 0
    assert faulty.read("calc.py") == FIXED.replace("\n", "\r\n").encode()


def test_a_file_edited_since_is_not_overwritten(faulty, able):
    faulty.write({"calc.py": "# unsaved work\n"})
    run = review(faulty, able, "--head", "HEAD", command="fix")
    assert (run.code, run.json["applied"], faulty.read("calc.py")) == (3, [], b"# unsaved work\n")
    assert "not the one that was reviewed" in run.err


@pytest.mark.parametrize(("limit", "applied"), [(99, 2), (3, 1)])
def test_fixes_are_tested_together_before_they_are_applied(repo, model, limit, applied):
    tests = "from calc import a, b\ndef test_a(): assert a() > 1\ndef test_b(): assert b() > 1\n"
    tests += f"def test_sum(): assert a() + b() <= {limit}\n"
    repo.branch(QUICK, {"calc.py": "def a():\n    return 1\ndef b():\n    return 1\n", "test_calc.py": tests})
    model.editor = about("def a", edit(2, "return 1 + 1"), otherwise=edit(2, "return 1 + 1"))
    run = review(repo, model, command="fix")
    assert [finding["evidence"] for finding in run.json["findings"]] == ["proven", "proven"]
    assert repo.read("calc.py").count(b"1 + 1") == len(run.json["applied"]) == applied
    assert ("test_sum now fails" in run.err) == (applied == 1)
