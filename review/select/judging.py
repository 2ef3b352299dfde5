"""How likely a suspicion is to be a fault that the change does not mean."""

from review.context.review_context import ReviewContext
from review.prompts.change import intent
from review.prompts.unit import selector
from review.prompts.unit.replies import Feedback, Unusable
from review.result.finding import Finding
from review.result.suspicion import Suspicion
from review.result.trace import Scored
from review.select.linters import is_left_to_linter
from review.verify.evidence import FailingInput
from review.verify.reproduction import Reproduction
from review.verify.tool_run import ToolRun


def select(suspicion: Suspicion, context: ReviewContext) -> Finding | None:
    """None where it is not believed. Raises Unusable where the selector's reply does not say."""
    confidence = suspicion.confidence
    if confidence is None:
        confidence = (_judge_difference if suspicion.check else _judge_opinion)(suspicion, context)
    if confidence is None:
        return None
    finding = suspicion.as_finding(confidence, context.verifier.sandbox_name)
    can_be_linted = suspicion.check is None and suspicion.unit in context.tests.testable
    if can_be_linted and is_left_to_linter(finding, context.verifier):
        return None
    _trace_comment(suspicion, context)
    return finding


def _trace_comment(suspicion: Suspicion, context: ReviewContext) -> None:
    """A vote on the model's words trains the prompts about one unit, whichever prompt they came from."""
    if any(each.chosen for each in suspicion.trace.feedback):
        lines = suspicion.start_line, suspicion.end_line
        claim = Feedback(*lines, suspicion.severity, suspicion.preference, suspicion.claim)
        suspicion.trace.add_comment(context.subject(suspicion.unit), suspicion.comment or claim)


def _judge_difference(suspicion: Suspicion, context: ReviewContext) -> float | None:
    """From the outputs and the author's words, in a conversation of its own."""
    match suspicion.check:
        case Reproduction() as seen:
            difference = intent.Difference(
                seen.script, seen.on_base, seen.on_head, suspicion.claim, seen.quote
            )
        case FailingInput() as call:
            difference = intent.Difference(call.call, call.on_base, call.on_head)
        case ToolRun() as run:
            difference = intent.Difference(run.script, "It passes.", run.output, f"{run.summary}.")
        case other:
            raise TypeError(f"a detector must give its own confidence in a {type(other).__name__}")
    client, brief = context.base_client(suspicion.trace.exchanges), suspicion.brief
    probability = intent.probability_of_fault(client, brief or context.brief(suspicion.units), difference)
    is_fault = probability >= intent.THRESHOLD
    suspicion.trace.feedback += [Scored(suspicion.claim, probability, is_fault)] if suspicion.claim else []
    return probability if is_fault else None


def _judge_opinion(suspicion: Suspicion, context: ReviewContext) -> float | None:
    comment, threshold, subject = suspicion.comment, context.trust.threshold, context.subject(suspicion.unit)
    if comment is None or threshold is None or comment.preference not in subject.guide.kinds:
        return None
    client = context.client(suspicion.trace.exchanges)
    scored = selector.score(client, subject, [comment])
    if not scored.usable:
        client.forget()
        raise Unusable(scored.faults[0])
    [(_, score)] = scored.usable
    confidence = subject.guide.weighed(comment.preference, score)
    suspicion.trace.feedback.append(Scored(comment.text, score, confidence >= threshold))
    return confidence if confidence >= threshold else None
