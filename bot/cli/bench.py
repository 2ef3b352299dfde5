"""`cupper bench`."""

import importlib
from argparse import Namespace

from bot.settings import read_settings
from bot.workshops import sandboxed_lab

_IN_A_LAB = ("review", "speed", "verify")


def run(arguments: Namespace) -> int:
    name = arguments.name if arguments.name in (*_IN_A_LAB, "filter") else "papers"
    lab = [sandboxed_lab(read_settings())] if name in _IN_A_LAB else []
    return int(importlib.import_module(f"bot.cli.bench_{name}").run(arguments, *lab))
