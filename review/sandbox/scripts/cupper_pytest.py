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
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import FrameType
from typing import Any

import cupper_calls  # type: ignore[import-not-found]
import cupper_warm  # type: ignore[import-not-found]
import pytest

ORDER = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
_is_worker = "PYTEST_XDIST_WORKER" in os.environ
if _is_worker:
    cupper_warm.give_up()
_WANTED = ORDER["loaded" if cupper_warm.is_wanted() else "only"]
LOADED = None if _WANTED is None else set(_WANTED)
GROUPS = {test.partition("::")[0] for test in LOADED or ()}
MAX_MESSAGE = 8000  # the host redacts this, and only then cuts it to half
_UNEXPECTED_PASS = ("[XPASS(strict)]", "Unexpected success")

_report = Path(ORDER["outputs"], f"pytest-{time.time_ns()}-{os.getpid()}.jsonl")  # in order of starting
# Opened now and written by descriptor, as tests may mock `open` or the whole file system.
_descriptor = None if _is_worker else os.open(_report, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_write, _dumps = os.write, json.dumps
_traced: dict[str, str] = {}
_collected: set[str] = set()
_reported: set[str] = set()
_failed: set[str] = set()
if hasattr(gc, "freeze"):
    gc.freeze()  # pytest would search its own objects for garbage, which is a fifth of a short run


def _emit(**event: Any) -> None:
    if _descriptor is not None:
        _write(_descriptor, _dumps(event).encode() + b"\n")


def _message(report: Any) -> str:
    text = report.longreprtext
    # pytest-xdist begins with the worker's name, which would make the same failure look like another.
    return str(text.partition("\n")[2].lstrip() if hasattr(report, "node") else text)[-MAX_MESSAGE:]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    options = early_config.known_args_namespace
    if hasattr(options, "no_cov"):
        options.cov_fail_under = 0  # a floor is no test, and deleting untested code would satisfy it
        options.no_cov = options.no_cov or LOADED is not None
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    if ORDER["is_short"] and getattr(config.option, "numprocesses", None) and not _is_worker:
        config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
    yield


@pytest.hookimpl(trylast=True)
def pytest_configure(config: Any) -> None:
    # A comparison needs every test's result, whatever the project's own options say.
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    config.option.tbstyle = "short"
    config.option.showlocals = False
    if LOADED is not None and hasattr(config.option, "no_cov"):
        config.option.no_cov = True
    case = getattr(sys.modules.get("_pytest.unittest"), "TestCaseFunction", None)
    if case is not None and not hasattr(case, "addSubTest"):
        case.addSubTest = _add_subtest


def _add_subtest(item: Any, case: Any, subtest: Any, error: Any) -> None:
    """Before pytest 9, the first subtest that failed kept the rest from running."""
    _emit(test=item.nodeid, outcome="skipped" if error else "passed", is_subtest=True)
    if error and not item._excinfo:
        item.addFailure(case, error)  # which reports the failure, with its traceback


@pytest.hookimpl(tryfirst=True)
def pytest_collection() -> None:
    os.environ.pop("PYTEST_PLUGINS", None)  # a pytest that a test starts is not part of the suite


def _holds_selected(path: Path, config: Any) -> bool:
    name = os.path.relpath(path, config.rootpath)
    return name.startswith("..") or not GROUPS.isdisjoint([name, *map(str, Path(name).parents)])


if hasattr(pytest, "version_tuple"):  # before pytest 7 this hook had other arguments

    def pytest_ignore_collect(collection_path: Path, config: Any) -> bool | None:
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return (
            True
            if LOADED is not None and is_module and not _holds_selected(collection_path, config)
            else None
        )


def pytest_collection_modifyitems(items: list[Any]) -> None:
    if LOADED is not None:
        _keep_selected(items, LOADED)


def _keep_selected(items: list[Any], only: set[str]) -> None:
    groups = tuple(f"{test}{end}" for test in only if "::" not in test for end in ("::", "/"))
    items[:] = [
        item
        for item in items
        if item.nodeid in only or _function_of(item) in only or item.nodeid.startswith(groups)
    ]


def _function_of(item: Any) -> str:
    return str(item.nodeid.partition("[")[0] if item.nodeid.endswith("]") else item.nodeid)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtestloop(session: Any) -> Iterator[None]:
    order, items = ORDER, getattr(session, "items", [])
    if cupper_warm.is_wanted() and _descriptor is not None:
        if items and session.config.pluginmanager.has_plugin("django"):
            _set_up_database(session, items[0])
        order = cupper_warm.pause(ORDER, _descriptor)
        _keep_selected(items, set(order["only"]))
    _traced.update({str(Path(order["tree"], path)): path for path in order["trace"]})
    _collected.update(item.nodeid for item in items)
    _emit(collected=len(_collected))
    yield


def _set_up_database(session: Any, item: Any) -> None:
    """Ahead of the first test, so that forks need not migrate. What fails here fails again there."""
    with suppress(Exception, pytest.fail.Exception, pytest.skip.Exception):
        if sys.modules["django.conf"].settings.configured:
            session._setupstate.setup(session)
            definitions = item._fixtureinfo.name2fixturedefs
            shared = [name for name in item.fixturenames if name in definitions]
            for name in [
                *(each for each in shared if definitions[each][-1].scope == "session"),
                "django_db_setup",
            ]:
                item._request.getfixturevalue(name)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(ids: list[str]) -> None:
    _collected.update(ids)


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _failed.add(report.nodeid)
        _emit(test=report.nodeid, outcome="failed", message=_message(report), unloaded=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(fixturedef: Any, request: Any) -> Iterator[None]:
    if fixturedef.scope == "function":
        yield
        return
    is_of_file = fixturedef.scope in ("class", "module")
    test = cupper_calls.switch_to(
        request.node.nodeid.partition("::")[0] if is_of_file else cupper_calls.EVERYONE
    )
    yield
    cupper_calls.switch_to(test)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    cupper_calls.switch_to(_function_of(item))
    with _tracing(item) if _traced else nullcontext():
        yield
    cupper_calls.switch_to(cupper_calls.EVERYONE)


@contextmanager
def _tracing(item: Any) -> Iterator[None]:
    reached = item.cupper_reached = {}

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        path = _traced.get(frame.f_code.co_filename)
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


def pytest_runtest_logstart(nodeid: str) -> None:
    _emit(started=nodeid)


def pytest_runtest_logfinish() -> None:
    _emit(started="")


def pytest_runtest_logreport(report: Any) -> None:
    _reported.add(report.nodeid)
    if report.outcome in ("failed", "rerun"):
        _failed.add(report.nodeid)
        # The test passed. What failed is its mark, which says that it should not.
        outcome = "passed" if _message(report).startswith(_UNEXPECTED_PASS) else "failed"
    elif report.skipped or report.when == "call":
        outcome = report.outcome
    else:
        return
    _emit(
        test=report.nodeid,
        outcome=outcome,
        message=_message(report) if outcome == "failed" else "",
        is_subtest=hasattr(report, "context"),
        is_expected=hasattr(report, "wasxfail"),
        reached=getattr(report, "cupper_reached", {}),
    )


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    unreported = 0 if session.config.option.collectonly else len(_collected - _reported)
    _emit(finished=int(exitstatus), unreported=unreported)
    # The command may go on to more tests, as in `pytest unit && pytest integration`.
    has_reported_why = exitstatus == pytest.ExitCode.TESTS_FAILED and _failed
    if has_reported_why or (LOADED is not None and exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED):
        session.exitstatus = 0
    cupper_warm.finish(int(session.exitstatus))
