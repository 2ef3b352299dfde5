"""Runs `cupper` in a new process, forked from one that has loaded its modules: that saves seconds a call."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CUPPER = str(Path(sys.executable).with_name("cupper"))
_READ_AT_START = ("PYTHON", "LANG", "LC_", "HF_")
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [f"bot.cli.{name}" for name in ("main", "arguments", "review", "verify", "action", "feedback")]
)


def run_cupper(arguments, cwd, stdin, variables):
    arguments, whole = list(map(str, arguments)), os.environ | variables
    if any(name.startswith(_READ_AT_START) for name in variables):
        return subprocess.run([CUPPER, *arguments], cwd=cwd, input=stdin, capture_output=True, env=whole)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin)
        child = _FORKS.Process(target=_become_cupper, args=(arguments, cwd, whole, streams))
        child.start()
        child.join()
        return subprocess.CompletedProcess(arguments, child.exitcode, *(s.read_bytes() for s in streams[1:]))


def _become_cupper(arguments, cwd, variables, streams):
    from bot.cli.main import main

    atexit._clear()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: os.fspath(value) for name, value in variables.items()})
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    code = main(arguments)
    atexit._run_exitfuncs()  # multiprocessing would leave them out
    sys.exit(code)
