"""`cupper train`."""

from argparse import Namespace
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

from bot.cli import exits
from bot.cli.output import tell
from bot.labs import open_lab
from bot.settings import read_settings
from review.errors import InputError
from training.data.mutated import editor_examples
from training.recipes import read_recipe

_RECIPE = "recipe.json"


def run(arguments: Namespace) -> int:
    recipe, settings = read_recipe(arguments.recipe), read_settings()
    recipe = recipe.model_copy(update={"model": arguments.model or recipe.model})
    if missing := [package for package in ("torch", "trl", "peft") if find_spec(package) is None]:
        raise InputError(
            f"training needs {missing[0]}: run `scripts/setup train`, or install the `train` extra"
        )
    output = arguments.output or Path("adapters", Path(arguments.recipe).stem)
    record = output / _RECIPE
    is_resumed = (
        (output / "checkpoints").is_dir()
        and record.is_file()
        and record.read_text() == recipe.model_dump_json()
    )
    if output.exists() and not is_resumed and (not output.is_dir() or any(output.iterdir())):
        raise InputError(
            f"{output} is neither empty nor an unfinished run of this recipe; name another --output"
        )
    tell("Making examples")
    lab = open_lab("bwrap", settings, None, is_optional=False)
    examples = list(islice(editor_examples(recipe.seed, lab), recipe.examples))
    (output / "checkpoints").mkdir(parents=True, exist_ok=True)
    record.write_text(recipe.model_dump_json())

    from training.methods.sft import train_sft

    losses = train_sft(recipe, examples, output, tell)
    print(f"The loss went from {losses[0]:.3f} to {losses[-1]:.3f}. The adapter is in {output}")
    return exits.COMPLETE
