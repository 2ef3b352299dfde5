from contextlib import suppress

from bot.duties.commanding import acknowledge, answer, is_in_shadow
from bot.duties.desk import Desk, Done
from bot.duties.fixing import fix_pull
from bot.duties.publishing import close_check, open_check
from bot.duties.reviewing import review_pull
from bot.github.faults import GitHubError
from bot.github.history import History
from bot.github.markers import Marker
from review.report.safe_text import markdown_prose

_DUTIES = {"command": acknowledge, "review": review_pull, "fix": fix_pull}


def perform(desk: Desk) -> Done:
    """Raises Unavailable where it is worth trying again."""
    return _DUTIES[desk.task.kind](desk)


def admit_failure(desk: Desk, reason: str) -> Done:
    """A job that is given up must not look like one that had nothing to say."""
    command = desk.task.ask.command.name if desk.task.ask else "review"
    text = f"{markdown_prose(reason)}\n\nComment `/{command}` to try again."
    with suppress(GitHubError):
        if is_in_shadow(desk.pull):
            return Done(reason, "failed", text)
    if desk.task.kind == "review":
        with suppress(GitHubError):
            _fail_review(desk, text)
    with suppress(GitHubError):
        answer(desk, f"That did not finish: {text}")
    return Done(reason, "failed", text)


def _fail_review(desk: Desk, text: str) -> None:
    pull, title = desk.pull, "Review failed: this change has not been reviewed."
    if desk.memory.notes.check is None:
        open_check(desk, pull.load())
    if desk.memory.notes.check:
        close_check(desk, "failure", title, [text])
    elif not desk.task.ask:
        History(pull).reply(None, f"**Cupper.** {title}\n\n{text}", Marker(key=f"failed-{pull.head}"))
