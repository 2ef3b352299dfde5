"""Runs many scripts in one process, and prints a line for each. A call of `screen` is added below it."""

from __future__ import annotations

import dis
import io
import json
import re
import signal
import sys
import time
import zlib
from contextlib import redirect_stdout
from types import TracebackType

# ValueError and a project's own exceptions are how code usually says that its input is wrong.
_ACCIDENTS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    NameError,
    RuntimeError,
    StopIteration,
    TypeError,
    UnicodeError,
)
_HANG_SECONDS = 0.5  # of processor time; a probe of its own then gets far longer
_WAIT_SECONDS = 3


class Hang(BaseException):
    pass


class Stall(BaseException):
    pass


def _stop(number: int, frame: object) -> None:
    raise Hang if number == signal.SIGVTALRM else Stall


def _last_in_project(trace: TracebackType | None, tree: str) -> TracebackType | None:
    last = None
    while trace:
        path = trace.tb_frame.f_code.co_filename
        last = trace if path.startswith(tree) and "site-packages" not in path else last
        trace = trace.tb_next
    return last


def _failure(error: BaseException, tree: str) -> dict[str, object]:
    last = _last_in_project(error.__traceback__, tree)
    if last is None or isinstance(error, (Hang, Stall)):
        return {"error": type(error).__name__, "is_accident": last is not None and isinstance(error, Hang)}
    code = last.tb_frame.f_code
    is_raised = dis.opname[code.co_code[last.tb_lasti]] in ("RAISE_VARARGS", "RERAISE")
    is_accident = isinstance(error, _ACCIDENTS) and type(error).__module__ == "builtins" and not is_raised
    place = zlib.crc32(f"{code.co_filename}:{last.tb_lineno}".encode())
    return {"error": type(error).__name__, "place": place, "is_accident": is_accident}


def _run(script: str, seconds: float, tree: str) -> dict[str, object]:
    output = io.StringIO()
    try:
        # They repeat, as the code may swallow the first.
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.05)
        signal.setitimer(signal.ITIMER_REAL, seconds + _WAIT_SECONDS, 0.05)
        try:
            with redirect_stdout(output):
                exec(compile(script, "<script>", "exec", dont_inherit=True), {"__name__": "__main__"})
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.setitimer(signal.ITIMER_REAL, 0)
    except BaseException as error:
        return _failure(error, tree)
    return {"output": zlib.crc32(re.sub(r"0x[0-9a-f]{6,}", "", output.getvalue()).encode(errors="replace"))}


def screen(imports: str, bodies: list[str], seconds: float, tree: str) -> None:
    sys.settrace(None)
    signal.signal(signal.SIGVTALRM, _stop)
    signal.signal(signal.SIGALRM, _stop)
    _run(imports, 30, tree)  # so that no script's time goes on loading
    limit = time.process_time() + seconds
    for body in bodies:
        print(json.dumps(_run(body, _HANG_SECONDS, tree), separators=(",", ":")), flush=True)
        if time.process_time() > limit:
            break
