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

ORDER = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
TREE = ORDER["tree"] + "/"
IN_FUNCTIONS = {TREE + path: set(lines) for path, lines in ORDER["in_functions"].items()}
AT_IMPORT = {TREE + path: set(lines) for path, lines in ORDER["at_import"].items()}
PROBE_FILE = "<probe>"
MAX_OUTPUT = 100_000
# These read source to import it, or to quote a line in a warning or a traceback.
_MAY_READ_SOURCE = ("importlib", "_frozen_importlib", "warnings", "_py_warnings", "traceback")


class Watcher:
    def __init__(self, report: IO[bytes]) -> None:
        self.facts: dict[str, Any] = {}
        self._report = report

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
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            path = str(Path.cwd() / arguments[0])
            if os.path.normpath(path) in IN_FUNCTIONS:
                modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
                if not any(str(name).startswith(_MAY_READ_SOURCE) for name in modules):
                    self.facts["reads_source"] = True

    def on_timeout(self, number: int, frame: FrameType | None) -> NoReturn:
        self.facts["hangs"] = True
        self.finish()

    def record(self, error: BaseException) -> None:
        frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
        own = [(path, line) for path, line in frames if path.startswith(TREE) and "site-packages" not in path]
        in_probe = [line for path, line in frames if path == PROBE_FILE]
        self.facts["error"] = f"{type(error).__name__}: {error}".rstrip(": ")[:MAX_OUTPUT]
        self.facts["raised_at"] = f"{own[-1][0][len(TREE) :]}:{own[-1][1]}" if own else ""
        self.facts["probe_line"] = in_probe[-1] if in_probe else 0

    def finish(self) -> NoReturn:
        with suppress(Exception):
            sys.stdout.flush()
        os.write(self._report.fileno(), json.dumps({**self.facts, "ran": True}).encode())
        os._exit(0)


def run_here(code: str, output: IO[bytes], report: IO[bytes]) -> NoReturn:
    watcher = Watcher(report)
    os.setsid()
    os.dup2(output.fileno(), 1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    sys.path[0], sys.argv = str(Path.cwd()), ["probe.py"]
    # Processor time, so that a busy machine is not taken for a hang.
    signal.signal(signal.SIGPROF, watcher.on_timeout)
    signal.setitimer(signal.ITIMER_PROF, ORDER["seconds"])
    sys.addaudithook(watcher.on_audit)
    threading.settrace(watcher.on_call)
    sys.settrace(watcher.on_call)
    main = sys.modules["__main__"] = type(sys)("__main__")  # where pickle and dataclasses look for a class
    try:
        exec(compile(code, PROBE_FILE, "exec", dont_inherit=True), vars(main))
    except BaseException as error:
        sys.settrace(None)
        if not (isinstance(error, SystemExit) and not error.code):
            watcher.record(error)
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
            facts = json.loads(report.read())
        return {**facts, "output": output.read(MAX_OUTPUT).decode(errors="replace")}


if __name__ == "__main__":
    this_script = sys.modules["__main__"]  # each probe takes its place, and its globals must outlive that
    for probe in ORDER["probes"]:
        line = json.dumps(run_apart(probe))
        with Path(ORDER["report"]).open("a") as results:
            results.write(line + "\n")
