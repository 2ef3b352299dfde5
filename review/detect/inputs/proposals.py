"""The model proposes inputs for a function, and never what they should give."""

import re

from review.llm.client import ModelClient
from review.llm.protocol import Request
from review.prompts.unit.replies import parse_all, text_of
from review.prompts.unit.subject import Subject, render
from review.verify.calls.call import Call, Function
from review.verify.calls.examples import calls_in
from review.verify.calls.languages import Language

TEMPERATURE = 0.9
TOP_P = 0.95
MAX_TOKENS = 64


def propose_calls(
    client: ModelClient, subject: Subject, target: Function, language: Language, samples: int
) -> list[Call]:
    names = ", ".join(parameter.name.upper() for parameter in target.parameters)
    prompt = render("prober", subject, name=target.name, parameters=names)
    pattern = rf"""{re.escape(target.name)}\(([-\d\[{{"'(]|[Tt]rue|[Ff]alse|None|null)[^\n]*\)"""
    [replies] = client.generate("critic", [Request(prompt, MAX_TOKENS, samples, TEMPERATURE, TOP_P, pattern)])
    texts = parse_all(replies, text_of).usable
    return [call for text in texts for call, _, _ in calls_in(text, target.name, language)]
