"""A scheduled run: the votes come from GitHub, and the model goes back there."""

import os

from bot.cli.arguments import build_parser
from bot.feedback.forgetting import open_log
from bot.feedback.importing import Import
from bot.github.access import Access
from bot.handlers.job import JobResult
from bot.registry.carrying import Carrier
from bot.registry.registry import Registry
from bot.registry.watching import roll_back_the_fallen
from bot.settings import retrain_arguments
from review.common.errors import InputError
from review.common.fences import fenced
from review.common.progress import Progress


def retrain_repository(access: Access, pulls: int, progress: Progress) -> JobResult:
    from bot.retraining.trainer import Trainer
    from training.retraining.options import read_options

    if not (name := os.environ.get("GITHUB_REPOSITORY")):
        raise InputError("GITHUB_REPOSITORY is not set")
    options = read_options(dict(build_parser().parse_args(retrain_arguments(access.settings)).set))
    registry = Registry(open_log(access.settings))
    carrier = Carrier(registry, access, name)
    carrier.pull()
    Import(registry.log, access, name, progress).run(pulls)
    if rollbacks := list(roll_back_the_fallen(registry)):
        carrier.push()  # now, as training may fail or run out of time
    outcome = Trainer(registry, options, progress).retrain(carrier.place.repository)
    if outcome.model:
        carrier.push()
    return JobResult(outcome.lines[0], details=fenced("\n".join([*rollbacks, *outcome.lines])))
