"""How likely a suspicion is to be a fault that the change does not mean, and how much harm it does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from review.common.categories import SEVERITIES
from review.context.review_context import ReviewContext
from review.prompts.change import intent
from review.prompts.change.brief import Brief
from review.prompts.change.replies import Judgement
from review.prompts.unit import selector
from review.prompts.unit.differences import comment_on_difference
from review.prompts.unit.replies import Feedback, Unusable
from review.result.finding import Finding
from review.result.suspicion import Suspicion
from review.result.trace import ProbeRun, Scored
from review.select.linters import is_left_to_linter
from review.verify.evidence import FailingInput
from review.verify.reproduction import Reproduction
from review.verify.tool_run import ToolRun


def is_judged_with_others(suspicion: Suspicion, context: ReviewContext) -> bool:
    """A selector tuned on a team's votes learnt the prompt about one opinion, so it gets that one."""
    if suspicion.confidence is not None:
        return False
    if isinstance(suspicion.check, FailingInput):
        return context.has_strong_model
    takes_opinion = suspicion.brief is not None and "selector" not in context.tuning.adapters
    return suspicion.check is not None or takes_opinion


def select(suspicion: Suspicion, context: ReviewContext) -> Finding | None:
    """None where it is not believed. Raises Unusable where the selector's reply does not say."""
    judge = _judge_difference if suspicion.check else _judge_opinion
    confidence = judge(suspicion, context) if suspicion.confidence is None else suspicion.confidence
    return None if confidence is None else _as_finding(suspicion, confidence, context)


def select_together(
    suspicions: Sequence[Suspicion], reported: Sequence[Finding], context: ReviewContext
) -> Iterator[tuple[Suspicion, Finding]]:
    """In one request, so that the selector can weigh them against each other and see which share a cause.

    What a run showed is judged without the team's notes, so that none can silence it.
    """
    brief = suspicions[0].brief or context.brief([unit for each in suspicions for unit in each.units])
    if not brief.notes:
        yield from _select_in(brief, suspicions, reported, context)
        return
    shown = [each for each in suspicions if each.check]
    believed = list(_select_in(replace(brief, notes=""), shown, reported, context))
    yield from believed
    opinions = [each for each in suspicions if not each.check]
    yield from _select_in(brief, opinions, [*reported, *(finding for _, finding in believed)], context)


def _select_in(
    brief: Brief, suspicions: Sequence[Suspicion], reported: Sequence[Finding], context: ReviewContext
) -> Iterator[tuple[Suspicion, Finding]]:
    if not suspicions:
        return
    said = [context.exclusions.hide_in(each.in_brief) for each in reported if each.settles_its_cause]
    client = context.base_client(context.exchanges)
    judgements = intent.judge(client, brief, list(map(_as_claim, suspicions)), said)

    kept: dict[str, tuple[Suspicion, Finding]] = {}
    for number, (suspicion, judgement) in enumerate(zip(suspicions, judgements, strict=True), 1):
        if (confidence := _confidence(suspicion, judgement, context)) is None:
            continue
        severity = judgement.severity or suspicion.severity
        if first := kept.get(judgement.repeats):
            worst = min(severity, first[1].severity, key=SEVERITIES.index)
            kept[judgement.repeats] = first[0], replace(first[1], severity=worst)
        if first or judgement.repeats in (f"R{each}" for each in range(1, len(said) + 1)):
            suspicion.trace.drop("it has the same cause as another finding")
        elif finding := _as_finding(suspicion, confidence, context):
            kept[str(number)] = suspicion, replace(finding, severity=severity)
    yield from kept.values()


def _confidence(suspicion: Suspicion, judgement: Judgement, context: ReviewContext) -> float | None:
    confidence, threshold = judgement.probability, context.trust.threshold
    if suspicion.check:
        threshold = intent.THRESHOLD
    else:
        confidence = context.guides.for_path(suspicion.unit.path).weighed(suspicion.preference, confidence)
    is_believed = threshold is not None and confidence >= threshold
    claim = _as_claim(suspicion)
    run = ProbeRun(claim.script, claim.on_base, claim.on_head) if suspicion.check else None
    scored = Scored(suspicion.claim, judgement.probability, is_believed, threshold, confidence, probe=run)
    if isinstance(seen := suspicion.check, Reproduction):
        scored = replace(scored, outcome="differs" if seen.oracle == "base" else "fails")
    suspicion.trace.feedback.append(scored)
    return confidence if is_believed else None


def _as_claim(suspicion: Suspicion) -> intent.Claim:
    match suspicion.check:
        case Reproduction() as seen:
            text = suspicion.claim or intent.A_MISTAKE
            return intent.Claim(text, seen.script, seen.on_base, seen.on_head, seen.quote)
        case FailingInput() as call:
            return intent.Claim(intent.A_MISTAKE, call.call, call.on_base, call.on_head)
        case ToolRun() as run:
            return intent.Claim(f"{run.summary}.", run.script, "It passes.", run.output)
        case None:
            return intent.Claim(f"{suspicion.unit.path}:{suspicion.start_line}: {suspicion.claim}")
        case other:
            raise TypeError(f"a detector must give its own confidence in a {type(other).__name__}")


def _as_finding(suspicion: Suspicion, confidence: float, context: ReviewContext) -> Finding | None:
    finding = suspicion.as_finding(confidence, context.verifier.sandbox_name)
    can_be_linted = suspicion.check is None and suspicion.unit in context.tests.testable
    if can_be_linted and is_left_to_linter(finding, context.verifier):
        suspicion.trace.drop("the project's linter reports it already")
        return None
    _trace_comment(suspicion, context)
    return finding


def _trace_comment(suspicion: Suspicion, context: ReviewContext) -> None:
    """A vote on the model's words trains the prompts about one unit, whichever prompt they came from."""
    if suspicion.claim and any(each.chosen and each.feedback for each in suspicion.trace.feedback):
        lines = suspicion.start_line, suspicion.end_line
        claim = Feedback(*lines, suspicion.severity, suspicion.preference, suspicion.claim)
        suspicion.trace.add_comment(context.subject(suspicion.unit), suspicion.comment or claim)


def _judge_opinion(suspicion: Suspicion, context: ReviewContext) -> float | None:
    comment, threshold, subject = suspicion.comment, context.trust.threshold, context.subject(suspicion.unit)
    if comment is None or threshold is None or comment.preference not in subject.guide.kinds:
        return None
    score = _score(suspicion, comment, context)
    confidence = subject.guide.weighed(comment.preference, score)
    suspicion.trace.feedback.append(
        Scored(comment.text, score, confidence >= threshold, threshold, confidence)
    )
    return confidence if confidence >= threshold else None


def _judge_difference(suspicion: Suspicion, context: ReviewContext) -> float | None:
    """By a small model's tuned selector. A vote on the finding trains it, and not the critic."""
    seen, trace = suspicion.check, suspicion.trace
    assert isinstance(seen, FailingInput)
    comment = comment_on_difference(suspicion.unit, seen.call, seen.on_base or "", seen.on_head)
    score, run = _score(suspicion, comment, context), ProbeRun(seen.call, seen.on_base, seen.on_head)
    trace.add_inputs("selector", context.subject(suspicion.unit), comment)
    is_believed = score >= intent.THRESHOLD
    trace.feedback.append(Scored(comment.text, score, is_believed, intent.THRESHOLD, score, probe=run))
    return score if is_believed else None


def _score(suspicion: Suspicion, comment: Feedback, context: ReviewContext) -> float:
    client = context.client(suspicion.trace.exchanges)
    scored = selector.score(client, context.subject(suspicion.unit), [comment])
    if not scored.usable:
        client.forget()
        raise Unusable(scored.faults[0])
    [(_, score)] = scored.usable
    return score
