"""Sees what one probe does: whether it executes the change, what it opens, and how it ends."""

from __future__ import annotations

import inspect
import os
import signal
import sys
import threading
import traceback
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from types import FrameType
from typing import Any, Callable, NoReturn  # noqa: UP035 (Python 3.8)

from cupper_probe_blinding import blind, take_side
from cupper_probe_frames import LIBRARY, ORDER, PROBE, PROJECT, TESTS, TREE, caller_of, owner_of, stack_of
from cupper_probe_servers import ServerErrors

IN_FUNCTIONS = {TREE + path: set(lines) for path, lines in ORDER["in_functions"].items()}
AT_IMPORT = {TREE + path: set(lines) for path, lines in ORDER["at_import"].items()}
SIDE = take_side()
MAX_OUTPUT = 100_000
# These read source to import it, or to quote a line in a warning or a traceback.
_MAY_READ_SOURCE = ("importlib", "_frozen_importlib", "warnings", "_py_warnings", "traceback")


class Watcher:
    """It starts before the tests' set-up, so a probe that is forked from there inherits what was seen."""

    def __init__(self, send: Callable[[dict[str, Any]], None]) -> None:
        self._facts: dict[str, Any] = {"opened": []}
        self._send: Callable[[dict[str, Any]], None] | None = send
        self._probe_file = ""  # none during the set-up
        self._runner_frames: list[FrameType] = []
        self._running_at_half_time: list[FrameType] | None = None
        self._servers = ServerErrors()
        self._blind_audit = blind(SIDE, self.finish) if SIDE else None
        sys.meta_path.insert(0, self._servers)
        sys.addaudithook(self._on_audit)

    def watch_probe(self, file: str, send: Callable[[dict[str, Any]], None]) -> None:
        blind_audit, self._blind_audit = self._blind_audit, None
        self._probe_file, self._send, self._runner_frames = file, send, stack_of(inspect.currentframe())
        self._blind_audit = blind_audit
        self._trace()
        self.restart_timer()

    def restart_timer(self) -> None:
        """Processor time, so that a busy machine is not taken for a hang."""
        self._running_at_half_time = None
        signal.signal(signal.SIGPROF, self._on_timer)
        signal.setitimer(signal.ITIMER_PROF, ORDER["seconds"] / 2, ORDER["seconds"] / 2)

    def report(self, error: BaseException | None = None, **facts: object) -> None:
        """Only the first report counts. The process goes on, so that a test's fixtures can clean up."""
        errors = [*self._servers.errors, *([] if error is None else [error])]
        texts = [f"{type(each).__name__}: {each}".rstrip(": ") for each in errors]  # may run the probe's code
        self._stop_watching()
        failures = [{"error": text[:MAX_OUTPUT], **self._origin_of(e)} for text, e in zip(texts, errors)]  # noqa: B905
        crashes = [each for each in failures if each["raised_at"] and not each["fails_by_itself"]]
        failure = crashes[0] if crashes else {} if error is None else failures[-1]
        self._send_once({**failure, **facts})

    def finish(self, **facts: object) -> NoReturn:
        self._stop_watching()
        self._send_once(facts)
        os._exit(0)

    def _stop_watching(self) -> None:
        self._blind_audit = None
        sys.settrace(None)

    def _send_once(self, facts: dict[str, Any]) -> None:
        send, self._send = self._send, None
        with suppress(Exception):
            sys.stdout.flush()
        if send:
            send({**self._facts, **facts, "ran": True})

    def _origin_of(self, error: BaseException) -> dict[str, Any]:
        frames = [(f.f_code.co_filename, line) for f, line in traceback.walk_tb(error.__traceback__)]
        ours = [(path, line) for path, line in frames if owner_of(path) in (PROBE, TESTS, PROJECT)]
        own = [(path, line) for path, line in ours if owner_of(path) == PROJECT]
        in_probe = [line for path, line in frames if path == self._probe_file]
        return {
            "raised_at": f"{own[-1][0][len(TREE) :]}:{own[-1][1]}" if own else "",
            "probe_line": in_probe[-1] if in_probe else 0,
            "fails_by_itself": bool(own) and own[-1] != ours[-1],
            "fails_in_helpers": any(owner_of(path) == TESTS for path, _ in ours),
        }

    def _trace(self) -> None:
        if not (SIDE or "executes_change" in self._facts):
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = frame.f_code.co_filename
        if path not in IN_FUNCTIONS or "executes_change" in self._facts:
            return None
        # Importing a module runs each `def` line, which shows nothing of the function.
        is_in_function = frame.f_code.co_flags & inspect.CO_NEWLOCALS
        if frame.f_lineno in AT_IMPORT[path] or (is_in_function and frame.f_lineno in IN_FUNCTIONS[path]):
            self._facts["executes_change"] = True
            sys.settrace(None)  # or head would be slower than the base
            return None
        return self._on_call

    def _on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self._blind_audit:
            self._blind_audit(event, arguments)
        elif event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            self._on_open(os.path.normpath(str(Path.cwd() / arguments[0])))
        elif event == "exec" and getattr(arguments[0], "co_filename", "") in IN_FUNCTIONS:
            self._trace()  # no sooner, as tracing slows migrations down

    def _on_open(self, path: str) -> None:
        is_data = path.startswith(TREE) and not path.endswith((".py", ".pyc"))
        if path in IN_FUNCTIONS:
            # FastAPI reads a route's source, to name it in errors. A blind run has the same on both sides.
            if not self._probe_file or caller_of(inspect.currentframe()) == LIBRARY:
                return
            stack = stack_of(inspect.currentframe())
            callees = takewhile(lambda frame: owner_of(frame.f_code.co_filename) != PROBE, stack)
            if not any(str(each.f_globals.get("__name__")).startswith(_MAY_READ_SOURCE) for each in callees):
                self._facts["reads_source"] = True
        elif is_data and caller_of(inspect.currentframe()) != PROBE:
            self._facts["opened"].append(path[len(TREE) :])

    def _on_timer(self, number: int, frame: FrameType | None) -> None:
        """The project hangs if one call of it spans half the time. Otherwise the loop is the probe's."""
        blind_audit, self._blind_audit = self._blind_audit, None
        # A test client may serve its request in another thread.
        threads = {**sys._current_frames(), threading.get_ident(): frame}.values()
        running = [
            each
            for innermost in threads
            for each in stack_of(innermost)
            if owner_of(each.f_code.co_filename) == PROJECT and each not in self._runner_frames
        ]
        if self._running_at_half_time is not None:
            is_one_call = any(each in self._running_at_half_time for each in running)
            self.finish(hangs=True, fails_by_itself=not is_one_call or caller_of(frame) == PROBE)
        self._running_at_half_time, self._blind_audit = running, blind_audit
