"""The selector: the probability that a piece of feedback is true and helps, read from one token."""

import math
import re
from collections.abc import Sequence

from review.llm.adapters import scaling_of
from review.llm.client import ModelClient
from review.llm.protocol import Message, Reply, Request
from review.prompts.unit.replies import Feedback, Sampled, Unusable, parse_all
from review.prompts.unit.subject import Subject, describe_lines, render

# Where a test fails, the test judges the edit, so feedback need only be likelier right than wrong.
MIN_CONFIDENCE_TO_GUIDE = 0.5


def score(
    client: ModelClient, subject: Subject, candidates: Sequence[Feedback], patch: str = ""
) -> Sampled[tuple[Feedback, float]]:
    requests = [
        Request(selector_prompt(subject, c, patch), max_tokens=1, wants_first_token=True) for c in candidates
    ]
    scores = Sampled[tuple[Feedback, float]]([], [])
    scaling = scaling_of(client.adapters.get("selector"))
    for candidate, replies in zip(candidates, client.generate("selector", requests), strict=True):
        parsed = parse_all(replies, probability_of_yes)
        scores.usable.extend((candidate, scaling.applied_to(p) if scaling else p) for p in parsed.usable)
        scores.faults.extend(parsed.faults)
    return scores


def selector_prompt(subject: Subject, feedback: Feedback, patch: str = "") -> tuple[Message, ...]:
    lines = describe_lines(subject.unit, range(feedback.start, feedback.end + 1))
    return render("selector", subject, comment=feedback.text, lines=lines, patch=patch)


def probability_of_yes(reply: Reply) -> float:
    # An answer that comes with neither probabilities nor a vote counts as certain.
    odds = reply.first_token or {reply.text: 0.0}
    mass = {"yes": 0.0, "no": 0.0}
    for token, logprob in odds.items():
        if word := re.match(r"\W*(yes|no)\b", token.lower()):
            mass[word[1]] += math.exp(min(logprob, 0))
    if not sum(mass.values()) > 0:
        raise Unusable("neither yes nor no")
    return mass["yes"] / sum(mass.values())
