"""The model and the peer that benchmarks run on."""

from argparse import Namespace
from collections.abc import Callable
from functools import cache

from bot.cli.output import tell
from bot.settings import Settings, open_own_model
from review.deadline import Deadline
from review.errors import InputError
from review.models.protocol import Model
from review.progress import silent
from training.benchmarks.speed.pr_agent import PrAgent


def open_models(settings: Settings, jobs: int) -> Callable[[], Model]:
    """For an endpoint each call gives a new client, so that jobs at once count their own tokens."""
    if jobs > 1 and not settings.endpoint:
        raise InputError("--jobs needs --endpoint")

    def opened() -> Model:
        return open_own_model(settings, Deadline(), silent if settings.endpoint else tell)

    return opened if settings.endpoint else cache(opened)


def open_peer(arguments: Namespace, settings: Settings) -> PrAgent | None:
    if arguments.pr_agent is None:
        return None
    if not settings.endpoint:
        raise InputError("--pr-agent needs --endpoint, so that both use the same server")
    return PrAgent(arguments.pr_agent.absolute(), settings.endpoint, settings.api_key, arguments.patience)
