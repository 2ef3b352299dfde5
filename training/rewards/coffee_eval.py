"""CoffeeEval: feedback is worth the share of tests that an editor passes by following it."""

from collections.abc import Mapping
from dataclasses import dataclass

from review.models.protocol import Reply, Role
from review.stack.editor import write_edits
from review.stack.prompts import Subject
from review.stack.replies import Feedback, LineEdit, Unusable, parse_feedback
from review.verify.guards import refusal_of
from training.data.bugs import Bug
from training.workshop import Workshop

MALFORMED = -0.1  # below any edit's share, so that a policy keeps to the critic's form


@dataclass(frozen=True)
class CoffeeEval:
    workshop: Workshop
    adapters: Mapping[Role, str]

    def of_feedback(self, bug: Bug, feedback: Feedback | None) -> float:
        edits = write_edits(
            self.workshop.caller(self.adapters), bug.subject, feedback, 1, temperature=0
        ).usable
        return share_with(edits[0], bug, bug.subject, self.workshop) if edits else 0.0

    def of_reply(self, bug: Bug, reply: Reply) -> float:
        try:
            feedback = parse_feedback(reply, bug.subject.unit)
        except Unusable:
            return MALFORMED
        return (
            self.of_feedback(bug, feedback) if feedback else 0.0
        )  # the code is wrong, so silence earns nothing


def share_with(edit: LineEdit, bug: Bug, subject: Subject, workshop: Workshop) -> float:
    """An edit that a review would drop untested passes nothing."""
    fix = edit.as_fix("", subject.unit.source)
    if refusal_of(fix):
        return 0.0
    return workshop.runner.shares_passed([(bug, (fix.edits[0].after or b"").decode())])[0]
