"""What a `/fix` asks for, from where it was typed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from github.PullRequestComment import PullRequestComment
from markdown_it import MarkdownIt

from bot.duties.settling import locate
from bot.github.commands import MAX_ARGUMENT
from bot.github.events import Ask
from bot.github.history import History
from bot.github.markers import PostedFinding
from review.change.plan import Plan
from review.change.source import Source
from review.change.units import Unit, unit_around
from review.errors import CupperError
from review.means import Means
from review.policy import Policy
from review.requested.instruction import follow
from review.requested.mending import Mending
from review.requested.wishes import Wish, grant
from review.stack.prompts import visible
from review.stack.replies import Feedback, LineEdit

Work = Callable[[Means], Mending]


class NothingToDo(CupperError):
    """The message completes "Nothing was pushed: ..."."""


def work_for(ask: Ask, history: History, plan: Plan, policy: Policy) -> Work:
    instruction = ask.command.argument
    if ask.thread is None:
        if instruction:
            return lambda means: follow(plan, policy, means, instruction)
        return partial(_grant_all, plan, policy, history.open_findings)

    if finding := history.finding_in(ask.thread):
        wish, said = _wish_of(finding, plan, policy), finding.explanation
    else:
        comment = history.comments.get(ask.thread)
        if comment is None:
            raise NothingToDo("the comment that began this thread is gone")
        said = _feedback_in(comment, ask)
        placed = _wish_at(comment, said, plan, policy)
        if not (said or instruction):
            raise NothingToDo("say what to change, as in `/fix use the default timeout`")
        if placed is None:
            units = [unit for unit in plan.units if unit.path == comment.path]
            if not units:
                raise NothingToDo("the file of this comment has no changed code that Cupper reviews")
            return partial(_follow_in, plan, policy, units, said, instruction)
        wish = placed
    if instruction:
        return partial(_follow_in, plan, policy, [wish.unit], said, instruction)
    return lambda means: grant(plan, policy, means, [wish], broken_too=False)


def _grant_all(plan: Plan, policy: Policy, findings: list[PostedFinding], means: Means) -> Mending:
    wishes, out_of_reach = [], []
    for finding in findings:
        try:
            wishes.append(_wish_of(finding, plan, policy))
        except NothingToDo as reason:
            out_of_reach.append((f"{finding.path}:{finding.line}", str(reason)))
    mending = grant(plan, policy, means, wishes, broken_too=True)
    mending.undone += out_of_reach
    return mending


def _follow_in(
    plan: Plan, policy: Policy, units: list[Unit], said: str, instruction: str, means: Means
) -> Mending:
    return follow(plan, policy, means, "\n\n".join(filter(None, [said, instruction])), units)


def _wish_of(finding: PostedFinding, plan: Plan, policy: Policy) -> Wish:
    tests, key = frozenset(finding.tests), finding.fingerprint
    found = locate(finding, plan)
    if found is None:
        # The lines have changed, and their tests may still fail.
        same = (unit for unit in plan.units if (unit.path, unit.name) == (finding.path, finding.definition))
        if tests and (unit := next(same, None)):
            return Wish(unit, tests=tests, key=key)
        raise NothingToDo("the lines that the finding is about have changed")
    source, start, end = found
    feedback = Feedback(start, end, finding.severity, finding.preference, finding.explanation)
    offered = None if finding.offered is None else LineEdit(start, end, tuple(finding.offered))
    unit = _unit_at(source, start, end, plan, policy)
    wish = Wish(unit, feedback if feedback.text else None, offered, tests, key, finding.reproduction)
    path, text = finding.regression_test or ("", "")
    return replace(wish, regression_test=Source(path, text.encode(errors="replace"))) if path else wish


def _feedback_in(comment: PullRequestComment, ask: Ask) -> str:
    if comment.id == ask.comment:
        return ask.command.preamble
    # Whoever wrote it may have no right to command, and must not swap the words after a maintainer agreed.
    if (
        comment.updated_at != comment.created_at
        and f"{comment.updated_at:%Y-%m-%dT%H:%M:%SZ}" > ask.created_at
    ):
        raise NothingToDo("the comment was edited after this command; please ask again")
    return visible(comment.body)[:MAX_ARGUMENT]


def _wish_at(comment: PullRequestComment, said: str, plan: Plan, policy: Policy) -> Wish | None:
    """None for a comment on a whole file, on removed lines, or on lines that have since changed."""
    given = comment._rawData  # an absent attribute would cost a request
    content = plan.change.repository.read_file(plan.change.head.tree, comment.path)
    source, end = Source(comment.path, content or b""), given.get("line") or 0
    start = given.get("start_line") or end
    is_on_new_lines = (
        "LEFT" not in (given.get("side"), given.get("start_side")) and given.get("subject_type") != "file"
    )
    if not (is_on_new_lines and 1 <= start <= end <= len(source.lines)):
        return None
    blocks = [token.content for token in MarkdownIt().parse(said) if token.info.strip() == "suggestion"]
    offered = LineEdit(start, end, tuple(blocks[0].split("\n")[:-1])) if blocks else None
    feedback = Feedback(start, end, "medium", "instruction-following", said)
    return Wish(_unit_at(source, start, end, plan, policy), feedback, offered)


def _unit_at(source: Source, start: int, end: int, plan: Plan, policy: Policy) -> Unit:
    holders = (
        unit for unit in plan.units if unit.path == source.path and unit.start <= start and end <= unit.end
    )
    unit = min(holders, key=lambda unit: unit.end - unit.start, default=None)
    if unit is None and all(each.path != source.path for each in plan.units):
        raise NothingToDo("Cupper does not review this file, so it does not edit it")
    unit = unit or unit_around(source, start, end, policy.limits.unit_lines)
    if reason := unit.over_limit(policy.limits):
        raise NothingToDo(reason)
    return unit
