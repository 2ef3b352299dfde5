from sqlmodel import func, select

from bot.github.reach import reach_of
from bot.jobs.backlog import queue_state
from bot.jobs.model_check import ask_a_worker
from bot.store.log import LoggedReview
from bot.store.tables import Delivery
from bot.web.dashboard.visit import Context, Visit, page


@page
def status(visit: Visit) -> Context:
    session = visit.session
    context: Context = {"last_review": session.scalar(select(func.max(LoggedReview.at)))}
    if not visit.has_app:
        return context
    queue = queue_state(session)
    context |= vars(queue) | {"last_delivery": session.scalar(select(func.max(Delivery.received_at)))}
    session.commit()  # deliveries need the connection, and these two can take seconds
    return context | {
        "reach": reach_of(visit.settings) if visit.viewer.is_operator else None,
        "model": ask_a_worker() if queue.workers else None,
    }
