"""Runs probes, each in a process of its own. It runs in the reviewed project's interpreter."""

from __future__ import annotations

import inspect
import json
import os
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import IO, Any, NoReturn

from cupper_probe_blinding import blind, take_side
from cupper_probe_frames import ORDER, PROBE, PROBE_FILE, PROJECT, TREE, caller_of, owner_of, stack_of

IN_FUNCTIONS = {TREE + path: set(lines) for path, lines in ORDER["in_functions"].items()}
AT_IMPORT = {TREE + path: set(lines) for path, lines in ORDER["at_import"].items()}
SIDE = take_side()
SEAL = os.urandom(16).hex()  # a report without it is one that the probe wrote
MAX_OUTPUT = 100_000
# These read source to import it, or to quote a line in a warning or a traceback.
_MAY_READ_SOURCE = ("importlib", "_frozen_importlib", "warnings", "_py_warnings", "traceback")


class Watcher:
    def __init__(self, report: IO[bytes]) -> None:
        self.facts: dict[str, Any] = {"opened": []}
        self._report = report
        self._blind_audit = blind(SIDE, self.finish) if SIDE else None
        self._running_at_half_time: list[FrameType] | None = None

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = frame.f_code.co_filename
        if path not in IN_FUNCTIONS or "executes_change" in self.facts:
            return None
        # Importing a module runs each `def` line, which shows nothing of the function.
        is_in_function = frame.f_code.co_flags & inspect.CO_NEWLOCALS
        if frame.f_lineno in AT_IMPORT[path] or (is_in_function and frame.f_lineno in IN_FUNCTIONS[path]):
            self.facts["executes_change"] = True
            sys.settrace(None)  # or head would be slower than the base
            return None
        return self.on_call

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._blind_audit:
            self._blind_audit(event, arguments)
        elif event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            path = os.path.normpath(str(Path.cwd() / arguments[0]))
            is_data = path.startswith(TREE) and not path.endswith((".py", ".pyc"))
            if path in IN_FUNCTIONS:
                modules = (frame.f_globals.get("__name__", "") for frame in stack_of(inspect.currentframe()))
                if not any(str(name).startswith(_MAY_READ_SOURCE) for name in modules):
                    self.facts["reads_source"] = True
            elif is_data and caller_of(inspect.currentframe()) != PROBE:
                self.facts["opened"].append(path[len(TREE) :])

    def on_timer(self, number: int, frame: FrameType | None) -> None:
        """The project hangs if one call of it spans half the time. Otherwise the loop is the probe's."""
        blind_audit, self._blind_audit = self._blind_audit, None
        running = [each for each in stack_of(frame) if owner_of(each.f_code.co_filename) == PROJECT]
        if self._running_at_half_time is not None:
            is_one_call = any(each in self._running_at_half_time for each in running)
            self.finish(hangs=True, fails_by_itself=not is_one_call or caller_of(frame) == PROBE)
        self._running_at_half_time, self._blind_audit = running, blind_audit

    def on_error(self, error: BaseException) -> NoReturn:
        text = f"{type(error).__name__}: {error}".rstrip(": ")[:MAX_OUTPUT]  # may run the probe's code
        self._blind_audit = None
        frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
        ours = [(path, line) for path, line in frames if owner_of(path) in (PROBE, PROJECT)]
        own = [(path, line) for path, line in ours if owner_of(path) == PROJECT]
        in_probe = [line for path, line in frames if path == PROBE_FILE]
        self.finish(
            error=text,
            raised_at=f"{own[-1][0][len(TREE) :]}:{own[-1][1]}" if own else "",
            probe_line=in_probe[-1] if in_probe else 0,
            fails_by_itself=bool(own) and own[-1] != ours[-1],
        )

    def finish(self, **facts: object) -> NoReturn:
        with suppress(Exception):
            sys.stdout.flush()
        os.write(self._report.fileno(), (SEAL + json.dumps({**self.facts, **facts, "ran": True})).encode())
        os._exit(0)


def run_here(code: str, output: IO[bytes], report: IO[bytes]) -> NoReturn:
    watcher = Watcher(report)
    os.setsid()
    os.dup2(output.fileno(), 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.path[0], sys.argv = str(Path.cwd()), ["probe.py"]
    # Processor time, so that a busy machine is not taken for a hang.
    signal.signal(signal.SIGPROF, watcher.on_timer)
    signal.setitimer(signal.ITIMER_PROF, ORDER["seconds"] / 2, ORDER["seconds"] / 2)
    main = sys.modules["__main__"] = type(sys)("__main__")  # where pickle and dataclasses look for a class
    try:
        compiled = compile(code, PROBE_FILE, "exec", dont_inherit=True)
        sys.addaudithook(watcher.on_audit)
        if not SIDE:
            threading.settrace(watcher.on_call)
            sys.settrace(watcher.on_call)
        exec(compiled, vars(main))
    except BaseException as error:
        if not SIDE:
            sys.settrace(None)
        if not (isinstance(error, SystemExit) and not error.code):
            watcher.on_error(error)
    watcher.finish()


def wait_for(process: int) -> None:
    limit = time.monotonic() + ORDER["patience"]
    while os.waitpid(process, os.WNOHANG) == (0, 0) and time.monotonic() < limit:
        time.sleep(0.005)
    with suppress(OSError):
        os.killpg(process, signal.SIGKILL)


def run_apart(code: str) -> dict[str, Any]:
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as report:
        process = os.fork()
        if process == 0:
            run_here(code, output, report)
        wait_for(process)
        output.seek(0)
        report.seek(0)
        facts: dict[str, Any] = {}
        with suppress(ValueError):
            facts = json.loads(report.read().partition(SEAL.encode())[2])
        return {**facts, "output": output.read(MAX_OUTPUT).decode(errors="replace")}


if __name__ == "__main__":
    # No probe may import these, and their globals must outlive that.
    scripts = [sys.modules.pop(name) for name in ("__main__", "cupper_probe_blinding", "cupper_probe_frames")]
    lines = []
    for probe in ORDER["probes"]:
        lines.append(json.dumps(run_apart(probe)) + "\n")
        Path(ORDER["report"]).write_text("".join(lines))  # whole, over anything that a probe put there
