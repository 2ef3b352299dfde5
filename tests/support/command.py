"""Running the installed `cupper` as a user would."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

CUPPER = str(Path(sys.executable).with_name("cupper"))


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def assert_one_line(self, code, *words):
        assert (self.code, self.out) == (code, ""), self.err
        assert len(self.err.splitlines()) == 1, self.err
        assert all(word in self.err for word in words), self.err


def cupper(*arguments, cwd="/", stdin=b"", **variables):
    done = subprocess.run(
        [CUPPER, *map(str, arguments)], cwd=cwd, input=stdin, capture_output=True, env=os.environ | variables
    )
    run = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in run.err and "internal error" not in run.err, run.err
    return run


def review(repo, model, *arguments, command="review", **variables):
    return cupper(
        command, "--endpoint", model.url, "--format", "json", *arguments, cwd=repo.root, **variables
    )


def verify(repo, files, *arguments, **variables):
    patch = files if isinstance(files, bytes) else repo.patch(files)
    return cupper("verify", "-", "--format", "json", *arguments, cwd=repo.root, stdin=patch, **variables)


def outcome(run):
    """A verdict as one line, once its exit code is seen to agree with it."""
    assert run.code == (0 if run.json["evidence"] in ("proven", "tested") else 1)
    return f"{run.json['evidence']}: {run.json['reason']}"


def needs(*programs):
    """Skips where a toolchain is missing, except in CI, which installs them all."""
    missing = [name for name in programs if not (shutil.which(name) or Path(name).exists())]
    return pytest.mark.skipif(bool(missing) and not os.environ.get("CI"), reason=f"needs {missing}")


def processes_mentioning(word):
    found = psutil.process_iter(["cmdline"])
    return [process for process in found if word in " ".join(process.info["cmdline"] or [])]


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("it never happened")
