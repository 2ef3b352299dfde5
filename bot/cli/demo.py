"""`cupper demo`: a branch whose tests pass and that has a bug, reviewed as any other would be."""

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
_SETTINGS = """\
def read_settings(text):
    \"""Lines of the form NAME=VALUE. Comments start with #.\"""
    settings = {}
    for line in text.splitlines():
        if line.startswith("#"):
            continue
        if "=" in line:
            name, _, value = line.partition("=")
            settings[name.strip()] = value.strip()
    return settings
"""
_FAULTY_SETTINGS = _SETTINGS.replace('line.startswith("#")', 'line.lstrip()[0] == "#"')
_TESTS = """\
from settings import read_settings


def test_names_and_values():
    assert read_settings("host = example.org\\nport=80") == {"host": "example.org", "port": "80"}


def test_comment():
    assert read_settings("# port=80\\ndebug=1") == {"debug": "1"}
"""
_NEW_TEST = """

def test_indented_comment():
    assert read_settings("  # port=80") == {}
"""
_FAILING_TEST = """

def test_blank_line():
    assert read_settings("a=1\\n\\nb=2") == {"a": "1", "b": "2"}
"""


def run(arguments: Namespace) -> int:
    sandbox = arguments.sandbox if arguments.sandbox == "none" else _agreed_sandbox()
    with tempfile.TemporaryDirectory(prefix="cupper-demo-") as scratch:
        folder = arguments.keep or Path(scratch)
        make_repository(folder, _FAILING_TEST * (sandbox == "none"))
        if sandbox == "none":
            tell("Cupper makes up inputs only in a sandbox, so here a test shows the branch's bug. Running:")
        else:
            tell("The branch lets settings.py read indented comments. Every test passes. Running:")
        tell(f"cupper review --repo {folder} --base main", "bold")
        flags = [f"--{name}={value}" for name in ("model", "endpoint") if (value := getattr(arguments, name))]
        command = ["review", f"--repo={folder}", "--base=main", "--no-cache", f"--sandbox={sandbox}", *flags]
        result = review_and_act(build_parser().parse_args(command), is_logged=False)
    if not any(finding.fix and finding.backing.backs_fix for finding in result.findings):
        tell("cupper: the demo ended without a tested fix")
        return exits.INCOMPLETE
    return exit_code(result, None)


def make_repository(folder: Path, more_tests: str = "") -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder")
    folder.mkdir(parents=True, exist_ok=True)

    def git(*arguments: str) -> None:
        identity = {"user.name": "Cupper demo", "user.email": "demo@example.invalid"}
        run_git(folder, *arguments, settings=identity, variables={"GIT_CONFIG_GLOBAL": os.devnull})

    def commit(message: str, code: str, tests: str) -> None:
        (folder / "settings.py").write_text(code)
        (folder / "test_settings.py").write_text(tests)
        git("add", ".")
        git("commit", "--message", message)

    git("init", "--initial-branch=main")
    (folder / POLICY_FILE).write_text(_POLICY)
    commit("Read settings", _SETTINGS, _TESTS)
    git("switch", "--create", "indented-comments")
    commit("Allow indented comments", _FAULTY_SETTINGS, _TESTS + _NEW_TEST + more_tests)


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
