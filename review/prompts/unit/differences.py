"""A call that gives another result than on the base, put as a comment for a tuned selector to judge."""

from review.change.units import Unit
from review.common.redaction import redact
from review.prompts.unit.replies import Feedback

_MAX_PART = 200  # characters of the call, and of each result


def comment_on_difference(unit: Unit, call: str, on_base: str, on_head: str) -> Feedback:
    call, on_base, on_head = (redact(each)[:_MAX_PART] for each in (call, on_base, on_head))
    text = f"`{call}` {on_head}, and before this change it {on_base}. The change is a mistake."
    return Feedback(unit.changed[0], unit.changed[-1], "high", "correctness", text)
