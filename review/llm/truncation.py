"""Signs that a server which answered with a 200 had no room for all of a prompt or its reply."""

import re
from typing import Any

from review.llm.wire import Completion

_SHORTEST_CUT_PROMPT = 1000  # tokens: half of the smallest context. A lower count is not a real one.
_FILL_THE_CONTEXT = ("llamacpp", "ollama")  # others refuse beforehand where the reply may not fit


def truncation_in(answer: Completion, body: dict[str, Any], server: str | None) -> str | None:
    used, text = answer.used, "\n".join(message["content"] for message in body.get("messages", ()))
    words = len(re.findall(r"[A-Za-z]{2,}", text))  # each takes a token at least
    if _SHORTEST_CUT_PROMPT <= used.prompt_tokens < words - used.cached_tokens:
        return f"cut a prompt of {words:,} words to {used.prompt_tokens:,} tokens"
    is_cut_off = len(answer.choices) == 1 and answer.choices[0].is_cut_off
    if server in _FILL_THE_CONTEXT and is_cut_off and 0 < used.completion_tokens < body.get("max_tokens", 0):
        return f"had room for only {used.completion_tokens:,} tokens of the reply"
    return None
