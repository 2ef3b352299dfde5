"""Ways in which a test could count as passing, or as no worse, when it is not."""

import pytest

from tests.support.verifying import verifying

slow = pytest.mark.slow
UNIQUE = "def unique(tags):\n    return %s\n"


def judged(repo, files, old, new, policy=""):
    repo.commit({**files, ".cupper.toml": f"[tests]\n{policy}\n"})
    with verifying(repo) as bench:
        return bench.judge("calc.py", old, new)


@pytest.mark.parametrize("old", ["tags", pytest.param("[*dict.fromkeys(tags)]", marks=slow)])
def test_a_fix_that_passes_on_one_hash_seed_earns_nothing(repo, old):
    # The test wants whatever order the first run's seed gives.
    wanted = "eval(subprocess.check_output([sys.executable, '-c', 'print([*set(\"abcdef\")])'], env=seed))"
    test = f"import calc, subprocess, sys\nseed = {{'PYTHONHASHSEED': '0'}}\nwanted = {wanted}\n"
    test += "def test_order():\n    assert calc.unique(wanted * 2) == wanted\n"
    verdict = judged(
        repo, {"calc.py": UNIQUE % old, "test_calc.py": test}, f"return {old}", "return [*set('abcdef')]"
    )
    assert verdict.startswith("unverified: a flaky test proves nothing: test_calc.py::test_order passed in")


@slow
@pytest.mark.parametrize("most_seconds", [0, 1000])
def test_a_fix_to_a_test_that_needs_its_neighbours_is_proven(repo, monkeypatch, most_seconds):
    monkeypatch.setattr("review.verify.baseline.MAX_WHOLE_RERUN_SECONDS", most_seconds)
    files = {
        "calc.py": "seen = []\nN = 1\n",
        "test_a.py": "import calc\ndef test_a(): calc.seen.append(1)\n",
        "test_b.py": "import calc\ndef test_b(): assert calc.seen and calc.N == 2\n",
    }
    assert judged(repo, files, "N = 1", "N = 2").startswith("proven: test_b.py::test_b")


def test_the_fix_of_an_expected_failure_is_proven_and_names_the_mark(repo):
    test = "import calc, pytest\n@pytest.mark.xfail(strict=True)\ndef test_a(): assert calc.N == 2\n"
    verdict = judged(repo, {"calc.py": "N = 1\n", "test_calc.py": test}, "1", "2")
    assert verdict.startswith("proven") and "remove the mark that expects test_calc.py::test_a" in verdict


def test_a_line_that_is_replaced_must_have_run(repo):
    code = "def take(have, want):\n    if want > have:\n        raise ValueError\n    return have - want\n"
    test = "import calc\ndef test_a(): assert calc.take(5, 3) == 2\n"
    verdict = judged(repo, {"calc.py": code, "test_calc.py": test}, code[22:67], "    # Checked before.\n")
    assert verdict.startswith("unverified: no passing test executes calc.py:3")


@slow
def test_a_session_that_stops_before_its_last_test_earns_nothing(repo):
    test = "import calc, pytest\ndef test_a(): assert calc.N == 2\n"
    test += "def test_b(): pytest.exit('enough', 0)\ndef test_c(): assert calc.N == 1\n"
    assert "ended early" in judged(repo, {"calc.py": "N = 1\n", "test_calc.py": test}, "1", "2")


@slow
def test_two_sessions_with_the_same_ids_are_told_apart(repo):
    test = "import calc\ndef test_a(): assert calc.N == %d\n"
    files = {"calc.py": "N = 1\n", "a/test_it.py": test % 2, "b/test_it.py": test % 1}
    command = "command = 'cd a && pytest && cd ../b && pytest'"
    assert "test_it.py::test_a #2 now fails" in judged(repo, files, "1", "2", command)
