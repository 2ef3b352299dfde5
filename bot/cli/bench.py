"""`cupper bench`."""

from argparse import Namespace

from bot.cli import bench_review, bench_speed, bench_verify
from bot.labs import open_lab
from bot.settings import read_settings
from review.errors import SandboxError


def run(arguments: Namespace) -> int:
    if arguments.name == "filter":
        from bot.cli import bench_filter

        return bench_filter.run(arguments)
    lab = open_lab("bwrap", read_settings(), None, is_optional=False)
    if isinstance(lab.sandbox, SandboxError):
        raise lab.sandbox
    return {"review": bench_review.run, "speed": bench_speed.run, "verify": bench_verify.run}[arguments.name](
        arguments, lab
    )
