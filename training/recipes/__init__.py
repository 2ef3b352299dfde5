"""A training run, written down."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from review.errors import InputError
from review.policy import Section


class Recipe(Section):
    method: Literal["sft"]
    model: str
    seed: int = 0
    examples: int = Field(ge=1)
    steps: int = Field(ge=1)
    batch: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    rank: int = Field(default=8, ge=1, le=64)
    max_tokens: int = Field(default=1024, ge=16)


def read_recipe(name: str) -> Recipe:
    """One that Cupper comes with, such as `smoke/sft`, or a file."""
    shipped = {
        f"{path.parent.name}/{path.stem}": path for path in Path(str(files(__name__))).glob("*/*.toml")
    }
    path = shipped.get(name, Path(name))
    if not path.is_file():
        raise InputError(f"there is no recipe {name!r}; name a file, or one of {', '.join(sorted(shipped))}")
    try:
        return Recipe.model_validate(tomllib.loads(path.read_text("utf-8-sig", "replace")))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not valid TOML: {error}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{name}: `{'.'.join(map(str, fault['loc']))}`: {fault['msg'].lower()}") from error
