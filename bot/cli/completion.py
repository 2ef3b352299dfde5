"""`cupper completion`."""

from argparse import Namespace

import shtab

from bot.cli import exits
from bot.cli.arguments import build_parser


def run(arguments: Namespace) -> int:
    print(shtab.complete(build_parser(), arguments.shell))
    return exits.COMPLETE
