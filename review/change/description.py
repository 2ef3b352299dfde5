"""What people wrote about a change."""

import re
import unicodedata

from review.common.redaction import redact


def visible(prose: str) -> str:
    """What a reader of a pull request sees of it: the model must not be told more."""
    prose = re.sub(r"<!--.*?(-->|\Z)", "", prose, flags=re.DOTALL)
    prose = re.sub(
        r"^ {0,3}\[[^]\n]*\]: *(#|<>).*", "", prose, flags=re.MULTILINE
    )  # a link used as a comment
    return redact("".join(c for c in prose if unicodedata.category(c) != "Cf")).strip()
