"""A pytest plugin that calls one function in place of the tests, under the project's automatic fixtures."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import pytest


class InPlaceOfTests:
    def __init__(self, function: Callable[..., None], beside: str | None = None) -> None:
        """The function gets the fixtures of the file `beside`, or else of the first test's file."""
        self._function, self._beside = function, beside
        self._parent: Any = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.continue_on_collection_errors = True
        config.option.dist, config.option.numprocesses, config.option.tx = "no", 0, []  # xdist's

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.Module) and path_of(collector) == self._beside:
            self._parent = collector

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection_modifyitems(self, session: Any, items: list[Any]) -> Any:
        yield
        first = items[0].getparent(pytest.Module) if items and not self._beside else None
        parent = self._parent or first or session
        items[:] = [pytest.Function.from_parent(parent, name="cupper", callobj=self._function)]


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)  # pytest 7 renamed it
