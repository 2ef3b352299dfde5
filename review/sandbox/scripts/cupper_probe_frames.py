"""Whose code a frame runs: the probe's, the project's, its tests' or a library's."""

from __future__ import annotations

import json
import os
from functools import lru_cache
from pathlib import Path
from types import FrameType

ORDER = json.loads(Path(__file__).with_name("order.json").read_text(encoding="utf-8"))
TREE = ORDER["tree"] + "/"
PROBE_FILE = "<probe>"
PROBE, PROJECT, TESTS, LIBRARY = "probe", "project", "tests", "library"

Path(ORDER["report"]).touch()
_STARTED = Path(ORDER["report"]).stat().st_ctime_ns
_STANDARD_LIBRARY = str(Path(os.__file__).parent) + "/"
_LENT = os.environ["CUPPER_TOOLS"] + "/lent/"  # pytest, where the project has none
_TEST_FILES = {TREE + path for path in ORDER["test_files"]}


@lru_cache(maxsize=None)  # noqa: UP033 (Python 3.8)
def owner_of(path: str) -> str | None:
    """None for the standard library, which acts for whoever called it."""
    try:
        is_new = path == PROBE_FILE or Path(path).stat().st_ctime_ns >= _STARTED
    except (OSError, ValueError):
        return None
    if is_new:  # a module that the probe wrote is the probe's, wherever it lies
        return PROBE
    if "site-packages" in path or "dist-packages" in path or path.startswith(_LENT):
        return LIBRARY
    if path in _TEST_FILES:
        return TESTS
    return PROJECT if path.startswith(TREE) else None


def stack_of(frame: FrameType | None) -> list[FrameType]:
    """The innermost first."""
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


def caller_of(frame: FrameType | None, trusted: tuple[str, ...] = ()) -> str:
    """For whom this frame works. The `trusted` modules of the standard library work for themselves."""
    while frame:
        path = frame.f_code.co_filename
        module = path.replace(_STANDARD_LIBRARY, "").replace("<frozen ", "")
        owner = owner_of(path) or (LIBRARY if module.startswith(trusted) else None)
        if owner:
            return owner
        frame = frame.f_back
    return PROBE
