"""Runs `cupper` in a new process, forked from one that has loaded its modules: that saves seconds a call."""

import atexit
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CUPPER = str(Path(sys.executable).with_name("cupper"))
_READ_AT_START = ("PYTHON", "LANG", "LC_", "HF_")
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloading"])


def run_cupper(arguments, cwd, stdin, variables):
    arguments, whole = list(map(str, arguments)), os.environ | variables
    if any(name.startswith(_READ_AT_START) for name in variables):
        return subprocess.run([CUPPER, *arguments], cwd=cwd, input=stdin, capture_output=True, env=whole)
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("in", "out", "err")]
        streams[0].write_bytes(stdin)
        code = Fork(arguments, cwd, whole, streams).wait()
        return subprocess.CompletedProcess(arguments, code, *(stream.read_bytes() for stream in streams[1:]))


class Fork:
    """A running `cupper`, with the part of Popen that tests use. Its three streams are files."""

    def __init__(self, arguments, cwd, variables, streams, new_session=False):
        details = (list(map(str, arguments)), cwd, variables, streams, new_session)
        self._process = _FORKS.Process(target=_become_cupper, args=details)
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired("cupper", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _become_cupper(arguments, cwd, variables, streams, new_session):
    from bot.cli.main import main

    atexit._clear()
    if new_session:
        os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update({name: os.fspath(value) for name, value in variables.items()})
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), number)
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    code = main(arguments)
    atexit._run_exitfuncs()  # multiprocessing would leave them out
    sys.exit(code)
