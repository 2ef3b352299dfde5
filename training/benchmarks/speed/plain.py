"""The papers' recipe done plainly: one call at a time, whole-function rewrites, and tests afterwards."""

from dataclasses import replace

from review.change.fix import Fix
from review.change.plan import Plan
from review.change.units import Unit
from review.means import Means
from review.models.protocol import Request
from review.policy import Policy
from review.stack import critic, editor, selector
from review.stack.caller import Caller
from review.stack.prompts import Subject
from review.stack.replies import block_pattern, parse_all
from review.trace import UnitTrace
from review.unit_review import MIN_CONFIDENCE_TO_GUIDE


def review_plainly(plan: Plan, policy: Policy, means: Means) -> bool:
    """Whether a rewrite is proven. Prompts, parsers and the verifier are the served ones."""
    fixes = [fix for unit in plan.units for fix in _rewrites(unit, policy, means)]
    return any(means.verifier.verify(fix).label == "proven" for fix in dict.fromkeys(fixes))


def _rewrites(unit: Unit, policy: Policy, means: Means) -> list[Fix]:
    def caller() -> Caller:
        return replace(means, cache={}).caller(UnitTrace(unit.path, unit.start, unit.end))

    subject, sampling = Subject(unit), policy.sampling
    comments = [
        each for _ in range(sampling.critics) for each in critic.criticise(caller(), subject, 1).usable
    ]
    scores = [
        pair for each in filter(None, comments) for pair in selector.score(caller(), subject, [each]).usable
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
    replies = [reply for _ in range(sampling.edits) for reply in caller().generate("editor", [request])[0]]
    edits = parse_all(replies, lambda reply: editor.edit_in(reply, unit)).usable
    return [edit.as_fix(means.verifier.tree, unit.source) for edit in edits]
