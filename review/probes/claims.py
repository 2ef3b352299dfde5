"""What a change's description says that it does to behaviour. No model is asked."""

import re
from typing import Literal

from review.stack.prompts import visible

Claim = Literal["same", "changed", "unclear", "silent"]

_UNCHANGED = re.compile(
    r"\b(no|without( any)?|not?|n't) (\w+ ){0,2}"
    r"(chang\w+ (in |to |the )*(behaviou?r|function\w+|results?|output)"
    r"|(behaviou?r\w*|functional|semantic|visible) (chang|differen)\w+)"
    r"|\b(behaviou?r|results?|output) (\w+ ){0,2}(unchanged|the same|identical|preserved)"
    r"|\b(same|preserv\w+|keep\w*) (the )?behaviou?r|behaviou?r-preserving|\bnfc\b"
)
_RESTRUCTURING = re.compile(
    r"\b(refactor\w*|simplif\w+|clean\w*|tid(y|ied|ies)|restructur\w+|reorgani[sz]\w+|rewr[io]t\w+|renam\w+"
    r"|extract\w*|inlin\w+|de-?dup\w*|moderni[sz]\w+|optimi[sz]\w+|speed\w*|faster|perf|performance|style"
    r"|reformat\w*|readab\w+|lint\w*|chore|use)\b"
)
_CHANGING = re.compile(
    r"\b((bug|hot)?fix\w*|bugs?|feat\w*|add\w*|allow\w*|support\w*|handl\w+|correct\w*|now"
    r"|no longer|reject\w*|accept\w*|prevent\w*|should|rais\w+|throws?|breaking|deprecat\w+)"
)
_FEWEST_WORDS = 3


def claim_of(description: str) -> Claim:
    """Words that cannot be placed are `unclear`: they may claim anything."""
    text = " ".join(visible(description).lower().split())
    if _UNCHANGED.search(text):
        return "same"
    if _CHANGING.search(text):
        return "changed"
    if _RESTRUCTURING.search(text):
        return "same"
    return "silent" if len(text.split()) < _FEWEST_WORDS and text.isascii() else "unclear"
