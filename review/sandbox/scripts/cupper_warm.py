"""Keeps a copy of a test runner as it is after its start-up, and forks it for each later run.

The run that starts the runner goes on as if nothing had happened. Whatever a fork cannot reproduce is
declined, and Cupper then starts the runner afresh.
"""

from __future__ import annotations

import atexit
import fcntl
import gc
import os
import signal
import stat
from base64 import b64decode, b64encode
from contextlib import suppress
from json import dumps, loads
from pathlib import Path
from shutil import rmtree
from time import sleep
from typing import Any

import cupper_calls  # type: ignore[import-not-found]
from cupper_warm_edits import CallWatch, Declined, LiveCode  # type: ignore[import-not-found]
from cupper_warm_files import Snapshot  # type: ignore[import-not-found]

_INPUTS = Path(__file__).parents[1]
_POLL_SECONDS, _IDLE_POLL_SECONDS = 0.01, 0.1
_IDLE_PROCESSES = 3  # the sandbox's own, the job's shell and the copy

_watch: CallWatch | None = None
_inherited: set[tuple[int, int]] = set()
_outputs = Path()
_live: LiveCode | None = None  # in a fork


def start() -> None:
    """As the interpreter starts."""
    global _watch, _outputs
    order = loads(Path(__file__).with_name("order.json").read_bytes())
    if order["loaded"] is not None:
        _watch, _outputs = CallWatch(order["tree"]), Path(order["outputs"])
        _inherited.update((status.st_dev, status.st_ino) for status in _descriptors().values())
        atexit.register(_note_exit)


def is_wanted() -> bool:
    return _watch is not None


def give_up() -> None:
    """In a process that will never pause, as watching slows it."""
    global _watch
    watch, _watch = _watch, None
    with suppress(Declined):
        if watch:
            watch.stop()


def pause(order: dict[str, Any], report: int) -> dict[str, Any]:
    """Returns `order` at once, and in each fork the order of a later run. `report` is an open file."""
    global _watch
    watch, _watch = _watch, None
    if watch is None:
        return order
    try:
        called = watch.stop()
        if (_outputs / ".other-python").exists() or not _can_be_forked():
            return order
        snapshot, reported = Snapshot(order["tree"]), Path(f"/proc/self/fd/{report}").read_bytes()
        files = [number for number, status in _descriptors().items() if stat.S_ISREG(status.st_mode)]
        offsets = {number: os.lseek(number, 0, os.SEEK_CUR) for number in files}
    except (Declined, OSError):
        return order
    lock = os.open(_outputs / ".warm", os.O_WRONLY | os.O_CREAT)
    fcntl.flock(lock, fcntl.LOCK_EX)  # the job's shell waits for it
    with cupper_calls.forking_unnoticed():
        child = os.fork()
        if not child and os.fork():  # so that the tests find no child that they did not start
            os._exit(0)
    if child:
        os.waitpid(child, 0)
        os.close(lock)
        return order
    try:
        later = _serve(snapshot, offsets, LiveCode(order["tree"], called))
        os.close(lock)
        os.dup2(os.open(_outputs / "pytest-warm.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND), report)
        os.write(report, reported)
    except BaseException:
        os._exit(1)
    return later


def finish(status: int) -> None:
    """Ends a fork, as tearing down would undo what the next one needs."""
    if _live is not None:
        os._exit(status or int(not _live.saw_the_edits()))


def _note_exit() -> None:
    """A Python that ran earlier in the command may have made something from the code that an edit changes."""
    with suppress(OSError):
        (_outputs / ".other-python").touch()


def _serve(snapshot: Snapshot, offsets: dict[int, int], live: LiveCode) -> dict[str, Any]:
    """Returns only in a fork."""
    global _live
    os.setsid()
    _detach_descriptors()
    gc.freeze()  # a collection in a fork would copy every page
    _await(_outputs / ".ended", _IDLE_POLL_SECONDS / 2)
    if len(list(_outputs.glob("pytest-*"))) > 1:  # the command goes on to another runner
        raise Declined
    number = 0
    _answer(number, is_done=True)
    while True:
        number += 1
        _await(_INPUTS / f"request-{number}", _IDLE_POLL_SECONDS)
        request = loads((_INPUTS / f"request-{number}").read_bytes())
        files = {path: b64decode(content) for path, content in request["files"].items()}
        if len(_processes()) > _IDLE_PROCESSES or _has_connections():
            raise Declined
        snapshot.restore()
        try:
            live.plan(files)
        except Declined:
            _answer(number, is_done=False)
            continue
        snapshot.edit(files)
        for descriptor, offset in offsets.items():
            os.lseek(descriptor, offset, os.SEEK_SET)
        child = os.fork()
        if not child:
            os.setsid()
            live.apply()
            _live = live
            return dict(loads(b64decode(request["inputs"]["pytest/order.json"])))
        _answer(number, is_done=_wait_for(child, _INPUTS / f"stop-{number}") == 0)


def _await(file: Path, longest_pause: float) -> None:
    pause = _POLL_SECONDS
    while not file.exists():
        sleep(pause)
        pause = min(1.05 * pause, longest_pause)


def _wait_for(child: int, stop: Path) -> int:
    ended = status = 0
    while not ended:
        sleep(_POLL_SECONDS)
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended or stop.exists():
            with suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL)
    return status


def _answer(number: int, is_done: bool) -> None:
    """All of a run's outputs go in one file, which the host can read safely while the job runs."""
    outputs = {}
    for path in (each for each in list(_outputs.iterdir()) if not each.name.startswith(".")):
        outputs[path.name] = b64encode(path.read_bytes() if path.is_file() else b"").decode()
        rmtree(path) if path.is_dir() else path.unlink()
    (_outputs / ".answer").write_text(dumps(outputs if is_done else None))
    (_outputs / ".answer").rename(_outputs / f".answer-{number}")


def _can_be_forked() -> bool:
    """Forks would lack a thread, and would share a service, a connection or a database in a file."""
    if len(list(Path("/proc/self/task").iterdir())) > 1 or not _processes() <= _ancestors():
        return False
    if b" rw-s " in Path("/proc/self/maps").read_bytes():
        return False
    for descriptor, status in _descriptors().items():
        if (status.st_dev, status.st_ino) in _inherited or stat.S_ISCHR(status.st_mode):
            continue
        is_one_way = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDWR
        is_blank = not (status.st_nlink or status.st_size)  # such as pytest's, for what a test prints
        if not (stat.S_ISREG(status.st_mode) and (is_one_way or is_blank)):
            return False
    return True


def _detach_descriptors() -> None:
    """Whatever reads the runner's output must see it end."""
    descriptors, null = _descriptors(), os.open(os.devnull, os.O_RDWR)
    for descriptor, status in descriptors.items():
        if (status.st_dev, status.st_ino) in _inherited:
            os.dup2(null, descriptor, os.get_inheritable(descriptor))
    os.close(null)


def _descriptors() -> dict[int, os.stat_result]:
    found = {}
    for path in list(Path("/proc/self/fd").iterdir()):
        with suppress(OSError):  # the listing's own
            found[int(path.name)] = os.fstat(int(path.name))
    return found


def _processes() -> set[int]:
    return {int(path.name) for path in Path("/proc").iterdir() if path.name.isdigit()}


def _ancestors() -> set[int]:
    found, process = set(), os.getpid()
    while process:
        found.add(process)
        process = int(Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[1])
    return found


def _has_connections() -> bool:
    """Even a closed one holds its port for a minute."""
    return any(table.read_text().count("\n") > 1 for table in Path("/proc/net").glob("tcp*"))
