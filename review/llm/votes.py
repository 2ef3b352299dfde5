"""The probability of a Yes, from agreement among samples, where a server gives no token probabilities."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from review.llm.protocol import Reply

VOTES = 5  # the fewest whose unanimous Yes passes the default threshold of 0.9


def says_yes(reply: Reply) -> bool:
    return bool(re.match(r"\W*yes\b", reply.text, re.IGNORECASE))


def probability_from(yeses: int, votes: int) -> float:
    """Jeffreys' estimate: half a vote on each side, so that no count gives a certainty."""
    return (yeses + 0.5) / (votes + 1)


def tally(replies: Sequence[Reply]) -> Reply:
    """The first reply, with the odds that its first token would have had."""
    yes = probability_from(sum(map(says_yes, replies)), len(replies))
    return replace(replies[0], first_token={"Yes": math.log(yes), "No": math.log(1 - yes)})
