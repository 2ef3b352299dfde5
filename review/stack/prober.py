"""The model proposes inputs for a function, and never what they should give."""

import re

from review.models.protocol import Request
from review.probes.calls import Call, Target
from review.probes.examples import calls_in
from review.probes.languages import Language
from review.stack.caller import Caller
from review.stack.prompts import Subject, render
from review.stack.replies import parse_all, text_of

TEMPERATURE = 0.9
TOP_P = 0.95
MAX_TOKENS = 64


def propose_calls(
    caller: Caller, subject: Subject, target: Target, language: Language, samples: int
) -> list[Call]:
    names = ", ".join(parameter.name.upper() for parameter in target.parameters)
    prompt = render("prober", subject, name=target.name, parameters=names)
    pattern = rf"""{re.escape(target.name)}\(([-\d\[{{"'(]|[Tt]rue|[Ff]alse|None|null)[^\n]*\)"""
    [replies] = caller.generate("critic", [Request(prompt, MAX_TOKENS, samples, TEMPERATURE, TOP_P, pattern)])
    texts = parse_all(replies, text_of).usable
    return [call for text in texts for call, _, _ in calls_in(text, target.name, language)]
