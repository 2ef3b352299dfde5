"""Real git repositories for tests."""

import os
import subprocess
import time
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from review.change.git import open_repository
from review.change.plan import plan_review
from review.change.revisions import find_change
from review.policy import Policy
from tests.support.once import once

DOUBLE = "def double(x):\n    return 2 * x\n"
FAULTY_TOTAL = """

def total(values):
    result = 0
    for value in values:
        result -= value
    return result
"""
DOUBLE_TEST = "import calc\n\n\ndef test_double():\n    assert calc.double(3) == 6\n"
TOTAL_TEST = "\n\ndef test_total():\n    assert calc.total([1, 2]) == 3\n"
FAULTY_LINE = 4  # of its function, as a prompt numbers it
FAULTY_LINE_IN_FILE = 8
# Mutations are off, as they would fix this fault whatever a test has the model say.
QUICK = "[tests]\nreruns = 1\n[sampling]\nmutations = 0\n[probes]\nmutants = 0\nvariants = 0\n"
FIXED = (DOUBLE + FAULTY_TOTAL).replace("-=", "+=")


@cache
def _start_of_the_run():
    """With one date, the same commits have the same ids in every test, and can share recorded results."""
    return once("date", lambda path: path.write_text(f"{time.time():.0f} +0000")).read_text()


class Repo:
    def __init__(self, root):
        self.root = Path(root)

    @classmethod
    def create(cls, root, *options):
        root.mkdir(parents=True)
        repo = cls(root)
        repo.git("init", "--initial-branch=main", *options)
        return repo

    def git_bytes(self, *arguments, stdin=b""):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        quiet = ["-c", "maintenance.auto=false"]  # or each commit and fetch starts a second process
        dates = dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], _start_of_the_run())
        command = ["git", *identity, *quiet, *arguments]
        done = subprocess.run(
            command, cwd=self.root, input=stdin, capture_output=True, env=dates | dict(os.environ)
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout

    def git(self, *arguments, stdin=b""):
        return os.fsdecode(self.git_bytes(*arguments, stdin=stdin)).strip()

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_bytes()

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self, base_files, head_files, message="Change"):
        """Commit the first on main and the second on a branch, which stays checked out."""
        self.commit(base_files)
        self.git("switch", "--create", "topic")
        self.commit(head_files, message)
        return self

    def patch(self, files):
        """The diff that would turn the committed files into these."""
        self.write(files)
        self.git("add", "--all")
        patch = self.git_bytes("diff", "--cached", "--binary")
        self.git("reset", "--hard")
        return patch

    def snapshot(self):
        """Every byte, `.git` included."""
        return {path: path.read_bytes() if path.is_file() else None for path in self.root.rglob("*")}

    @contextmanager
    def planned(self, policy=None, **revisions):
        with open_repository(self.root) as repository:
            yield plan_review(find_change(repository, **revisions), policy or Policy())

    def plan(self, policy=None, **revisions):
        with self.planned(policy, **revisions) as plan:
            return {file.path: file for file in plan.files}


def make_faulty_branch(repo, policy="", quick=QUICK):
    return repo.branch(
        {"calc.py": DOUBLE, "test_calc.py": DOUBLE_TEST, ".cupper.toml": policy + quick},
        {"calc.py": DOUBLE + FAULTY_TOTAL, "test_calc.py": DOUBLE_TEST + TOTAL_TEST},
    )
