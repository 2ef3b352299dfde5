"""Reasons against a fix that the tests back."""

from review.change.fix import Fix
from review.context.review_context import ReviewContext
from review.fix.request import FixRequest
from review.fix.undoing import UNDOES, undoes_purpose
from review.verify.inputs.comparing import change_of_behaviour

_KEEPING_BEHAVIOUR = ("readability", "complexity", "style", "explanation")


def objection_to(fix: Fix, request: FixRequest, context: ReviewContext) -> str | None:
    if request.is_from_person:
        return None
    if request.must_pass or request.is_for_small_model:
        return UNDOES if undoes_purpose(fix, context) else None
    if request.comment and request.comment.preference in _KEEPING_BEHAVIOUR:
        function = context.function(request.unit)
        return change_of_behaviour(function, fix) if function else None
    return None
