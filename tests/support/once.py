"""What is costly to make and never changes is made once a run, and shared by all of its processes."""

import atexit
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

_VARIABLE = "TESTS_RUN_FOLDER"


def run_folder():
    """The process that asks first makes it, passes it on to those that it starts, and removes it."""
    if _VARIABLE not in os.environ:
        os.environ[_VARIABLE] = folder = tempfile.mkdtemp(prefix="tests-run-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(os.environ[_VARIABLE])


def once(name, make):
    """The path that `make` has filled, in this process or another. Nothing may write to it afterwards."""
    path = run_folder() / name
    with path.with_name(f"{name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done := path.with_name(f"{name}.done")).exists():
            shutil.rmtree(path, ignore_errors=True)
            make(path)
            done.touch()
    return path
