"""The state of the queue, for the metrics and the dashboard."""

from dataclasses import dataclass

from sqlmodel import Session, col, func, select

from bot.store.tables import UNFINISHED, Job, Worker


@dataclass(frozen=True)
class QueueState:
    jobs: dict[str, int]  # by state
    oldest_job: float | None  # when the oldest unfinished one was made
    workers: int


def queue_state(session: Session) -> QueueState:
    return QueueState(
        dict(session.exec(select(Job.state, func.count()).group_by(Job.state)).all()),
        session.exec(select(func.min(Job.created_at)).where(col(Job.state).in_(UNFINISHED))).one(),
        session.exec(select(func.count()).where(col(Worker.does_work))).one(),
    )
