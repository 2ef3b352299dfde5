"""One attempt at one job."""

import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

import structlog

from bot.duties.desk import Desk, Done, Equipment
from bot.duties.perform import admit_failure, perform
from bot.feedback.log import Log
from bot.feedback.logbook import StoredLogbook
from bot.feedback.naming import locate
from bot.feedback.places import place_of
from bot.feedback.watching import nudge
from bot.github.app import App, InstallationAccess
from bot.github.faults import BranchMoved, Refused, Unavailable
from bot.github.pull import Pull, pull_of
from bot.jobs.board import Board, TakenOver, task_of
from bot.jobs.memory import StoredMemory
from bot.jobs.metrics import JOB_SECONDS
from bot.store.database import OUTAGES
from bot.store.tables import Job
from review.deadline import Deadline
from review.errors import CupperError

MAX_ATTEMPTS = 16  # about two hours of GitHub being down
MAX_CRASHES = 6  # a job that keeps killing its worker
MAX_DELAY = 900
DAY = 24 * 3600
_WATCH_SECONDS = 0.5
_log = structlog.get_logger()


@dataclass(frozen=True)
class Attempts:
    board: Board
    app: App
    equipment: Equipment
    worker: str
    log: Log | None

    def run(self, key: str, attempt: int) -> None:
        # A worker that was taken for dead can be handed its own job again, while the old thread still runs.
        job = self.board.claim(key, attempt, f"{self.worker}/{uuid.uuid4().hex[:8]}")
        if job is None:
            return
        task = task_of(job)
        context = {"job": key, "repository": task.repository, "pull": task.number, "kind": job.kind}
        with structlog.contextvars.bound_contextvars(**context):
            try:
                self._run(job)
            except TakenOver:
                _log.warning("another worker took the job over")

    def _run(self, job: Job) -> None:
        started, desk = time.monotonic(), None
        try:
            desk = self._desk(job)
            if job.crashes >= MAX_CRASHES:
                raise CupperError(f"its worker died {job.crashes} times")
            with self._watched(job, desk):
                done = perform(desk)
        except Exception as error:
            if (delay := self._delay_after(error, job)) is not None:
                _log.warning("job postponed", reason=str(error), delay=round(delay, 1), attempt=job.attempt)
                self.board.postpone(job, str(error), time.monotonic() - started, delay)
                return
            done = _give_up(desk, error)
        seconds = time.monotonic() - started
        outcome = desk and desk.memory.notes.outcome
        # For shadow mode, this line and the job's row are all that there is.
        findings = outcome.review.get("findings") if outcome else None
        _log.info(
            "job ended",
            status=done.status,
            summary=done.summary,
            seconds=round(seconds, 2),
            findings=findings,
        )
        JOB_SECONDS.labels(job.kind, done.status).observe(seconds)
        if self.log and desk and done.status != "failed":
            with suppress(CupperError):  # the next event nudges again
                nudge(self.log, desk.task, bool(done.labels or desk.task.ask or desk.task.action == "closed"))
        self.board.finish(job, done, seconds)

    def _desk(self, job: Job) -> Desk:
        budgets = self.app.settings.budgets
        author, repository = self.board.spent_since(time.time() - DAY, job)
        left, whose = min(
            (budgets.author - author, "author"), (budgets.repository - repository, "repository")
        )
        pull, log = self._pull(job), self.log
        return Desk(
            task_of(job),
            pull,
            StoredMemory(self.board, job),
            self.equipment,
            Deadline(min(budgets.job, max(round(left), 1))),
            lambda message: _log.debug(message.strip()),
            f"this {whose}'s budget for 24 hours is spent" if left <= 0 else None,
            logbook=StoredLogbook(lambda: log, lambda: locate(log, place_of(pull)), _log.warning)
            if log
            else None,
        )

    def _pull(self, job: Job) -> Pull:
        task = task_of(job)
        access = InstallationAccess(self.app, task.installation or 0, task.repository_id)
        return pull_of(access, task.repository, task.number, partial(self.board.update, job))

    def _delay_after(self, error: Exception, job: Job) -> float | None:
        wait = 0.0
        if isinstance(error, Unavailable):
            wait = error.wait or 0
        elif isinstance(error, Refused) and error.status == 401 and job.attempt < 3:
            self.app.forget_token(task_of(job).installation or 0, job.repository_id)
        else:
            return None
        backoff = min(2.0**job.attempt, MAX_DELAY) * random.uniform(1, 1.25)
        return max(wait, backoff) if job.attempt < MAX_ATTEMPTS else None

    @contextmanager
    def _watched(self, job: Job, desk: Desk) -> Iterator[None]:
        ended = threading.Event()
        if job.kind != "command":
            threading.Thread(target=self._watch, args=(job, desk, ended), daemon=True).start()
        try:
            yield
        finally:
            ended.set()

    def _watch(self, job: Job, desk: Desk, ended: threading.Event) -> None:
        """Cancels stale work. A late delivery looks like a new one, so GitHub is asked for the head."""
        known = 0
        while not ended.wait(_WATCH_SECONDS):
            try:
                with suppress(*OUTAGES, Unavailable, Refused):
                    self.board.update(job)
                    if desk.pull.request.completed and (rivals := self.board.rivals_of(job)) != known:
                        known = rivals
                        self._pull(job).require_head(desk.pull.head)  # a client of this thread's own
            except (BranchMoved, TakenOver):
                desk.deadline.cancel()
                return


def _give_up(desk: Desk | None, error: Exception) -> Done:
    is_expected = isinstance(error, CupperError)
    _log.error("job failed", reason=str(error), exc_info=not is_expected)
    reason = str(error) if is_expected else "an internal error, which Cupper's log describes"
    try:
        return admit_failure(desk, reason) if desk else Done(reason, "failed")
    except Exception:  # the job must end all the same, or its pull request's line would never move
        _log.exception("the failure could not be reported")
        return Done(reason, "failed")
