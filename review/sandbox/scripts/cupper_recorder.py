"""A pytest plugin that writes the calls by which tests reach the changed lines, as scripts that stand alone.

It runs in the reviewed project's interpreter. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import dis
import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

import pytest
from cupper_recorded_calls import write_call
from cupper_recorded_steps import Step, Steps, Writer, script_for

ORDER = json.loads(Path(__file__).with_name("recording.json").read_text(encoding="utf-8"))
TREE = ORDER["tree"] + "/"
CHANGED = {TREE + path: set(lines) for path, lines in ORDER["changed"].items()}
TESTS = {TREE + path: rank for rank, path in enumerate(ORDER["tests"])}
OWN = {TREE + path: set(names) for path, names in ORDER["own"].items()}
MAX_STEPS = 150  # of one test
MAX_SCRIPTS = 1500
MAX_FRUITLESS = 5  # tests that reach the change only by calls that cannot stand alone, as through a client
_RUNS_TESTS = ("_pytest", "pytest", "pluggy", "importlib", "_frozen_importlib")

_report = os.open(ORDER["report"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_write, _dumps, _now = os.write, json.dumps, time.process_time  # tests may mock these
_written: set[str] = set()
_steps = Steps()
_deadline = 0.0
_is_fruitful: list[bool] = []  # for each test that reaches the change


class Tracer:
    """A call from a test's own code is an entry. Nothing is recorded inside one, but the lines it reaches."""

    def __init__(self) -> None:
        self.calls: list[Step] = []
        self.instance: object = None  # of the test's class
        self.reaches = False
        self._test_frames: set[FrameType] = set()
        self._entry: FrameType | None = None
        self._open: Step | None = None
        self._entries = 0

    def on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        if self._entry is None:
            is_from_test = frame.f_back in self._test_frames
            if frame.f_code.co_filename in TESTS or (is_from_test and self._is_helper(frame)):
                self._test_frames.add(frame)
            elif is_from_test and not str(frame.f_globals.get("__name__")).startswith(_RUNS_TESTS):
                self._enter(frame)
                return self._on_event
        return self._on_event if frame.f_code.co_filename in CHANGED else None

    def _is_helper(self, frame: FrameType) -> bool:
        """A method that the test's class inherits, or what `assertRaises` calls a function from."""
        is_inherited = self.instance is not None and frame.f_locals.get("self") is self.instance
        return is_inherited or frame.f_globals.get("__name__") == "unittest.case"

    def _enter(self, frame: FrameType) -> None:
        # What a call returns may be lazy, and then lines count for it until the next one is written.
        self._open = self._open if self._open and self._open.is_lazy else None
        self._entries += 1
        if self._entries <= MAX_STEPS and frame.f_back:
            with suppress(Exception):  # most of all, an argument that cannot be written down
                self._open = write_call(frame, Writer(_steps, frame.f_back, TESTS))
                self._entry = frame
                self.calls.append(self._open)

    def _on_event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if event == "line":
            if frame.f_lineno in CHANGED.get(frame.f_code.co_filename, ()):
                self.reaches = True
                if self._open:
                    self._open.reaches = True
        elif event == "return" and frame is self._entry:
            if type(argument) in (str, bytes) and not frame.f_code.co_filename.startswith(TREE):
                self.calls.pop()  # such as `dedent`; its result is written as it is
            elif self._open:
                _steps.finish(self._open, argument, argument is None and not _has_returned(frame))
            self._entry = None
        return self._on_event


def _has_returned(frame: FrameType) -> bool:
    """An exception that leaves a frame is traced as a return of None."""
    return "RETURN" in dis.opname[frame.f_code.co_code[frame.f_lasti]]


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Time is short, so the change's own tests go first, then those that name what it changes."""
    global _deadline
    _deadline = _now() + ORDER["seconds"]
    items[:] = [item for item in items if not _needs_django_database(item)]
    items.sort(key=lambda item: (not _is_own(item), not _names_the_change(item), _file_rank(item)))


def _needs_django_database(item: Any) -> bool:
    """Its calls cannot stand alone, and would be paid for with the migrations."""
    asks = item.get_closest_marker("django_db") or getattr(getattr(item, "cls", None), "databases", None)
    return bool(asks) or "django_db_setup" in getattr(item, "fixturenames", ())


def _file_rank(item: Any) -> int:
    return TESTS.get(str(item.fspath), len(TESTS))


def _names_the_change(item: Any) -> bool:
    code = getattr(getattr(item, "function", None), "__code__", None)
    return not set(ORDER["names"]).isdisjoint(code.co_names if code else ())


def _is_own(item: Any) -> bool:
    return item.name.partition("[")[0] in OWN.get(str(item.fspath), ())


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: Any) -> Iterator[None]:
    item.cupper_tracer = Tracer()
    yield from _traced(item)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Iterator[None]:
    yield from _traced(item)
    _write_scripts(vars(item).pop("cupper_tracer"), item)
    is_hopeless = len(_is_fruitful) >= MAX_FRUITLESS and not any(_is_fruitful)
    # Quick tests are worth a longer search.
    if _now() > _deadline - is_hopeless * 0.8 * ORDER["seconds"] or len(_written) > MAX_SCRIPTS:
        item.session.shouldstop = "enough is recorded"


def _traced(item: Any) -> Iterator[None]:
    item.cupper_tracer.instance, previous = getattr(item, "instance", None), sys.gettrace()
    sys.settrace(item.cupper_tracer.on_call)
    yield
    sys.settrace(previous)


def _write_scripts(tracer: Tracer, item: Any) -> None:
    is_fruitful = False
    for call in sorted(tracer.calls, key=lambda each: not each.reaches):
        # Calls that reach nothing are kept for their arguments, while there is room.
        is_wanted = call.reaches or len(_written) < MAX_SCRIPTS // 5
        if is_wanted and (script := script_for(call, tracer.calls)) and script["body"] not in _written:
            _written.add(script["body"])
            line = _dumps({**script, "reaches": call.reaches, "is_own": _is_own(item)})
            _write(_report, line.encode() + b"\n")
            is_fruitful |= call.reaches
    if tracer.reaches:
        _is_fruitful.append(is_fruitful)
