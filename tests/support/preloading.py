"""What the process that forks `cupper` does first, so that no fork has to."""

import gc
import importlib

from tests.support import recordings

gc.disable()
for command in ("main", "arguments", "review", "verify", "action", "feedback", "serve"):
    importlib.import_module(f"bot.cli.{command}")
importlib.import_module("tests.support.forking")
recordings.install()
gc.freeze()
gc.enable()
