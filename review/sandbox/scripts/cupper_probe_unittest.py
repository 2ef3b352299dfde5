"""Starts the program that runs the project's unittest cases, such as `manage.py test`, with probes."""

from __future__ import annotations

import importlib
import runpy
import sys
import unittest
from functools import partial
from pathlib import Path
from typing import Any

from cupper_unittest_loading import replace_loading


class Failures(unittest.TestResult):
    def __init__(self, watcher: Any) -> None:
        super().__init__()
        self._watcher = watcher

    def addError(self, test: Any, err: Any) -> None:
        self._watcher.report(err[1])

    addFailure = addExpectedFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self.addError(test, err)

    def addSkip(self, test: Any, reason: str) -> None:
        self._watcher.report(unittest.SkipTest(reason))


def _run(watcher: Any, file: Path, names: list[str]) -> bool:
    top = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    sys.path.insert(0, str(top))  # as discovery does
    module = importlib.import_module(".".join(file.with_suffix("").relative_to(top).parts))
    # Not the tests that it imports or inherits.
    cases = [
        case(name)
        for case in list(vars(module).values())
        if isinstance(case, type)
        and issubclass(case, unittest.TestCase)
        and case.__module__ == module.__name__
        for name in names
        if name in vars(case)
    ]
    unittest.TestSuite(cases).run(Failures(watcher))
    return bool(cases)


def start(order: dict[str, Any], files: list[Path], serve: Any, watcher: Any) -> None:
    class Probes(unittest.TestCase):
        @property
        def databases(self) -> set[str]:
            """Django's runner makes test databases for these."""
            settings = importlib.import_module("django.db").connections.databases
            usable = {alias for alias in settings if not settings[alias]["ENGINE"].endswith(".dummy")}
            return usable if order["all_databases"] else usable & {"default"}

        def runTest(self) -> None:
            restore_loading()
            serve(partial(_run, watcher))

    restore_loading = replace_loading(lambda: unittest.TestSuite([Probes()]))
    sys.argv = [order["program"], *order["arguments"]]
    if order["is_module"]:
        runpy.run_module(order["program"], run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = str(Path(order["program"]).resolve().parent)
        runpy.run_path(order["program"], run_name="__main__")
