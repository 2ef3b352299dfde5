"""Running the installed `cupper` as a user would."""

import io
import json
import os
import shutil
import time
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil
import pytest

from bot.cli.main import main
from tests.support.forking import run_cupper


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
    done = run_cupper(arguments, cwd, stdin, variables)
    run = Run(done.returncode, done.stdout.decode(), done.stderr.decode())
    assert "Traceback" not in run.err and "internal error" not in run.err, run.err
    return run


def cupper_in_process(*arguments, stdin=b"", **variables):
    """For commands that start nothing. It saves the seconds that Python takes to load them."""
    out, err, given = io.StringIO(), io.StringIO(), io.TextIOWrapper(io.BytesIO(stdin))
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch.dict(os.environ, variables),
        mock.patch("sys.stdin", given),
        mock.patch("signal.signal"),
    ):
        code = main(list(map(str, arguments)))
    assert "internal error" not in err.getvalue(), err.getvalue()
    return Run(code, out.getvalue(), err.getvalue())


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
