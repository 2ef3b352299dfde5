"""The probe script's part that makes this process seem to run at another time, for another user and host."""

from __future__ import annotations

import datetime
import gc
import os
import platform
import pwd
import socket
import sys
import time
from typing import Any


def pretend(number: int, moment: float, tree: str) -> None:
    _move_clock(moment - time.time())
    name = f"other{number}"
    real, user = (
        os.uname(),
        pwd.struct_passwd((name, "x", 1000 + number, 1000, name, os.environ["HOME"], "sh")),
    )
    answers = [
        (socket, "gethostname getfqdn", name),
        (platform, "node system machine release platform", name),
        (platform, "python_version", f"3.{number + 20}.0"),
        (os, "uname", os.uname_result((real.sysname, name, *real[2:]))),
        (os, "getlogin", name),
        (os, "cpu_count", number + 1),
        (pwd, "getpwuid", user),
    ]
    for module, functions, answer in answers:
        for function in functions.split():
            setattr(module, function, lambda *arguments, answer=answer, **keywords: answer)
    if number % 2:
        _fill_unset_variables(tree, str(number))


def _move_clock(shift: float) -> None:
    real = time.time

    def now() -> float:
        return real() + shift

    def from_now(function: Any) -> Any:
        return lambda seconds=None: function(now() if seconds is None else seconds)

    def strftime(form: str, moment: Any = None, function: Any = time.strftime) -> Any:
        return function(form, moment or time.localtime())

    vars(time).update({name: from_now(getattr(time, name)) for name in ("localtime", "gmtime", "ctime")})
    vars(time).update(time=now, time_ns=lambda: int(now() * 1e9), strftime=strftime)
    # These types refuse new attributes, and a subclass would change their reprs and `type(x) is` checks.
    today: Any = classmethod(lambda cls: cls.fromtimestamp(now()))
    gc.get_referents(vars(datetime.date))[0].update(today=today)
    gc.get_referents(vars(datetime.datetime))[0].update(
        now=classmethod(lambda cls, tz=None: cls.fromtimestamp(now(), tz)),
        utcnow=classmethod(lambda cls: cls(1970, 1, 1) + datetime.timedelta(seconds=now())),
    )
    sys._clear_type_cache()


def _fill_unset_variables(tree: str, value: str) -> None:
    """For the project's own code alone: libraries would change their ways."""
    real = type(os.environ).__getitem__

    def get(environ: Any, name: Any) -> Any:
        try:
            return real(environ, name)
        except KeyError:
            frame: Any = sys._getframe(1)
            while frame.f_globals.get("__name__") in ("os", "collections.abc"):
                frame = frame.f_back
            file = frame.f_code.co_filename
            if file.startswith(f"{tree}/") and "-packages/" not in file:
                return value
            raise

    type(os.environ).__getitem__ = get  # type: ignore[method-assign]
