"""The App's memory of a pull request."""

import json

from sqlmodel import Session, col, update

from bot.github.history import History
from bot.handlers.job import Notes, Reviewed
from bot.jobs.queue import JobQueue, packed
from bot.store.tables import Job, PullRecord


class StoredMemory:
    excludes_other_jobs = True

    def __init__(self, queue: JobQueue, job: Job) -> None:
        self._queue, self._job = queue, job
        self.notes = Notes.model_validate(json.loads(job.notes))
        self._change = update(PullRecord).where(
            col(PullRecord.repository_id) == job.repository_id, col(PullRecord.number) == job.number
        )

    def save_notes(self) -> None:
        self._queue.update(self._job, notes=packed(self.notes))

    def recall(self) -> Reviewed:
        return Reviewed.model_validate(json.loads(self._queue.database.with_retry(self._record).reviewed))

    def remember(self, reviewed: Reviewed) -> None:
        self._queue.update(self._job)
        change = self._change.values(reviewed=packed(reviewed))
        self._queue.database.with_retry(lambda session: session.exec(change))

    def is_paused(self, history: History) -> bool:
        return self._queue.database.with_retry(self._record).is_paused

    def switch(self, is_paused: bool, at: str) -> None:
        """Deliveries come in any order, so the later comment wins, not the later job."""
        change = self._change.where(col(PullRecord.switched_at) <= at).values(
            is_paused=is_paused, switched_at=at
        )
        self._queue.database.with_retry(lambda session: session.exec(change))

    def _record(self, session: Session) -> PullRecord:
        return session.get_one(PullRecord, (self._job.repository_id, self._job.number))
