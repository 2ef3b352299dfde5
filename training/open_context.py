from typing import Protocol

from review.change.revisions import Change
from review.common.deadline import Deadline
from review.context.review_context import ReviewContext
from review.llm.protocol import Model
from review.policy import Policy


class OpenContext(Protocol):
    """It wires a review as the command does, so that what is measured is what is served."""

    def __call__(
        self, change: Change, policy: Policy, deadline: Deadline, model: Model | None = None
    ) -> ReviewContext: ...
