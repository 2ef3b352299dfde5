"""What the process that forks `cupper` does first, so that no fork has to. It must start no thread."""

import gc
import importlib

_COMMANDS = ("main", "arguments", "review", "verify", "action", "feedback", "serve")
_LOADED_AT_FIRST_USE = (
    "anyio._backends._asyncio",
    "httpcore",
    "psycopg",
    "review.models.endpoint",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "tests.support.forking",
)


def _preload():
    from review.stack.prompts import _templates
    from review.verify.toolchains.python import _PYTEST_AND_ITS_NEEDS, _top_level_of
    from tests.support import recordings

    for name in (*(f"bot.cli.{command}" for command in _COMMANDS), *_LOADED_AT_FIRST_USE):
        importlib.import_module(name)
    for name in _templates().list_templates():
        _templates().get_template(name)
    for name in _PYTEST_AND_ITS_NEEDS:
        _top_level_of(name)
    recordings.install()


gc.disable()
_preload()
gc.freeze()
gc.enable()
