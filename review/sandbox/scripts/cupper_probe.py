"""Calls functions of one module, in the reviewed project's interpreter, and reports each result."""

from __future__ import annotations

import ast
import copy
import hashlib
import importlib
import json
import os
import re
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import FrameType
from typing import Any

from cupper_values import Hang, Stall, canonical, resolved, shown, time_limit

ORDER = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
FILE = Path(ORDER["file"])
ELSEWHERE = os.environ.get("CUPPER_ELSEWHERE", "").split()  # a number, and a time
MAX_SHOWN = 300

_descriptor = os.open(ORDER["report"], os.O_WRONLY | os.O_CREAT | os.O_APPEND)
_write, _dumps = os.write, json.dumps


def _emit(**event: Any) -> None:
    _write(_descriptor, _dumps(event).encode() + b"\n")


def _load() -> Any:
    """By its name on the import path, as its own imports may be relative."""
    top = FILE.parent
    while (top / "__init__.py").exists():
        top = top.parent
    known = [folder for folder in (top, *top.parents) if str(folder) in sys.path]
    sys.path.append(str(top))  # a script imports its neighbours
    parts = FILE.with_suffix("").relative_to(known[0] if known else top).parts
    module = importlib.import_module(".".join(parts[:-1] if parts[-1] == "__init__" else parts))
    if not FILE.samefile(module.__file__ or ""):
        raise ImportError(f"{module.__name__} is another file")
    return module


@contextmanager
def _tracing() -> Iterator[set[int]]:
    reached: set[int] = set()

    def on_call(frame: FrameType, event: str, argument: Any) -> Any:
        if frame.f_code.co_filename != ORDER["file"]:
            return None
        reached.add(frame.f_lineno or 0)
        return on_call

    sys.settrace(on_call if ORDER["trace"] else None)
    try:
        yield reached
    finally:
        sys.settrace(None)


def _call(names: dict[str, Any], callee: str, given: str) -> dict[str, Any]:
    try:
        with time_limit(ORDER["seconds"]):
            function = eval(callee, names)
            arguments, keywords = eval(f"(lambda *a, **k: (list(a), k))({given})", names)
            before = canonical(arguments)
    except (Exception, SystemExit, Hang, Stall):
        return {}
    reached: set[int] = set()
    try:
        with time_limit(ORDER["seconds"]), _tracing() as reached:
            started = time.process_time()
            value = resolved(raw := function(*arguments, **keywords))
            outcome: dict[str, Any] = {"seconds": time.process_time() - started, "is_lazy": value is not raw}
        with time_limit(ORDER["seconds"] + 1):
            outcome.update(_describe(value))
            outcome["arguments_after"] = (
                shown(arguments)[:MAX_SHOWN] if canonical(arguments) != before else ""
            )
    except Hang:
        outcome = {"kind": "hang", "text": f"does not return within {ORDER['seconds']:g} s of processor time"}
    except (Stall, MemoryError):
        return {}
    except BaseException as error:
        outcome = _describe_error(error)
    return {**outcome, "reached": sorted(reached) if ORDER["trace"] else None}


def _describe(value: Any) -> dict[str, Any]:
    text = shown(value)
    try:
        is_literal = len(text) <= MAX_SHOWN and bool(ast.literal_eval(text) == value)
    except (ValueError, SyntaxError, TypeError):
        is_literal = False
    key = hashlib.sha256(canonical(value).encode(errors="replace")).hexdigest()
    return {"kind": "value", "text": text[:MAX_SHOWN], "key": key, "is_literal": is_literal}


def _describe_error(error: BaseException) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == ORDER["file"]]
    if not lines:  # the arguments do not fit the signature
        return {}
    return {
        "kind": "error",
        "text": f"{type(error).__name__}: {error}"[:MAX_SHOWN],
        "key": type(error).__name__,
        "line": lines[-1],
        "is_deliberate": bool(re.search(r"(^|: )(raise|assert)\b", frames[-1].line or "")),
    }


def _probe(given: dict[str, Any]) -> None:
    """`given` holds the names that the project's fixtures provide to examples."""
    try:
        module = _load()
    except (Exception, SystemExit) as error:
        _emit(unloaded=f"{type(error).__name__}: {error}"[:MAX_SHOWN])
        return
    _emit(module=module.__name__)
    if ELSEWHERE and int(ELSEWHERE[0]) % 2:
        os.chdir(os.environ["TMPDIR"])
    hangs = 0
    for callee, arguments in ORDER["calls"]:
        outcome = _call(copy.copy(vars(module)), callee, arguments) if hangs < ORDER["max_hangs"] else {}
        hangs += outcome.get("kind") == "hang"
        _emit(outcome=outcome)
    for session in ORDER["sessions"]:
        from cupper_examples import run_steps

        if session["needs"] in vars(module):
            steps = run_steps(session["steps"], {**vars(module), **given}, ORDER["seconds"], ORDER["options"])
            with _tracing() as reached:
                for test, result, actual in steps:
                    if test:
                        _emit(test=test, result=result, actual=actual[:MAX_SHOWN], reached=sorted(reached))
                        reached.clear()
    _emit(finished=True)


def _probe_under_pytest() -> None:
    """As pytest would run a doctest in this file: with the conftest files above it, and their fixtures."""
    import pytest
    from cupper_fixtures import InPlaceOfTests

    def probe(request: Any) -> None:
        warnings.simplefilter("ignore")  # a project that makes them errors has not asked that of its examples
        has_doctests = request.config.pluginmanager.has_plugin("doctest")
        names = request.getfixturevalue("doctest_namespace") if has_doctests else {}
        _probe({"getfixture": request.getfixturevalue, **names})
        os._exit(0)

    pytest.main([str(FILE)], [InPlaceOfTests(probe, str(FILE))])
    _emit(unloaded="the project's pytest settings or fixtures fail")


def main() -> None:
    sys.stdout = sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    if ELSEWHERE:
        from cupper_elsewhere import pretend

        pretend(int(ELSEWHERE[0]), float(ELSEWHERE[1]), ORDER["tree"])
    folders = (folder for folder in FILE.parents if folder not in Path(ORDER["tree"]).parents)
    if ORDER["sessions"] and any((each / "conftest.py").exists() for each in folders) and find_spec("pytest"):
        _probe_under_pytest()
    else:
        _probe({})


if __name__ == "__main__":
    main()
    os._exit(0)  # whatever threads the calls have left
