"""Starts pytest as the project's test command does, and has it run probes in place of the tests."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest
from cupper_fixtures import InPlaceOfTests, path_of


class Probes(InPlaceOfTests):  # type: ignore[misc]
    def __init__(self, order: dict[str, Any], folders: set[Path], serve: Any, watcher: Any) -> None:
        # Collecting an empty file loads its folder's conftest files, and no test.
        self.empty_files = [str(each / f"test_cupper_{n}.py") for n, each in enumerate(sorted(folders))]
        super().__init__(lambda: None, self.empty_files[0])
        self._order, self._serve, self._watcher = order, serve, watcher
        self._modules: dict[Path, Any] = {}
        self._is_in_probe = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Iterator[None]:
        early_config.known_args_namespace.no_cov = True  # its tracer would displace the watcher's
        yield

    def pytest_sessionstart(self, session: Any) -> None:
        session.config.args = self.empty_files

    def pytest_collectstart(self, collector: Any) -> None:
        super().pytest_collectstart(collector)
        if path_of(collector) in self.empty_files:
            self._modules[Path(path_of(collector)).parent] = collector

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        if len(self._modules) < len(self.empty_files):
            return True  # pytest goes on to say why
        # Other fixtures of the session may hold threads and sockets, which do not survive a fork.
        shares_database = session.config.pluginmanager.has_plugin("django")
        if shares_database:
            [item] = session.items
            options = {"databases": "__all__"} if self._order["all_databases"] else {}
            item.add_marker(pytest.mark.django_db(**options))
            item.ihook.pytest_runtest_protocol(item=item, nextitem=session)
        return bool(self._serve(partial(self._run, session, session if shares_database else None)))

    def _run(self, session: Any, kept: Any, file: Path, names: list[str]) -> bool:
        """The fixtures of the node `kept` are not torn down."""
        self._is_in_probe, sibling = True, self._modules[file.parent]
        # pytest 7 renamed it
        place = {"path": file} if hasattr(sibling, "path") else {"fspath": sibling.fspath.dirpath(file.name)}
        found = session.genitems(pytest.Module.from_parent(sibling.parent, **place))
        # Not the tests that it imports or inherits.
        items = [item for item in found if _is_named(item, names, file)]
        session.config.hook.pytest_collection_modifyitems(
            session=session, config=session.config, items=items[:]
        )
        for number, item in enumerate(items, 1):
            item.ihook.pytest_runtest_protocol(item=item, nextitem=[*items, kept][number])
        return bool(items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_call(self) -> None:
        if self._is_in_probe:
            self._watcher.restart_timer()  # slow fixtures are no hang

    def pytest_exception_interact(self, call: Any) -> None:
        """Where the probe's file cannot be imported."""
        if self._is_in_probe and call.excinfo:
            error = call.excinfo.value
            self._report(error.__cause__ if isinstance(error, pytest.Collector.CollectError) else error)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        """Before pytest reads the source to describe a failure. It keeps a TestCase's apart."""
        failure = (getattr(item, "_excinfo", None) or [call.excinfo])[0]
        if self._is_in_probe and failure:
            self._report(failure.value)
        yield

    def _report(self, error: Any) -> None:
        if isinstance(error, pytest.FixtureLookupError):
            self._watcher.report(NameError(f"there is no fixture {error.argname!r}"))
        elif isinstance(error, pytest.fail.Exception):  # as from `pytest.raises`
            self._watcher.report(AssertionError(error.msg).with_traceback(error.__traceback__))
        else:
            self._watcher.report(error)


def _is_named(item: Any, names: list[str], file: Path) -> bool:
    owner = getattr(item, "cls", None)
    is_own = owner is None or owner.__module__.rpartition(".")[2] == file.stem
    return is_own and item.name.partition("[")[0] in names


def start(order: dict[str, Any], files: list[Path], serve: Any, watcher: Any) -> None:
    plugin = Probes(order, {file.parent for file in files}, serve, watcher)
    for file in plugin.empty_files:
        Path(file).touch()
    # The rewriter of assertions reads modules from the disk, and a blind run loads them from memory.
    pytest.main([*order["arguments"], "--assert=plain", "--capture=no", *plugin.empty_files], [plugin])
