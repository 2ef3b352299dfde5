"""Labels against a plain run of every test, over generated projects, standing failures and patches."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from random import Random

import pytest

from review.change.fix import FileEdit, Fix
from tests.support.verifying import verifying

BRANCHES = list(product("abc", (1, -1)))  # a function, and an argument that takes one of its two branches
RIGHT = {branch: 10 + number for number, branch in enumerate(BRANCHES)}
MANIFEST = "[project]\nname = '{}'\nversion = '1'\n[tool.pytest.ini_options]\npythonpath = {}\n"
# Where the code and the two files of tests lie, the policy, and any other files.
LAYOUTS = {
    "flat": ("core.py", "test_one.py", "test_two.py", "", {}),
    "chained": (
        "core.py",
        "test_one.py",
        "test_two.py",
        "command = 'pytest test_one.py && pytest test_two.py'",
        {},
    ),
    "script": ("core.py", "test_one.py", "check_two.py", "command = 'pytest && python check_two.py'", {}),
    "monorepo": (
        "libs/core/core.py",
        "libs/core/test_one.py",
        "apps/shop/test_two.py",
        "",
        {
            "libs/core/pyproject.toml": MANIFEST.format("core", ["."]),
            "apps/shop/pyproject.toml": MANIFEST.format("shop", ["../../libs/core"]),
        },
    ),
    "suites": (
        "lib/core.py",
        "lib/test_one.py",
        "test_two.py",
        "command = 'PYTHONPATH=lib pytest test_two.py'\n"
        "[[tests.suites]]\npaths = './lib/'\ncommand = 'pytest lib'",
        {},
    ),
}
STANDING = {
    "none": "",
    "failure": "    def test_0_fails(self):\n        self.fail()\n",
    "crash": "    def test_0_crashes(self):\n        os._exit(1)\n",
}


def code_with(values):
    function = "def {}(x):\n    if x > 0:\n        return {}\n    return {}\n"
    return "".join(function.format(name, values[name, 1], values[name, -1]) for name in "abc")


def line_of(branch):
    return 4 * "abc".index(branch[0]) + (3 if branch[1] > 0 else 4)


def file_of_tests(random, values, standing):
    text = f"import os, unittest\nimport core\nclass Case(unittest.TestCase):\n{STANDING[standing]}"
    for number in range(1, 3):
        first, *rest = branches = random.sample(BRANCHES, random.choice([1, 1, 3]))
        if not rest and values[first] != RIGHT[first] and random.random() < 0.3:
            text += "    @unittest.expectedFailure\n"
        text += f"    def test_{number}(self):\n"
        for name, x in branches:
            check = f"self.assertEqual(core.{name}({x}), {RIGHT[name, x]})"
            text += f"        with self.subTest():\n            {check}\n" if rest else f"        {check}\n"
    return text + "if __name__ == '__main__':\n    unittest.main()\n"


def patches_of(random, values):
    """A fix, a fix that also breaks something, and an edit that changes no result."""
    wrong = [each for each in BRANCHES if values[each] != RIGHT[each]]
    sound = [each for each in BRANCHES if each not in wrong]
    fixed = {each: RIGHT[each] for each in random.sample(wrong, random.randint(1, len(wrong)))}
    same = random.choice(BRANCHES)
    return [fixed, fixed | {random.choice(sound): 0}, {same: f"0 + {values[same]}"}]


def plain_run(repo, path, code):
    before = repo.read(path)
    repo.write({path: code})
    script = Path(__file__).with_name("plain_run.py")
    printed = subprocess.check_output([sys.executable, "-SB", script], cwd=repo.root)
    repo.write({path: before})
    return json.loads(printed)


def deserved(before, after, lines):
    def checks(test):
        return [test["passed"], *test["subtests"]]

    pairs = [(checks(before[name]), checks(after[name])) for name in before]
    if any(was and not now for old, new in pairs for was, now in zip(old, new, strict=True)):
        return "rejected"
    if any(new[0] and not old[0] for old, new in pairs):
        return "proven"
    executed = {line for test in after.values() if test["passed"] for line in test["lines"]}
    return "tested" if lines <= executed else "unverified"


def examples(seeds):
    return [(list(LAYOUTS)[seed % len(LAYOUTS)], seed) for seed in seeds]


@pytest.mark.parametrize(
    ("layout", "seed"),
    [*examples(range(5)), *(pytest.param(*each, marks=pytest.mark.slow) for each in examples(range(5, 60)))],
)
def test_a_label_agrees_with_a_plain_run_of_every_test(repo, layout, seed):
    random = Random(seed)
    path, one, two, policy, others = LAYOUTS[layout]
    values = RIGHT | dict.fromkeys(random.sample(BRANCHES, 2), 0)
    standing = random.choices(list(STANDING), [4, 5, 1])[0], random.choices(list(STANDING), [8, 1, 1])[0]
    tests = {
        name: file_of_tests(random, values, kind) for name, kind in zip((one, two), standing, strict=True)
    }
    repo.commit({path: code_with(values), ".cupper.toml": f"[tests]\n{policy}\n", **tests, **others})
    before = plain_run(repo, path, code_with(values))
    # Where tests can be hidden, Cupper may withhold a label. Elsewhere it owes the right one.
    may_withhold = "crash" in standing or layout == "script"
    with verifying(repo) as bench:
        for patch in patches_of(random, values):
            code = code_with(values | patch)
            expected = deserved(before, plain_run(repo, path, code), set(map(line_of, patch)))
            fix = Fix(bench.verifier.tree, (FileEdit(path, repo.read(path), code.encode()),))
            verdict = bench.verifier.verify(fix)
            allowed = {expected, "unverified", "rejected"} if may_withhold else {expected}
            assert verdict.label in allowed, (patch, verdict.reason)
