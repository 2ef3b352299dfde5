"""The probe script's part that runs one docstring's examples, in one namespace."""

from __future__ import annotations

import ast
import contextlib
import doctest
import io
import traceback
from collections.abc import Iterator
from typing import Any

from cupper_values import Hang, Stall, is_as_documented, resolved, shown, time_limit

_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
_STANDARD_OPTIONS = {name for name in doctest.__all__ if name.isupper()}
_PYTESTS_OPTIONS = {"NUMBER", "ALLOW_UNICODE", "ALLOW_BYTES"}
_FILE = "<example>"


class _Unusable(Exception):
    """The example leans on something that it does not set up."""


def run_steps(
    steps: list[dict[str, Any]], names: dict[str, Any], seconds: float, options: list[str]
) -> Iterator[tuple[Any, str, str]]:
    """Each step's id, outcome and actual result."""
    broken = None
    for step in steps:
        try:
            with time_limit(seconds):
                outcome, actual = broken or _run(step, names, options)
        except (_Unusable, Stall):
            outcome, actual = "skipped", ""
        except Hang:
            yield step["id"], "failed", f"no result within {seconds:g} s of processor time"
            if step["expected"] is not None:
                return  # each of the rest might take as long
            broken = "failed", f"an earlier step gave no result within {seconds:g} s of processor time"
            continue
        if outcome != "passed" and step["expected"] is None:
            broken = outcome, actual
        yield step["id"], outcome, actual


def _run(step: dict[str, Any], names: dict[str, Any], options: list[str]) -> tuple[str, str]:
    printed, expected = io.StringIO(), step["expected"]
    try:
        with contextlib.redirect_stdout(printed):
            value = _execute(step["code"], names)
            actual = printed.getvalue() + ("" if value is None else f"{value!r}\n")
            if expected is None or (not step["raises"] and _reads_alike(expected, actual, options)):
                return "passed", actual
            value = resolved(value)
    except (Hang, Stall):
        raise
    except BaseException as error:
        return _judge_error(error, step["raises"])
    if step["is_exact"] and set(options) - _STANDARD_OPTIONS - _PYTESTS_OPTIONS:
        return "skipped", ""  # a plugin's own option may allow the difference
    if step["raises"]:
        return "failed", actual.strip() or "None"
    try:
        literal = ast.literal_eval(expected.strip())
    except (ValueError, SyntaxError, TypeError):
        is_unsteady = " at 0x" in expected or " at 0x" in actual
        return "skipped" if is_unsteady else "failed", actual.strip() or "None"
    is_same = is_as_documented(value, literal) or (not step["is_exact"] and str(value) == str(literal))
    return "passed" if is_same else "failed", printed.getvalue().strip() or _in_one_order(value)


def _execute(code: str, names: dict[str, Any]) -> Any:
    try:
        expression = compile(code, _FILE, "eval")
    except SyntaxError:
        exec(compile(code, _FILE, "single"), names)
        return None
    return eval(expression, names)


def _reads_alike(expected: str, actual: str, options: list[str]) -> bool:
    checker, flags = doctest.OutputChecker(), _FLAGS
    for option in _PYTESTS_OPTIONS.intersection(options):
        from _pytest.doctest import _get_checker  # pytest has no public name for it

        checker, flags = _get_checker(), flags | doctest.register_optionflag(option)
    return checker.check_output(expected.rstrip("\n") + "\n", actual, flags)


def _in_one_order(value: Any) -> str:
    """A wrong set is as wrong under any hash seed."""
    return f"{{{', '.join(sorted(map(shown, value)))}}}" if type(value) is set and value else shown(value)


def _judge_error(error: BaseException, raises: str) -> tuple[str, str]:
    if raises.rpartition(".")[2] in [kind.__name__ for kind in type(error).__mro__]:
        return "passed", ""
    frames = traceback.extract_tb(error.__traceback__)
    is_own = frames[-1].filename in (_FILE, __file__)
    if isinstance(error, (OSError, ImportError, EOFError)) or (
        is_own and isinstance(error, (NameError, SyntaxError))
    ):
        raise _Unusable from error
    return "failed", f"{type(error).__name__}: {error}"
