"""`cupper bench`."""

from argparse import Namespace

from bot.cli import (
    bench_escaped,
    bench_gpu,
    bench_guards,
    bench_papers,
    bench_review,
    bench_selection,
    bench_speed,
    bench_verify,
)
from bot.sandboxing import require_sandbox
from bot.settings import read_settings

_SANDBOXED = {
    "escaped": bench_escaped.run,
    "review": bench_review.run,
    "selection": bench_selection.run,
    "speed": bench_speed.run,
    "verify": bench_verify.run,
}


def run(arguments: Namespace) -> int:
    if arguments.name == "filter":
        from bot.cli import bench_filter

        return bench_filter.run(arguments)
    if arguments.name == "guards":
        return bench_guards.run(arguments)
    if arguments.name == "gpu":
        return bench_gpu.run(arguments)
    if arguments.name in _SANDBOXED:
        return _SANDBOXED[arguments.name](arguments, require_sandbox(read_settings()))
    return bench_papers.run(arguments)
