"""What an adapter was trained on and how it scored: JSON for programs, and a page for people."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import BaseModel, ValidationError

from review.common.fences import fenced
from review.common.files import write_text
from review.llm.adapters import CARD, Scaling
from review.llm.protocol import Role
from training.recipes import Recipe

Point = dict[str, float]  # one step's figures
_WIDTH, _HEIGHT, _MARGIN = 560, 120, 24


class BeforeAndAfter(BaseModel):
    before: float
    after: float


class Card(BaseModel, ser_json_inf_nan="constants"):
    format: int = 1
    recipe: Recipe
    roles: list[Role]
    prompt_version: str
    hardware: str
    examples: int
    held_out: int
    left_out: dict[str, int]
    curve: list[Point]
    scores: dict[str, dict[str, BeforeAndAfter]]  # by the examples that were scored, then by name
    scaling: Scaling | None = None

    def score_lines(self) -> Iterator[str]:
        for part, changes in self.scores.items():
            yield from (f"{part}, {name}: {c.before:.3f} -> {c.after:.3f}" for name, c in changes.items())

    def write(self, folder: Path) -> None:
        """The JSON comes last and whole, as it marks the run as finished."""
        write_text(folder / "curves.svg", _chart(self.curve))
        write_text(folder / "README.md", self._page())
        write_text(folder / CARD, self.model_dump_json(indent=1))

    def _page(self) -> str:
        scores = "".join(f"- {line}\n" for line in self.score_lines()) or "None could be taken.\n"
        settings = fenced(self.recipe.model_dump_json(indent=1, exclude_none=True), "json")
        return (
            f"---\nbase_model: {json.dumps(self.recipe.model)}\nlibrary_name: peft\n---\n\n"
            f"# An adapter for Cupper's {' and '.join(self.roles)}\n\n"
            f"Method `{self.recipe.method}`, prompt version {self.prompt_version}, on {self.hardware}.\n\n"
            f"## Data\n\n{fenced(self.recipe.data)}\n\n{self.examples} examples, and {self.held_out} "
            f"held out from other problems. {summary_of(self.left_out)}\n\n"
            f"## Settings\n\n{settings}\n\n"
            f"## Curves\n\n![Each step's figures](curves.svg)\n\nThe numbers are in `{CARD}`.\n\n"
            f"## Scores\n\nBefore this run, and after it.\n\n{scores}"
        )


def read_card(folder: Path) -> Card | None:
    try:
        return Card.model_validate_json((folder / CARD).read_bytes())
    except (OSError, ValidationError):
        return None


def summary_of(left_out: dict[str, int]) -> str:
    reasons = "; ".join(f"{reason}: {count}" for reason, count in sorted(left_out.items()) if count)
    return f"Left out ({reasons})." if reasons else "Nothing was left out."


def show_point(step: int, steps: int, point: Point) -> str:
    return f"step {step}/{steps}: " + ", ".join(f"{name} {value:.3f}" for name, value in point.items())


def _chart(curve: Sequence[Point]) -> str:
    panels: list[str] = []
    for name in dict.fromkeys(name for point in curve for name in point):
        values = [point[name] for point in curve if math.isfinite(point.get(name, math.nan))] or [0]
        low, high, top = min(values), max(values), len(panels) * (_HEIGHT + 2 * _MARGIN) + _MARGIN
        across, down = _WIDTH / max(len(values) - 1, 1), _HEIGHT / (high - low or 1)
        points = " ".join(
            f"{across * n:.1f},{top + down * (high - each):.1f}" for n, each in enumerate(values)
        )
        panels.append(
            f'<text y="{top - 8}">{name}, between {low:.3g} and {high:.3g}, over {len(values)} steps</text>'
            f'<polyline points="{points}" fill="none" stroke="#8a4b20"/>'
        )
    size = f'width="{_WIDTH}" height="{len(panels) * (_HEIGHT + 2 * _MARGIN)}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">{"".join(panels)}</svg>\n'
    )
