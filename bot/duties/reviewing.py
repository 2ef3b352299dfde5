"""Bringing a pull request's review up to date with its head, whichever event asked."""

from dataclasses import replace

from bot.duties.commanding import answer, is_answered
from bot.duties.desk import Desk, Done, FinishedReview, Reviewed
from bot.duties.publishing import close_check, open_check, publish
from bot.github.events import AGAIN
from bot.github.faults import BranchMoved, Unavailable
from bot.github.fetch import fetch_pull
from bot.github.history import History
from review.change.plan import Plan, plan_review
from review.change.revisions import find_head
from review.engine import review, review_without_units
from review.errors import InputError, ModelError, OutOfTime
from review.finding import Review
from review.ledger import failure
from review.policy import Policy, PullRequestPolicy
from review.report.as_json import review_as_data
from review.report.from_json import review_from_data
from review.report.markdown import review_as_markdown
from review.report.safe_text import markdown_prose
from review.report.wording import headline
from review.verify.verifier import Verifier


def review_pull(desk: Desk, may_post: bool = True) -> Done:
    """Without `may_post`, the outcome is only left in the notes."""
    task, history = desk.task, History(desk.pull)
    reviewed = desk.memory.recall()
    try:
        if reason := _reason_to_skip(desk, reviewed, history):
            close_check(desk, "cancelled", "Not finished", [markdown_prose(reason)])
            return replace(
                answer(desk, f"Nothing was reviewed: {reason}.", history=history),
                summary=reason,
                status="skipped",
            )
        with fetch_pull(desk.pull, desk.equipment.seeds) as (change, policy):
            if reason := _exclusion(desk, policy.pull_requests, reviewed):
                close_check(desk, "cancelled", "Not finished", [markdown_prose(reason)])
                return Done(reason, "skipped")
            return _review_change(desk, plan_review(change, policy), policy, reviewed, history, may_post)
    except BranchMoved as moved:
        close_check(desk, "cancelled", "Superseded", [markdown_prose(str(moved))])
        if task.ask:  # no later event is sure to do what was asked
            raise Unavailable(str(moved)) from moved
        return Done(str(moved), "skipped")


def _reason_to_skip(desk: Desk, reviewed: Reviewed, history: History) -> str | None:
    task, pull = desk.task, desk.pull
    if task.action == "closed":
        return "the pull request was closed"
    if not task.ask and task.action != "edited" and task.head and task.head == reviewed.head:
        return "this commit has been reviewed"
    request = pull.load().request
    if task.before == pull.head != task.head and task.updated_at > f"{request.updated_at:%Y-%m-%dT%H:%M:%SZ}":
        raise Unavailable("GitHub's API does not show this push yet")
    if request.state != "open":
        return "the pull request is closed"
    if task.ask:
        return "this command has been answered" if is_answered(task.ask, history) else None
    if task.action != AGAIN and (reviewed.head, reviewed.base_branch) == (pull.head, request.base.ref):
        return "this commit has been reviewed"
    return "reviews are paused" if desk.memory.is_paused(history) else None


def _exclusion(desk: Desk, policy: PullRequestPolicy, reviewed: Reviewed) -> str | None:
    task, request = desk.task, desk.pull.request
    if task.ask:
        return "shadow mode takes no commands" if policy.mode == "shadow" else None
    skipped = {label.casefold() for label in policy.skip_labels}
    author = request.user.login if request.user else "ghost"
    reasons = {
        "reviews are on request": policy.mode == "on-request" and task.action != AGAIN,
        "only the first push is reviewed": policy.mode == "first-push"
        and task.action != AGAIN
        and reviewed.head
        and not reviewed.in_shadow,
        "it is a draft": request.draft and not policy.drafts,
        "a bot opened it": author.endswith("[bot]") and not policy.bots,
        "its author is excluded": author.casefold() in map(str.casefold, policy.skip_authors),
        "a label excludes it": any(label.name.casefold() in skipped for label in request.labels),
        "that label did not hold it back": task.label is not None and task.label.casefold() not in skipped,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _review_change(
    desk: Desk, plan: Plan, policy: Policy, reviewed: Reviewed, history: History, may_post: bool
) -> Done:
    pull, notes = desk.pull, desk.memory.notes
    in_shadow = policy.pull_requests.mode == "shadow"
    is_live = may_post and not in_shadow
    if is_live:
        open_check(desk, pull)
    if notes.outcome and notes.outcome.head == pull.head:
        result = review_from_data(notes.outcome.review, plan.change)
    elif desk.only_posts:
        raise BranchMoved("the pull request was pushed to after the review")
    else:
        seen = _seen(desk, plan, policy, reviewed, history) if in_shadow == reviewed.in_shadow else set()
        with desk.equipment.verifier(plan.change, policy, desk.deadline, desk.progress) as verifier:
            result = _run_engine(desk, plan, policy, verifier, seen)
            passing = [] if in_shadow or desk.overspent else _now_passing(history, verifier)
        if desk.deadline.is_cancelled:
            raise BranchMoved("the pull request was pushed to or closed during the review")
        result = desk.logbook.record(result, plan.change) if desk.logbook else result
        seen = set(result.seen) | (seen if result.status != "complete" else set())
        notes.outcome = FinishedReview(
            head=pull.head, review=review_as_data(result), seen=sorted(seen), passing=passing
        )
        desk.memory.save_notes()

    labels = tuple(finding.verdict.label for finding in result.findings)
    done = Done(headline(result), result.status, review_as_markdown(result), labels)
    if is_live:
        publish(desk, result, notes.outcome, plan, policy, history)
    if result.status != "failed":
        base = pull.request.base.ref
        desk.memory.remember(
            Reviewed(head=pull.head, base_branch=base, seen=notes.outcome.seen, in_shadow=in_shadow)
        )
    return replace(done, summary=f"In shadow, so not posted. {done.summary}") if in_shadow else done


def _seen(desk: Desk, plan: Plan, policy: Policy, reviewed: Reviewed, history: History) -> set[str]:
    if desk.task.ask:
        return set()
    head, change, seen = desk.pull.head, plan.change, set(reviewed.seen)
    follows_review = reviewed.head and change.repository.commit(f"{head}^") == reviewed.head
    if not (follows_review and any(marker.pushed == head for marker in history.replies)):
        return seen
    # Cupper's own fix: the tests run, and the critic only where the last review did not get to.
    before = plan_review(replace(change, head=find_head(change.repository, reviewed.head)), policy)
    due = {(unit.path, unit.name) for unit in before.units if unit.digest() not in seen}
    return seen | {unit.digest() for unit in plan.units if (unit.path, unit.name) not in due}


def _run_engine(desk: Desk, plan: Plan, policy: Policy, verifier: Verifier, seen: set[str]) -> Review:
    if desk.overspent:
        return failure(plan, None, desk.overspent)
    if not plan.units:
        return review_without_units(plan, policy, verifier, desk.deadline)
    try:
        means = desk.equipment.means(desk, verifier, is_fresh=desk.task.ask is not None)
        taste = desk.logbook.taste if desk.logbook else means.taste
        return review(plan, policy, replace(means, seen=seen, taste=taste))
    except (ModelError, OutOfTime, InputError) as error:
        return failure(plan, None, str(error), isinstance(error, OutOfTime))


def _now_passing(history: History, verifier: Verifier) -> list[str]:
    awaited = [finding for finding in history.findings if finding.tests and not finding.settled]
    try:
        return sorted(
            {test for each in awaited for test in verifier.passing_on_head(each.path) & {*each.tests}}
        )
    except OutOfTime:
        return []
