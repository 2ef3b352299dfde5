"""The papers' recipe done plainly: one call at a time, whole-function rewrites, and tests afterwards."""

from dataclasses import replace

from review.change.fix import Fix
from review.change.units import Unit
from review.context.review_context import ReviewContext
from review.llm.client import ModelClient
from review.llm.protocol import Request
from review.prompts.unit import critic, editor, selector
from review.prompts.unit.replies import block_pattern, parse_all
from review.prompts.unit.selector import MIN_CONFIDENCE_TO_GUIDE
from review.prompts.unit.subject import Subject


def review_plainly(context: ReviewContext) -> bool:
    """Whether a rewrite is proven. Prompts, parsers and the verifier are the served ones."""
    fixes = [fix for unit in context.plan.units for fix in _rewrites(unit, context)]
    return any(context.verifier.verify(fix).label == "proven" for fix in dict.fromkeys(fixes))


def _rewrites(unit: Unit, context: ReviewContext) -> list[Fix]:
    def client() -> ModelClient:
        return replace(context, cache={}).client([])

    subject, sampling = Subject(unit), context.policy.sampling
    comments = [
        each for _ in range(sampling.critics) for each in critic.criticise(client(), subject, 1).usable
    ]
    scores = [
        pair for each in filter(None, comments) for pair in selector.score(client(), subject, [each]).usable
    ]
    feedback, score = max(scores, key=lambda pair: pair[1], default=(None, 0.0))
    if feedback is None or score < MIN_CONFIDENCE_TO_GUIDE:
        return []
    system, task = editor.editor_prompt(subject, feedback)
    whole = f"Lines 1-{len(unit.lines)}"
    prompt = (system, replace(task, content=f"{task.content}\nRewrite the whole function: {whole}."))
    request = Request(
        prompt, editor.room_for(unit), 1, editor.TEMPERATURE, editor.TOP_P, whole + block_pattern(unit)
    )
    replies = [reply for _ in range(sampling.edits) for reply in client().generate("editor", [request])[0]]
    edits = parse_all(replies, lambda reply: editor.edit_in(reply, unit)).usable
    return [edit.as_fix(context.verifier.tree, unit.source) for edit in edits]
