"""Giving a running interpreter an edit, where it would be in the same state had it started with that edit."""

from __future__ import annotations

import ast
import gc
import linecache
import os
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

_monitoring: Any = getattr(sys, "monitoring", None)
_TOOL = 0  # a debugger's


class Declined(Exception):
    """A fork would not do what a new process does."""


class CallWatch:
    """Which of the project's code runs, from now until `stop`."""

    def __init__(self, tree: str) -> None:
        self._root, self._saw_a_thread = f"{tree}/", False
        self._codes: list[CodeType] = []
        if _monitoring:
            _monitoring.use_tool_id(_TOOL, "cupper")
            _monitoring.register_callback(_TOOL, _monitoring.events.PY_START, self._on_first_call)
            _monitoring.set_events(_TOOL, _monitoring.events.PY_START)
        else:  # the profiler in C costs a fraction of any callback
            self._profiler = __import__("_lsprof").Profiler()
            self._profiler.enable(subcalls=False, builtins=False)
            threading.setprofile(self._on_thread)

    def stop(self) -> set[tuple[str, int, str]]:
        if _monitoring:
            _monitoring.set_events(_TOOL, 0)
            _monitoring.free_tool_id(_TOOL)
        else:
            is_whole = sys.getprofile() is self._profiler and not self._saw_a_thread
            self._profiler.disable()
            threading.setprofile(None)
            self._codes = [each.code for each in self._profiler.getstats() if not isinstance(each.code, str)]
            if not is_whole:
                raise Declined
        return {key for key in map(_key_of, self._codes) if key[0].startswith(self._root)}

    def _on_first_call(self, code: CodeType, offset: int) -> object:
        self._codes.append(code)
        return _monitoring.DISABLE

    def _on_thread(self, *event: object) -> None:
        self._saw_a_thread = True
        sys.setprofile(None)


class LiveCode:
    """An edit may change the bodies of functions that have not run yet, or a module that is not loaded."""

    def __init__(self, tree: str, called: set[tuple[str, int, str]]) -> None:
        self._tree, self._called = tree, called
        self._loaded = {path for path, _, _ in called}
        self._functions: dict[tuple[str, int, str], list[FunctionType]] = {}
        gc.unfreeze()
        for function in (each for each in gc.get_objects() if type(each) is FunctionType):
            if function.__code__.co_filename.startswith(tree):
                self._functions.setdefault(_key_of(function.__code__), []).append(function)
        self._swaps: list[tuple[FunctionType, CodeType]] = []
        self._to_import: set[str] = set()
        self._to_call: set[tuple[str, int, str]] = set()
        self._watch: CallWatch | None = None

    def plan(self, files: dict[str, bytes]) -> None:
        """The files must be on disk as they were at the start. Raises Declined."""
        self._swaps, self._to_import, self._to_call = [], set(), set()
        for name, content in files.items():
            path = os.path.join(self._tree, name)  # noqa: PTH118
            if name.startswith(".git/"):
                continue
            if not (name.endswith(".py") and Path(path).is_file()):
                raise Declined
            if path not in self._loaded:
                self._to_import.add(path)
                continue
            try:
                self._plan_swaps(path, Path(path).read_bytes(), content)
            except (SyntaxError, ValueError, RecursionError) as error:
                raise Declined from error

    def apply(self) -> None:
        for function, code in self._swaps:
            function.__code__ = code
        linecache.clearcache()
        self._watch = CallWatch(self._tree) if self._to_call else None

    def saw_the_edits(self) -> bool:
        """If not, the tests may have run a copy: one that a build made, or that a decorator compiled."""
        imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
        try:
            return self._to_import <= imported and (not self._watch or self._to_call <= self._watch.stop())
        except Declined:
            return False

    def _plan_swaps(self, path: str, old: bytes, new: bytes) -> None:
        before, after = _Module(path, old), _Module(path, new)
        if before.outside_functions != after.outside_functions:
            raise Declined
        for was, now in zip(before.functions, after.functions):  # noqa: B905 (Python 3.8)
            old_code, new_code = before.codes.get(was.key), after.codes.get(now.key)
            live = self._functions.get(was.key, [])
            # A tool may have rewritten it on import, as pytest does with tests.
            is_plain = live and all(each.__code__ == old_code for each in live)
            if is_plain and old_code and new_code and _kind_of(old_code) == _kind_of(new_code):
                self._swaps += [(function, new_code) for function in live]  # its lines may have moved
            elif was.body != now.body:
                raise Declined
            if was.body != now.body and was.key in self._called:
                raise Declined
            if was.body != now.body and was.is_decorated:
                self._to_call.add(now.key)


class _Function:
    def __init__(self, path: str, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.key = path, min(each.lineno for each in (node, *node.decorator_list)), node.name
        self.body = list(map(ast.dump, node.body))
        names = {getattr(each, "id", None) for each in node.decorator_list}
        self.is_decorated = not names <= {"staticmethod", "classmethod", "property"}


class _Module(ast.NodeVisitor):
    def __init__(self, path: str, source: bytes) -> None:
        self._path, root = path, ast.parse(source)
        self.codes = {
            _key_of(each): each for each in _within(compile(source, path, "exec", dont_inherit=True))
        }
        self.functions: list[_Function] = []
        self.visit(root)
        self.outside_functions = ast.dump(root)

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self.functions.append(_Function(self._path, node))
        node.body = [ast.Expr(ast.Constant(ast.get_docstring(node, clean=False)))]  # `def` itself reads that

    def visit_AsyncFunctionDef(self, node: ast.AsyncFunctionDef) -> None:
        self.visit_FunctionDef(node)


def _within(code: CodeType) -> Iterator[CodeType]:
    for each in (each for each in code.co_consts if isinstance(each, CodeType)):
        yield each
        yield from _within(each)


def _key_of(code: CodeType) -> tuple[str, int, str]:
    return os.path.normpath(code.co_filename), code.co_firstlineno, code.co_name


def _kind_of(code: CodeType) -> tuple[object, ...]:
    """Whether it is a generator, and whether it uses `super()`."""
    return code.co_flags & 0x3A0, code.co_freevars
