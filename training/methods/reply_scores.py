"""Scores that a model, with or without an adapter, gives to existing replies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import torch

from review.prompts.unit.replies import NO_PROBLEM
from training.data.examples import Example
from training.data.labeled_replies import LabeledReply
from training.methods.trainable import TrainableModel
from training.recipes import Recipe

_A_COMMENT = "Lines 1-1"


@dataclass(frozen=True)
class ReplyScore:
    score: float  # the selector's log odds of Yes; for the others, the mean log probability of a token
    speaks: float = 1.0  # the critic's chance of saying anything, where a reply was wanted


@torch.no_grad()
def read_replies(
    recipe: Recipe, adapter: str | None, labeled_replies: Sequence[LabeledReply]
) -> list[ReplyScore | None]:
    """None for one that is too long."""
    model = TrainableModel(recipe, adapter)
    model.network.eval()

    examples = [Example(each.change, each.prompt, each.text) for each in labeled_replies]
    fits = [model.length_of(each) <= recipe.max_tokens for each in examples]
    model.cache_activations(compress(examples, fits))

    def read(labeled: LabeledReply) -> ReplyScore:
        prompt, text, role = labeled.prompt, labeled.text, labeled.role
        if role == "selector":
            return ReplyScore(model.odds_of(prompt, "Yes", "No"))
        score = float(model.read(model.prompt_ids(prompt), model.reply_ids(prompt, text))[0].mean())
        if role == "editor" or not labeled.is_good:
            return ReplyScore(score)
        return ReplyScore(score, float(torch.tensor(model.odds_of(prompt, _A_COMMENT, NO_PROBLEM)).sigmoid()))

    return [read(each) if does_fit else None for each, does_fit in zip(labeled_replies, fits, strict=True)]
