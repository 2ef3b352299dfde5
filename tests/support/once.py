"""What is costly to make and never changes is made once a run, and shared by all of its processes."""

import atexit
import fcntl
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

_VARIABLE = "TESTS_RUN_FOLDER"


def run_folder():
    """The process that asks first makes it, passes it on to those that it starts, and removes it."""
    if _VARIABLE not in os.environ:
        os.environ[_VARIABLE] = folder = tempfile.mkdtemp(prefix="tests-run-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(os.environ[_VARIABLE])


@contextmanager
def first_alone(name):
    """Yields whether this process is the first to come. The others wait until it has left, and no longer."""
    done = run_folder() / f"{name}.done"
    with done.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            yield True
            done.touch()
            return
    yield False


def once(name, make):
    """The path that `make` has filled, in this process or another. Nothing may write to it afterwards."""
    path = run_folder() / name
    with first_alone(name) as is_first:
        if is_first:
            shutil.rmtree(path, ignore_errors=True)  # what a failed attempt left
            make(path)
    return path
