"""`/fix`: verified on the current head, and pushed as one commit or not at all."""

from dataclasses import replace

from bot.duties.commanding import answer, is_answered, reply_key
from bot.duties.desk import Desk, Done, Push
from bot.duties.fix_replies import as_findings, commit_message, nothing_passed, offered_instead, pushed
from bot.duties.settling import settle
from bot.duties.wanted import NothingToDo, work_for
from bot.github.events import Ask
from bot.github.faults import BranchMoved, Refused
from bot.github.fetch import fetch_pull
from bot.github.history import History
from bot.github.markers import Marker, record_of
from bot.github.posting import submit
from bot.github.pushing import commit_fix, obstacle_to_pushing, push
from review.change.plan import plan_review
from review.change.revisions import Change
from review.errors import ModelError, OutOfTime
from review.ledger import Ledger
from review.models.protocol import Usage
from review.policy import Policy
from review.report.safe_text import markdown_prose
from review.requested.mending import Mending

_MOVED = "the branch moved after this command; please ask again"


def fix_pull(desk: Desk) -> Done:
    assert desk.task.ask is not None
    ask, history = desk.task.ask, History(desk.pull)
    if is_answered(ask, history):
        return Done("this command has been answered", "skipped")
    try:
        with fetch_pull(desk.pull.load(), desk.equipment.seeds) as (change, policy):
            if policy.pull_requests.mode == "shadow":
                return Done("shadow mode takes no commands", "skipped")
            for commit in desk.memory.notes.pushes:
                if change.repository.ask("merge-base", "--is-ancestor", commit, desk.pull.head) is not None:
                    return _announce(desk, commit, history)
            mending = _mend(desk, ask, change, policy, history)
            if mending.whole is None:
                return answer(desk, nothing_passed(mending))
            return _deliver(desk, ask, change, policy, mending, history)
    except (NothingToDo, BranchMoved) as error:
        reason = _MOVED if isinstance(error, BranchMoved) else str(error)
        return replace(answer(desk, f"Nothing was pushed: {markdown_prose(reason)}."), status="skipped")
    except (ModelError, OutOfTime) as error:
        return replace(answer(desk, f"Nothing was pushed: {markdown_prose(str(error))}."), status="failed")


def _mend(desk: Desk, ask: Ask, change: Change, policy: Policy, history: History) -> Mending:
    if desk.pull.request.state != "open":
        raise NothingToDo("the pull request is closed")
    if not _is_still_bound(desk, change, history):
        raise BranchMoved(_MOVED)
    if desk.overspent:
        raise NothingToDo(desk.overspent)
    plan, deadline, progress = plan_review(change, policy), desk.deadline, desk.progress
    work = work_for(ask, history, plan, policy)
    with desk.equipment.verifier(change, policy, deadline, progress) as verifier:
        mending = work(means := desk.equipment.means(desk, verifier, is_fresh=True))
    if desk.logbook:
        ledger = Ledger.open(plan, means.model.name)
        ledger.trace.units += mending.traces
        ledger.trace.adapters.update(means.adapters.items())
        desk.logbook.record(ledger.close(Usage(), deadline.elapsed), change, "fix")
    if deadline.is_cancelled:
        raise BranchMoved(_MOVED)
    return mending


def _is_still_bound(desk: Desk, change: Change, history: History) -> bool:
    """Cupper's own commits for other commands do not count as a move, so several can be asked at once."""
    commit: str | None = desk.pull.head
    while commit and commit != desk.task.head and any(marker.pushed == commit for marker in history.replies):
        commit = change.repository.commit(f"{commit}^")
    return commit == desk.task.head


def _deliver(
    desk: Desk, ask: Ask, change: Change, policy: Policy, mending: Mending, history: History
) -> Done:
    assert mending.whole is not None
    pull = desk.pull
    if not pull.may_write(desk.task.author):
        raise NothingToDo("you can no longer write to this repository")
    pull.require_head(pull.head)
    obstacle = obstacle_to_pushing(pull)
    if obstacle is None:
        commit = commit_fix(pull, change, mending.whole.fix, commit_message(mending.whole, desk.task.author))
        desk.memory.notes.pushes[commit] = Push(reply=pushed(mending, commit, pull.head), mends=mending.done)
        desk.memory.save_notes()
        try:
            push(pull, change, commit)
        except Refused:
            obstacle = "GitHub refused the push"
        else:
            return _announce(desk, commit, history)

    shown = [(each.path, each.line, each.offered) for each in history.findings]
    findings = [
        f
        for f in as_findings(mending)
        if (r := record_of(f)).offered is None or (r.path, r.line, r.offered) not in shown
    ]
    if findings and not any(post.marker.key == reply_key(ask) for post in history.reviews):
        lead = "**Cupper.** The fix that was asked for, as it could not be pushed."
        submit(pull, lead, findings, reply_key(ask), policy.review.max_findings, is_recorded=False)
    return answer(desk, offered_instead(mending, obstacle, pull.head))


def _announce(desk: Desk, commit: str, history: History) -> Done:
    record = desk.memory.notes.pushes[commit]
    settle(history, dict.fromkeys(record.mends, f"**Fixed** in {commit[:7]}, on request."))
    return replace(answer(desk, record.reply, Marker(pushed=commit)), commit=commit)
