"""Votes and adapters for the tests of retraining."""

import json

from review.llm.adapters import CONFIG, WEIGHTS
from review.prompts.unit.versions import prompt_version
from training.card import Card
from training.recipes import Recipe

WORDS = ["price", "total", "count", "width", "depth", "speed", "index", "score", "limit", "ratio"]


def vote_rows(count, likes, repository="acme/widgets", first=0, people=("one", "two", "three")):
    """Short, so that a real model learns them in seconds. Every other comment is of each sort."""
    for number in range(first, first + count):
        text = f"Line {number}: {WORDS[number // 2 % 10]} " + (
            "overflows" if number % 2 else "is badly named"
        )
        yield {
            "format": "selector",
            "repository": repository,
            "prompt": [{"role": "user", "content": f"{text}. Answer Yes or No."}],
            "completion": [{"role": "assistant", "content": "Yes" if likes(number) else "No"}],
            "people": [people[number % len(people)]],
            "change": number,
            "at": number,
        }


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def adapter_for_a_scripted_server(folder, model="scripted", roles=("critic",), prompts=None):
    folder.mkdir(parents=True)
    (folder / CONFIG).write_text("{}")
    (folder / WEIGHTS).write_bytes(folder.name.encode() * 10)
    recipe = Recipe(method="sft", model=model, batch=1, learning_rate=1)
    curve = [{"loss": 2.0}, {"loss": 1.0}]
    about = {"hardware": "cpu", "examples": 2, "held_out": 0, "left_out": {}, "curve": curve, "scores": {}}
    Card(recipe=recipe, roles=roles, prompt_version=prompts or prompt_version(), **about).write(folder)
    return folder
