"""CoffeePots' choice of feedback: the critic samples comments, and the selector scores each."""

from collections.abc import Callable
from dataclasses import dataclass

from review.llm.client import ModelClient
from review.prompts.unit import critic, selector
from review.prompts.unit.replies import Feedback
from review.prompts.unit.subject import Subject


@dataclass(frozen=True)
class CommentChoice:
    best: Feedback | None
    confidence: float  # in the best, with the team's weight for its kind
    scores: dict[Feedback, float]  # the selector's own, of all
    shortfalls: list[str]  # where most replies were unusable


def choose_comment(
    client: ModelClient,
    subject: Subject,
    samples: int,
    threshold: float,
    rejection: Callable[[str, str], float] = lambda text, preference: 0.0,
) -> CommentChoice:
    """Saying nothing is a candidate too, and its score is the threshold."""
    guide = subject.guide
    if not guide.kinds:
        return CommentChoice(None, 0.0, {}, [])
    sampled = critic.criticise(client, subject, samples)
    wanted = dict.fromkeys(each for each in sampled.usable if each and each.preference in guide.kinds)
    scored = selector.score(client, subject, list(wanted))
    weighed = {each: guide.weighed(each.preference, score) for each, score in scored.usable}
    best = max(
        (each for each in weighed if weighed[each] >= threshold),
        key=lambda each: weighed[each] * (1 - rejection(each.text, each.preference)),
        default=None,
    )
    shortfalls = list(filter(None, [sampled.shortfall("critic"), scored.shortfall("selector")]))
    if shortfalls:
        client.forget()
    return CommentChoice(best, weighed[best] if best else 0.0, dict(scored.usable), shortfalls)
