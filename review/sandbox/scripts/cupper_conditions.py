"""A pytest plugin that notes the variables and doctest settings that tests would get, and runs no test."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

import pytest
from cupper_fixtures import InPlaceOfTests, path_of

_OUTPUTS = Path(os.environ["CUPPER_OUTPUTS"])
_IS_FIRST = not (_OUTPUTS / "in-tests").exists()
_NOTED = _OUTPUTS / "doctests"
_EARLIER = json.loads(_NOTED.read_bytes()) if _NOTED.exists() else {"options": [], "collected": []}


def _note_variables() -> None:
    if _IS_FIRST:
        (_OUTPUTS / "in-tests").write_bytes(b"\0".join(map(b"=".join, os.environb.items())))


_plugin = InPlaceOfTests(_note_variables)


def pytest_addoption(pluginmanager: Any) -> None:
    pluginmanager.register(_plugin)


def pytest_collection_finish(session: Any) -> None:
    _note_variables()  # a fixture may yet fail
    has_doctests = session.config.pluginmanager.has_plugin("doctest")
    options = session.config.getini("doctest_optionflags") if has_doctests else []
    collected = [(path_of(item), item.dtest.name) for item in _plugin.collected if hasattr(item, "dtest")]
    noted = {"options": [*_EARLIER["options"], *options], "collected": _EARLIER["collected"] + collected}
    _NOTED.write_text(json.dumps(noted))


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: Any) -> None:
    session.exitstatus = 0  # the command may go on to another pytest
