"""A pytest plugin that notes how pytest is started, and the tests' variables. It runs no test."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import Any

import pytest
from _pytest.reports import CollectReport
from cupper_fixtures import InPlaceOfTests, path_of

_OUTPUTS = Path(os.environ["CUPPER_OUTPUTS"])
_IS_FIRST = not (_OUTPUTS / "in-tests").exists()
_NOTED = _OUTPUTS / "doctests"
_doctests = json.loads(_NOTED.read_bytes()) if _NOTED.exists() else {"options": [], "files": []}
_tests: list[object] = []
getattr(sys.modules.get("sitecustomize"), "restore_loading", lambda: None)()


def _note_variables() -> None:
    if _IS_FIRST:
        (_OUTPUTS / "in-tests").write_bytes(b"\0".join(map(b"=".join, os.environb.items())))


_plugin = InPlaceOfTests(_note_variables)


def pytest_addoption(pluginmanager: Any) -> None:
    pluginmanager.register(_plugin)


def pytest_configure(config: Any) -> None:
    config.option.nomigrations = True  # pytest-django's, for an automatic fixture that needs the database
    if _IS_FIRST:
        started = config.invocation_params
        runner = {"kind": "pytest", "directory": str(started.dir), "arguments": list(map(str, started.args))}
        (_OUTPUTS / "runner").write_text(json.dumps(runner))


@pytest.hookimpl(tryfirst=True)
def pytest_make_collect_report(collector: Any) -> CollectReport | None:
    """Files are imported only until one has a test."""
    if type(collector).__name__ == "DoctestModule":
        _doctests["files"].append(path_of(collector))
    elif not _tests or not isinstance(collector, pytest.Module) or isinstance(collector, pytest.Package):
        return None
    return CollectReport(collector.nodeid, "passed", None, [])


def pytest_itemcollected(item: Any) -> None:
    _tests.append(item)


def pytest_collection_finish(session: Any) -> None:
    _note_variables()  # a fixture may yet fail
    has_doctests = session.config.pluginmanager.has_plugin("doctest")
    _doctests["options"] += session.config.getini("doctest_optionflags") if has_doctests else []
    _NOTED.write_text(json.dumps(_doctests))


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: Any) -> None:
    session.exitstatus = 0  # the command may go on to another pytest
