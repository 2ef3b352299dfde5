"""Leaves a probe nothing but the code's behaviour by which to tell the base from head.

Both sides have the same files, and each imports its own changed modules from memory.
"""

from __future__ import annotations

import ast
import importlib._bootstrap_external as finding
import inspect
import json
import pkgutil
import sys
import threading
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Callable, NoReturn  # noqa: UP035 (Python 3.8)

from cupper_probe_frames import ORDER, PROBE, TREE, caller_of

# Python announces every access to code objects and frames, by whatever route, before it is granted.
_INSPECTING = ("object.__getattr__", "sys._getframe", "sys._current_frames", "sys.set", "gc.", "ctypes.")
# These look at frames and code to do their ordinary work.
_TRUSTED = ("importlib", "asyncio", "collections", "concurrent", "contextlib", "dataclasses", "enum")
_TRUSTED += ("functools", "logging", "threading", "typing", "unittest", "warnings", "_py_warnings")  # type: ignore[assignment]
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def take_side() -> dict[str, Any] | None:
    """None unless this is a blind run."""
    file = Path(TREE, ORDER["side"])
    if not file.exists():
        return None
    side: dict[str, Any] = json.loads(file.read_bytes())
    file.unlink()
    return side


def _docstrings(tree: ast.AST) -> list[ast.Constant]:
    holders = (node for node in ast.walk(tree) if isinstance(node, _DOCUMENTED) and ast.get_docstring(node))
    return [node.body[0].value for node in holders]  # type: ignore[attr-defined]


def _compiled(path: str, source: str, other: str | None) -> CodeType:
    """All on one line, and without the docstrings that the other side lacks."""
    tree, shared = ast.parse(source.encode("latin-1"), path), set()
    with suppress(SyntaxError):
        shared = {each.value for each in _docstrings(ast.parse((other or source).encode("latin-1")))}
    for docstring in _docstrings(tree):
        docstring.value = docstring.value if docstring.value in shared else ""
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            vars(node).update(lineno=1, end_lineno=1, col_offset=0, end_col_offset=0)
    return compile(tree, path, "exec", dont_inherit=True)


def blind(side: dict[str, Any], finish: Callable[..., NoReturn]) -> Callable[[str, tuple[Any, ...]], None]:
    """Returns an audit hook. `finish` ends the probe with the facts that it is given."""
    own, other = ({TREE + path: text for path, text in side[key].items()} for key in ("own", "other"))
    private, lacking = {"__dict__", *side["private"]}, set(side["lacking"])
    get_code, is_file = SourceFileLoader.get_code, finding._path_isfile  # type: ignore[attr-defined]
    iter_modules, busy = pkgutil.iter_modules, set()

    def is_the_probes(trusted: tuple[str, ...] = _TRUSTED) -> bool:
        if threading.get_ident() in busy:  # looking at the stack is itself announced
            return False
        busy.add(threading.get_ident())
        try:
            return bool(caller_of(inspect.currentframe(), trusted) == PROBE)
        finally:
            busy.discard(threading.get_ident())

    def ask_for(name: str, trusted: tuple[str, ...] = _TRUSTED) -> None:
        if name in private and is_the_probes(trusted):
            finish(inspects=True)
        if name in lacking and is_the_probes(trusted):  # with no exception, which it could catch
            finish(error=f"AttributeError: {name}")

    class module(ModuleType):  # error messages hold this name
        def __getattribute__(self, name: str) -> Any:
            if name in private or (name in lacking and name not in super().__getattribute__("__dict__")):
                ask_for(name)
            return super().__getattribute__(name)

    def code_from_memory(loader: SourceFileLoader, name: str) -> CodeType | None:
        if own.get(loader.path) is None or is_the_probes(("importlib", "runpy")):
            return get_code(loader, name)
        if type(sys.modules.get(name)) is ModuleType:
            sys.modules[name].__class__ = module
        return _compiled(loader.path, own[loader.path], other[loader.path])

    def is_on_this_side(path: str) -> bool:
        if own.get(path, "") is not None:
            return bool(is_file(path))
        ask_for(Path(path).stem, trusted=())
        return False

    def modules_on_this_side(*arguments: Any, **keywords: Any) -> Any:
        """Django imports every migration that this lists."""
        for each in iter_modules(*arguments, **keywords):
            path = f"{getattr(each.module_finder, 'path', '')}/{each.name.rpartition('.')[2]}.py"
            if own.get(path, "") is not None or is_the_probes(()):
                yield each

    def on_audit(event: str, arguments: tuple[Any, ...]) -> None:
        poses_as_a_file = event == "compile" and arguments[1] not in (None, "<string>", "<unknown>")
        if (poses_as_a_file or event.startswith(_INSPECTING)) and is_the_probes((*_TRUSTED, "runpy")):
            finish(inspects=True)

    SourceFileLoader.get_code = code_from_memory  # type: ignore[assignment,method-assign]
    finding._path_isfile = is_on_this_side  # type: ignore[attr-defined]
    pkgutil.iter_modules = modules_on_this_side
    return on_audit
