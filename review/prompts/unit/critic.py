"""The critic proposes feedback, and explains a fix once the tests have backed it."""

from review.common.redaction import redact
from review.llm.client import ModelClient
from review.llm.protocol import Request
from review.prompts.unit.replies import (
    MAX_COMMENT,
    SENTENCE,
    Feedback,
    Sampled,
    feedback_pattern,
    parse_all,
    parse_feedback,
    text_of,
)
from review.prompts.unit.subject import Subject, render

# CoffeePots' settings for the critic.
TEMPERATURE = 0.5
TOP_P = 0.95
MAX_TOKENS = 160


def criticise(client: ModelClient, subject: Subject, samples: int) -> Sampled[Feedback | None]:
    prompt, pattern = render("critic", subject), feedback_pattern(subject.unit, subject.guide.kinds)
    [replies] = client.generate("critic", [Request(prompt, MAX_TOKENS, samples, TEMPERATURE, TOP_P, pattern)])
    return parse_all(replies, lambda reply: parse_feedback(reply, subject.unit))


def explain(client: ModelClient, subject: Subject, patch: str) -> str | None:
    request = Request(render("explainer", subject, patch=patch), MAX_TOKENS // 2, pattern=SENTENCE)
    [replies] = client.generate("critic", [request])
    return next((redact(text)[:MAX_COMMENT] for text in parse_all(replies, text_of).usable), None)
