"""`cupper train`."""

import shlex
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bot.cli import exits
from bot.cli.output import progress_since
from bot.settings import read_settings
from bot.training_context import open_training_context, prepare_to_train
from review.common.deadline import Deadline
from training import processes
from training.recipes import Recipe, read_recipe
from training.runs import Runs


def run(arguments: Namespace) -> int:
    recipe = recipe_of(arguments)
    output = arguments.output or Path("adapters", Path(arguments.recipe).stem)
    with open_runs(recipe, arguments.endpoint) as runs:
        card = runs.train(recipe, output)
    if processes.is_first():
        print(*card.score_lines(), f"The adapter is in {output}. To review with it:", sep="\n")
        variables = (
            f"CUPPER_{role.upper()}_ADAPTER={shlex.quote(str(output.resolve()))}" for role in card.roles
        )
        print(" ", *variables, "cupper review --model", shlex.quote(recipe.model))
    return exits.COMPLETE


def recipe_of(arguments: Namespace) -> Recipe:
    return read_recipe(
        arguments.recipe, dict(arguments.set) | ({"model": arguments.model} if arguments.model else {})
    )


@contextmanager
def open_runs(recipe: Recipe, endpoint: str | None) -> Iterator[Runs]:
    """The model and server that reviews use have no bearing on a recipe."""
    prepare_to_train()
    settings = read_settings().replace(model=recipe.model, endpoint=endpoint)
    with open_training_context(settings, progress_since(Deadline())) as context:
        yield Runs(settings.home / "runs", context)
