"""`cupper demo`: a small faulty branch, reviewed as any other would be."""

import os
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from bot.cli import exits
from bot.cli.arguments import build_parser
from bot.cli.output import tell
from bot.cli.review import exit_code, review_and_act
from bot.settings import read_settings
from review.change.git import run_git
from review.common.errors import InputError, SandboxError
from review.policy import POLICY_FILE
from review.sandbox.bubblewrap import find_bubblewrap

_POLICY = "[sampling]\nmutations = 0  # they need no model, and the demo is to show one\n"
_MEAN = '''\
def mean(values):
    """The arithmetic mean."""
    return sum(values) / len(values)
'''
_FAULTY_MEDIAN = '''

def median(values):
    """The middle value, or the mean of the two middle values."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    if len(ordered) % 2 == 1:
        return ordered[middle]
    return (ordered[middle] + ordered[middle + 1]) / 2
'''
_MEAN_TEST = """\
import stats


def test_mean():
    assert stats.mean([1, 2, 6]) == 3
"""
_MEDIAN_TEST = """

def test_median():
    assert stats.median([9, 1, 5]) == 5
    assert stats.median([8, 1, 4, 2]) == 3
    assert stats.median([10, 20]) == 15
    assert stats.median([1, 2, 3, 7, 20, 90]) == 5
"""


def run(arguments: Namespace) -> int:
    sandbox = arguments.sandbox if arguments.sandbox == "none" else _agreed_sandbox()
    with tempfile.TemporaryDirectory(prefix="cupper-demo-") as scratch:
        folder = arguments.keep or Path(scratch)
        make_repository(folder)
        tell("The branch add-median adds median() to stats.py, with a mistake in it. Running:")
        tell(f"cupper review --repo {folder} --base main", "bold")
        flags = [f"--{name}={value}" for name in ("model", "endpoint") if (value := getattr(arguments, name))]
        command = ["review", f"--repo={folder}", "--base=main", "--no-cache", f"--sandbox={sandbox}", *flags]
        result = review_and_act(build_parser().parse_args(command), is_logged=False)
    if not any(finding.verdict.label == "proven" for finding in result.findings):
        tell("cupper: the demo ended without a proven fix")
        return exits.INCOMPLETE
    return exit_code(result, None)


def make_repository(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    folder.mkdir(parents=True, exist_ok=True)

    def git(*arguments: str) -> None:
        identity = {"user.name": "Cupper demo", "user.email": "demo@example.invalid"}
        run_git(folder, *arguments, settings=identity, variables={"GIT_CONFIG_GLOBAL": os.devnull})

    def commit(message: str, code: str, tests: str) -> None:
        (folder / "stats.py").write_text(code)
        (folder / "test_stats.py").write_text(tests)
        git("add", ".")
        git("commit", "--message", message)

    git("init", "--initial-branch=main")
    (folder / POLICY_FILE).write_text(_POLICY)
    commit("Add mean", _MEAN, _MEAN_TEST)
    git("switch", "--create", "add-median")
    commit("Add median", _MEAN + _FAULTY_MEDIAN, _MEAN_TEST + _MEDIAN_TEST)


def _agreed_sandbox() -> str:
    try:
        return find_bubblewrap(read_settings().caps).name
    except SandboxError as error:
        tell(f"There is no sandbox: {error}.", "yellow")
    print(
        "Run the demo's tests, and the model's edits to its code, without one? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    if sys.stdin is None or sys.stdin.readline().strip().lower() not in ("y", "yes"):
        print(file=sys.stderr)
        raise SandboxError("the demo was not run; fix the sandbox, or pass --sandbox none")
    return "none"
