from contextlib import suppress

from bot.github.faults import GitHubError
from bot.github.history import History
from bot.github.markers import Marker
from bot.handlers.commanding import acknowledge, answer, is_in_shadow
from bot.handlers.fixing import fix_pull
from bot.handlers.job import JobContext, JobResult
from bot.handlers.publishing import close_check, open_check
from bot.handlers.reviewing import review_pull
from review.report.safe_text import markdown_prose

_HANDLERS = {"command": acknowledge, "review": review_pull, "fix": fix_pull}


def perform(job: JobContext) -> JobResult:
    """Raises Unavailable where it is worth trying again."""
    return _HANDLERS[job.task.kind](job)


def admit_failure(job: JobContext, reason: str) -> JobResult:
    """A job that is given up must not look like one that had nothing to say."""
    command = job.task.ask.command.name if job.task.ask else "review"
    text = f"{markdown_prose(reason)}\n\nComment `/{command}` to try again."
    with suppress(GitHubError):
        if is_in_shadow(job.pull):
            return JobResult(reason, "failed", text)
    if job.task.kind == "review":
        with suppress(GitHubError):
            _fail_review(job, text)
    with suppress(GitHubError):
        answer(job, f"That did not finish: {text}")
    return JobResult(reason, "failed", text)


def _fail_review(job: JobContext, text: str) -> None:
    pull, title = job.pull, "Review failed: this change has not been reviewed."
    if job.memory.notes.check is None:
        open_check(job, pull.load())
    if job.memory.notes.check:
        close_check(job, "failure", title, [text])
    elif not job.task.ask:
        History(pull).reply(None, f"**Cupper.** {title}\n\n{text}", Marker(key=f"failed-{pull.head}"))
