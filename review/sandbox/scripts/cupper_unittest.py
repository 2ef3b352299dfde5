"""Reports each test that unittest or Django runs to Cupper, in the pytest plugin's format.

It watches the outermost `TestSuite.run`, which every runner that builds on unittest comes to.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from functools import partial, wraps
from pathlib import Path
from types import FrameType
from typing import Any

import cupper_calls  # type: ignore[import-not-found]
import cupper_warm  # type: ignore[import-not-found]

ORDER = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
_WANTED = ORDER["loaded" if cupper_warm.is_wanted() else "only"]
LOADED = None if _WANTED is None else set(_WANTED)
FILES = {test.partition("::")[0] for test in LOADED or ()}
ROOT = os.path.realpath(os.environ.get("CUPPER_SUITE_FOLDER", "."))
MAX_MESSAGE = 8000  # the host redacts this, and only then cuts it to half

_write, _dumps = os.write, json.dumps  # tests may mock these
_reports: list[int] = []


def patch_unittest(unittest: Any) -> None:
    _wrap(unittest.TestSuite, "run", _run_suite)
    _wrap(unittest.TestSuite, "_handleModuleFixture", _set_up_for)
    _wrap(unittest.TestLoader, "_match_path", _match_path)
    _wrap(unittest.TestLoader, "loadTestsFromName", _load_by_name)


def patch_django_commands(management: Any) -> None:
    def execute(original: Callable[..., None], utility: Any) -> None:
        try:
            original(utility)
        except BaseException as error:
            has_failed = not isinstance(error, SystemExit) or error.code
            if has_failed and utility.argv[1:2] == ["test"] and _is_outermost() and not _reports:
                _new_report()  # an empty one says that the settings, a model or a migration did not load
            raise

    _wrap(management.ManagementUtility, "execute", execute)


def patch_django_runner(runner: Any) -> None:
    def build_suite(original: Callable[..., Any], self: Any, *arguments: Any, **options: Any) -> Any:
        if _is_outermost():
            self.parallel = 1  # its pool hangs when a worker dies, and gives up on a failure without tblib
        return original(self, *arguments, **options)

    _wrap(runner.DiscoverRunner, "build_suite", build_suite)


def patch_coverage(command_line: Any) -> None:
    # A floor is no test, and deleting untested code would satisfy it.
    command_line.should_fail_under = lambda *arguments: False


def _wrap(owner: type, name: str, replacement: Callable[..., Any]) -> None:
    original = getattr(owner, name)
    setattr(owner, name, wraps(original)(lambda *given, **named: replacement(original, *given, **named)))


def _is_outermost() -> bool:
    """Both runners unset this while they run tests. What a test runs itself is not part of the suite."""
    return "PYTEST_PLUGINS" in os.environ


def _new_report() -> int:
    path = Path(ORDER["outputs"], f"pytest-{time.time_ns()}-{os.getpid()}.jsonl")
    _reports.append(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND))
    return _reports[-1]


def _relative(path: str) -> str:
    return os.path.relpath(os.path.realpath(path), ROOT)


def _is_within(test: str, groups: set[str]) -> bool:
    file = test.partition("::")[0]
    return not groups.isdisjoint([test, file, *map(str, Path(file).parents)])


def _match_path(original: Callable[..., bool], loader: Any, name: str, path: str, pattern: str) -> bool:
    if not original(loader, name, path, pattern):
        return False
    if LOADED is None or not _is_outermost() or _is_within(_relative(path), FILES):
        return True
    # Tests that are defined outside the test modules may be loaded by any of them.
    return any(Path(file).suffix and not fnmatch(Path(file).name, pattern) for file in FILES)


def _load_by_name(original: Callable[..., Any], loader: Any, name: str, module: Any = None) -> Any:
    if not _is_outermost():
        return original(loader, name, module)
    try:
        suite = original(loader, name, module)
    except Exception:  # unittest goes on only after an ImportError
        suite, _ = sys.modules["unittest.loader"]._make_failed_import_test(name, loader.suiteClass)
    for test in filter(_stands_for_module, _tests_in(suite)):
        test.cupper_module = name  # its own name is only the last part
    return suite


def _set_up_for(original: Callable[..., None], suite: Any, test: Any, result: Any) -> None:
    """The set-up of a module and of a class follow this, and serve more than one test."""
    is_new_class = type(test) is not getattr(result, "_previousTestClass", None)
    if is_new_class and getattr(result, "is_watched_by_cupper", False):
        cupper_calls.switch_to(_id_of(test).partition("::")[0])
    original(suite, test, result)


def _tests_in(suite: Any) -> Iterator[Any]:
    for each in suite:
        yield from _tests_in(each) if hasattr(each, "_tests") else [each]


def _stands_for_module(test: Any) -> bool:
    """One that did not import, or that skipped itself."""
    return type(test).__module__ == "unittest.loader"


def _id_of(test: Any) -> str:
    if _stands_for_module(test):
        return _path_of_module(getattr(test, "cupper_module", test._testMethodName))
    kind, name = type(test), test.id()
    file = getattr(getattr(test, "_dt_test", None), "filename", None)  # a doctest's
    file = file or getattr(sys.modules.get(kind.__module__), "__file__", None)
    prefix = f"{kind.__module__}.{kind.__qualname__}."
    name = f"{kind.__name__}::{name[len(prefix) :]}" if name.startswith(prefix) else name
    return f"{_relative(file) if file else kind.__module__}::{name}"


def _path_of_module(name: str) -> str:
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        for path in (Path(folder, *parts[:length]) for folder in sys.path):
            if path.with_suffix(".py").is_file():
                return _relative(f"{path}.py")
            if length == len(parts) and (path / "__init__.py").is_file():
                return _relative(str(path))
    return name


def _keep_selected(suite: Any, only: set[str]) -> None:
    def is_selected(test: Any) -> bool:
        name = _id_of(test)
        holds_selected = _stands_for_module(test) and any(_is_within(file, {name}) for file in FILES)
        return holds_selected or _is_within(name, only)

    suite._tests = [each for each in suite._tests if hasattr(each, "_tests") or is_selected(each)]
    for each in suite._tests:
        if hasattr(each, "_tests"):
            _keep_selected(each, only)


def _run_suite(original: Callable[..., Any], suite: Any, result: Any, *others: Any, **options: Any) -> Any:
    if not _is_outermost():
        return original(suite, result, *others, **options)
    report = _new_report()
    order = cupper_warm.pause(ORDER, report)
    if order["only"] is not None:
        _keep_selected(suite, set(order["only"]))
    traced = {str(Path(order["tree"], path)): path for path in order["trace"]}
    plugins, session = os.environ.pop("PYTEST_PLUGINS"), _Session(list(_tests_in(suite)), report, traced)
    session.watch(result)
    previous = sys.gettrace()
    if traced:
        sys.settrace(session.trace)
        threading.settrace(session.trace)
    try:
        original(suite, result, *others, **options)
    finally:
        os.environ["PYTEST_PLUGINS"] = plugins
        if traced:
            sys.settrace(previous)
            threading.settrace(None)
    cupper_calls.switch_to(cupper_calls.EVERYONE)
    session.finish()
    cupper_warm.finish(0)
    if LOADED is not None or session.reported:
        result.testsRun = result.testsRun or 1  # or Python exits with 5
    return result


class _Session:
    """Failures are kept from the runner's own result, so it neither stops early nor ends the command."""

    def __init__(self, tests: list[Any], report: int, traced: dict[str, str]) -> None:
        self._report, self._traced = report, traced
        self._format = sys.modules["unittest"].TestResult()._exc_info_to_string
        # By address, as namesakes compare equal. The tests themselves are not held: suites free them.
        self._ids: dict[int, str] = {}
        self._kinds: dict[str, type] = {}
        seen: Counter[str] = Counter()
        for test in tests:
            name = _id_of(test)
            seen[name] += 1
            name += f" #{seen[name]}" if seen[name] > 1 else ""
            self._ids[id(test)], self._kinds[name] = name, type(test)
        self.reported: set[str] = set()
        self._latest = ""
        self._reached: dict[str, set[int]] = {}
        self._reached_by_class: dict[str, set[int]] = {}

    def watch(self, result: Any) -> None:
        result.failfast, result.is_watched_by_cupper = False, True
        self._emit(collected=len(self._kinds))
        result.addError = result.addFailure = self._fail
        result.addSubTest = self._add_subtest
        result.addUnexpectedSuccess = partial(self._add, outcome="passed")  # what failed is its mark
        observers: dict[str, Callable[..., None]] = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addSuccess": partial(self._add, outcome="passed"),
            "addSkip": self._skip,
            "addExpectedFailure": lambda test, error: self._add(test, "skipped", is_expected=True),
        }
        for name, observer in observers.items():
            setattr(result, name, partial(self._observe, observer, getattr(result, name)))

    def trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        path = self._traced.get(frame.f_code.co_filename)
        if path is None:
            return None
        self._reached.setdefault(path, set()).add(frame.f_lineno)
        return self.trace

    def finish(self) -> None:
        self._emit(finished=0, unreported=len(self._kinds.keys() - self.reported))

    @staticmethod
    def _observe(observer: Callable[..., None], original: Callable[..., None], *arguments: Any) -> None:
        observer(*arguments)
        original(*arguments)

    def _emit(self, **event: Any) -> None:
        _write(self._report, _dumps(event).encode() + b"\n")

    def _name(self, test: Any) -> str:
        return self._ids.get(id(test)) or _id_of(test)

    def _start(self, test: Any) -> None:
        if self._kinds.get(self._latest) is not type(test):
            self._reached_by_class = self._reached  # its set-up, on which each of its tests depends
        self._reached = {path: lines.copy() for path, lines in self._reached_by_class.items()}
        self._latest = self._name(test)
        self._emit(started=self._latest)
        cupper_calls.switch_to(self._latest.partition(" #")[0])

    def _stop(self, test: Any) -> None:
        if self._name(test) not in self.reported:  # unittest gives no result where a subtest was skipped
            self._add(test, "passed")
        self._reached = {}
        self._emit(started="")

    def _skip(self, test: Any, reason: str) -> None:
        if _stands_for_module(test):
            self.reported.add(self._name(test))
        else:
            self._add(getattr(test, "test_case", test), "skipped", is_subtest=hasattr(test, "test_case"))

    def _fail(self, test: Any, error: Any) -> None:
        self._add(test, "failed", message=self._format(error, test), unloaded=_stands_for_module(test))

    def _add_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        message = self._format(error, test) if error else ""
        self._add(test, "failed" if error else "passed", message=message, is_subtest=True)

    def _add(self, test: Any, outcome: str, message: str = "", **details: bool) -> None:
        reached = {path: list(filter(None, lines.copy())) for path, lines in self._reached.copy().items()}
        for name in self._affected_by(test):
            if outcome == "failed" or not details.get("is_subtest"):
                self.reported.add(name)
            self._emit(test=name, outcome=outcome, message=message[-MAX_MESSAGE:], reached=reached, **details)

    def _affected_by(self, test: Any) -> list[str]:
        """As under pytest, a set-up's result is that of its tests, and a tear-down's that of the last."""
        if type(test).__name__ != "_ErrorHolder":
            return [self._name(test)]
        method, _, owner = test.description.rstrip(")").partition(" (")
        if not method.startswith("setUp"):
            return [self._latest]
        return [
            name
            for name, kind in self._kinds.items()
            if owner in (kind.__module__, f"{kind.__module__}.{kind.__qualname__}")
        ]
