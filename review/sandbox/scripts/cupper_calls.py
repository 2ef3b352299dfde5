"""Records which of the project's functions each test calls. It runs in the reviewed project's interpreter.

A call is put down to its *owner*: a test, a file of tests during a shared set-up, or EVERYONE where its
effects may last, as in an import or behind a cache.
"""

from __future__ import annotations

import atexit
import functools
import json
import opcode
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import _bootstrap
from pathlib import Path
from types import CodeType, FrameType, FunctionType
from typing import Any

EVERYONE = ""
MAX_OWNERS = 2000  # a function with more is put down to everyone, which bounds the record
_STORE_GLOBAL = opcode.opmap["STORE_GLOBAL"]
_monitoring: Any = getattr(sys, "monitoring", None)
_FINDS, _WATCHES = 4, 5  # as its tools; debuggers, coverage, profilers and Hypothesis take the lower ids

_recorder: _Recorder | None = None


def start() -> None:
    """Before Python 3.12 it slows tests severalfold, and so is done only where Cupper insists."""
    global _recorder
    if os.environ["CUPPER_CALLS"] == "always" or _monitoring:
        order = json.loads(Path(__file__).with_name("order.json").read_bytes())
        _recorder = _Recorder(order["tree"])
        atexit.register(_recorder.write, order["outputs"], os.getpid())


def switch_to(owner: str) -> str:
    """Returns the owner until now."""
    return _recorder.switch_to(owner) if _recorder else EVERYONE


@contextmanager
def forking_unnoticed() -> Iterator[None]:
    """For a fork of Cupper's own, on which no test depends."""
    opaque = _recorder.opaque if _recorder else set()
    before = set(opaque)
    yield
    opaque &= before


class _Recorder:
    def __init__(self, tree: str) -> None:
        self._root, self._owner = tree + "/", EVERYONE
        self._owners: dict[str, set[str]] = {}  # by `path::function`
        self._seen = {EVERYONE}
        self.opaque: set[str] = set()  # these may have run code unseen
        self._called: dict[int, CodeType] = {}  # by the present owner; code objects are slow to hash
        self._functions: dict[int, tuple[CodeType, set[str]]] = {}
        # Later tests may use what these compute, without calling them.
        importing = _bootstrap._find_and_load.__code__  # type: ignore[attr-defined]
        self._lasting: dict[int, CodeType] = {id(importing): importing}
        self._open, self._dumps, self._getframe = open, json.dumps, sys._getframe  # tests may mock these
        self._processes = _processes_made()
        self._note_caches()
        self._note_processes()
        if _monitoring:
            self._events = _monitoring.events.PY_START | _monitoring.events.PY_RESUME
            for tool, callback in ((_FINDS, self._on_first_call), (_WATCHES, self._on_call)):
                _monitoring.use_tool_id(tool, "cupper")
                for event in (_monitoring.events.PY_START, _monitoring.events.PY_RESUME):
                    _monitoring.register_callback(tool, event, callback)
            _monitoring.set_events(_FINDS, _monitoring.events.PY_START)
        else:
            threading.setprofile(self._on_profile)
            sys.setprofile(self._on_profile)

    def switch_to(self, owner: str) -> str:
        processes, called, self._called = _processes_made(), self._called, {}
        if _monitoring:
            for code in list(called.values()):
                _monitoring.set_local_events(_WATCHES, code, self._events)
        elif sys.getprofile() != self._on_profile:  # a test took it
            self.opaque.add(self._owner)
            sys.setprofile(self._on_profile)
        if processes != self._processes:
            self.opaque.add(self._owner)
        earlier, self._owner, self._processes = self._owner, owner, processes
        self._seen.add(owner)
        return earlier

    def write(self, folder: str, process: int) -> None:
        if os.getpid() == process:
            self.switch_to(EVERYONE)
            numbers = {owner: number for number, owner in enumerate(self._seen)}
            calls = {name: [numbers[o] for o in list(own)] for name, own in list(self._owners.items())}
            record = {"owners": list(numbers), "calls": calls, "opaque": [numbers[o] for o in self.opaque]}
            with self._open(f"{folder}/calls-{process}.json", "w") as file:
                file.write(self._dumps(record))

    def _is_own(self, code: CodeType) -> bool:
        return code.co_filename.startswith(self._root) and "/site-packages/" not in code.co_filename

    def _on_first_call(self, code: CodeType, offset: int) -> object:
        if self._is_own(code):
            self._record(code, self._getframe(1))
        return _monitoring.DISABLE

    def _on_call(self, code: CodeType, offset: int) -> None:
        _monitoring.set_local_events(_WATCHES, code, 0)  # until the next owner
        self._record(code, self._getframe(1))

    def _on_profile(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call" and id(frame.f_code) not in self._called and self._is_own(frame.f_code):
            self._record(frame.f_code, frame)

    def _record(self, code: CodeType, frame: FrameType | None) -> None:
        self._called[id(code)] = code
        if id(code) not in self._functions:
            path = os.path.normpath(code.co_filename)[len(self._root) :]
            self._functions[id(code)] = code, self._owners.setdefault(f"{path}::{code.co_name}", set())
            if _STORE_GLOBAL in code.co_code[::2]:
                self._lasting[id(code)] = code
        owners, owner, lasting = self._functions[id(code)][1], self._owner, self._lasting
        if EVERYONE in owners:
            return
        while frame and id(frame.f_code) not in lasting:
            frame = frame.f_back
        if frame or len(owners) >= MAX_OWNERS:
            owners.clear()
            owner = EVERYONE
        owners.add(owner)

    def _note_caches(self) -> None:
        """`functools.cache` and its likes in other libraries all come through here."""
        update_wrapper = functools.update_wrapper

        @functools.wraps(update_wrapper)
        def noting(wrapper: Any, wrapped: Any, *others: Any, **options: Any) -> Any:
            is_cache = hasattr(type(wrapper), "cache_clear") or (
                type(wrapper) is FunctionType and hasattr(wrapper, "cache_clear")
            )
            if is_cache and type(wrapped) is FunctionType:
                self._lasting[id(wrapped.__code__)] = wrapped.__code__
            return update_wrapper(wrapper, wrapped, *others, **options)

        functools.update_wrapper = noting

    def _note_processes(self) -> None:
        """Not with an audit hook, which every `id()` in the tests would pay for."""

        def note(command: object) -> None:
            # Until the tests start, a child records its own calls. Imports often ask git something.
            if "PYTEST_PLUGINS" not in os.environ and (self._owner or "python" in repr(command)):
                self.opaque.add(self._owner)

        def noting(start: Any, position: int) -> Any:
            @functools.wraps(start)
            def noted(*arguments: Any, **options: Any) -> Any:
                note(arguments[position : position + 1] or options)
                return start(*arguments, **options)

            return noted

        subprocess.Popen._execute_child = noting(subprocess.Popen._execute_child, 1)  # type: ignore[attr-defined]
        os.system, os.posix_spawn = noting(os.system, 0), noting(os.posix_spawn, 0)
        os.register_at_fork(before=lambda: note("python"))


def _processes_made() -> str:
    """`multiprocessing` has ways of its own to start one."""
    return str(getattr(sys.modules.get("multiprocessing.process"), "_process_counter", "count(1)"))
