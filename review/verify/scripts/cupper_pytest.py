"""A pytest plugin that reports each test to Cupper. It runs in the reviewed project's interpreter.

It is loaded through the environment, so it works under any command that ends up starting pytest.
PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path
from types import FrameType
from typing import Any

import pytest

ORDER = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
ONLY = None if ORDER["only"] is None else set(ORDER["only"])
TRACED = {str(Path(ORDER["tree"], path)): path for path in ORDER["trace"]}
MAX_MESSAGE = 8000  # the host redacts this, and only then cuts it to half

_report = Path(ORDER["outputs"], f"pytest-{uuid.uuid4().hex}.jsonl")
# Opened now and written by descriptor, as tests may mock `open` or the whole file system.
_is_worker = "PYTEST_XDIST_WORKER" in os.environ
_descriptor = None if _is_worker else os.open(_report, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_write, _dumps = os.write, json.dumps
if hasattr(gc, "freeze"):
    gc.freeze()  # pytest would search its own objects for garbage, which is a fifth of a short run


def _emit(**event: Any) -> None:
    if _descriptor is not None:
        _write(_descriptor, _dumps(event).encode() + b"\n")


def _message(report: Any) -> str:
    return str(report.longreprtext[-MAX_MESSAGE:])


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    if ONLY is not None and hasattr(early_config.known_args_namespace, "no_cov"):
        early_config.known_args_namespace.no_cov = True  # a part of the suite would miss any coverage floor
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    # A comparison needs every test's result, whatever the project's own options say.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.option.tbstyle = "short"
    config.option.showlocals = False
    if ONLY is not None and hasattr(config.option, "no_cov"):
        config.option.no_cov = True


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    os.environ.pop("PYTEST_PLUGINS", None)  # a pytest that a test starts is not part of the suite


def _holds_selected(path: Path, config: Any) -> bool:
    name = os.path.relpath(path, config.rootpath)
    groups = {test.partition("::")[0] for test in ONLY or ()}
    return name.startswith("..") or any(name == group or name.startswith(f"{group}/") for group in groups)


if hasattr(pytest, "version_tuple"):  # before pytest 7 this hook had other arguments

    def pytest_ignore_collect(collection_path: Path, config: Any) -> bool | None:
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return (
            True if ONLY is not None and is_module and not _holds_selected(collection_path, config) else None
        )


def pytest_collection_modifyitems(items: list[Any]) -> None:
    if ONLY is not None:
        groups = tuple(f"{test}{end}" for test in ONLY if "::" not in test for end in ("::", "/"))
        items[:] = [item for item in items if item.nodeid in ONLY or item.nodeid.startswith(groups)]


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _emit(test=report.nodeid, outcome="failed", message=_message(report), unloaded=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    if not TRACED:
        yield
        return
    reached = item.cupper_reached = {}

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        path = TRACED.get(frame.f_code.co_filename)
        if path is None:
            return None
        reached.setdefault(path, set()).add(frame.f_lineno)
        return on_call

    previous = sys.gettrace()
    sys.settrace(on_call)
    threading.settrace(on_call)
    yield
    sys.settrace(previous)
    threading.settrace(None)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any) -> Iterator[None]:
    report = (yield).get_result()  # type: ignore[attr-defined]
    reached = getattr(item, "cupper_reached", {})
    report.cupper_reached = {path: [line for line in lines.copy() if line] for path, lines in reached.items()}


def pytest_runtest_logreport(report: Any) -> None:
    is_subtest = hasattr(report, "context")
    if report.outcome in ("failed", "rerun"):
        outcome = "failed"
    elif report.skipped and not is_subtest:
        outcome = "skipped"
    elif report.when == "call" and not is_subtest:
        outcome = "passed"
    else:
        return
    message = _message(report) if outcome == "failed" else ""
    _emit(test=report.nodeid, outcome=outcome, message=message, reached=getattr(report, "cupper_reached", {}))


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    _emit(finished=int(exitstatus))
    if ONLY is not None and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
        session.exitstatus = 0  # the command may go on to a pytest that has the selected tests
