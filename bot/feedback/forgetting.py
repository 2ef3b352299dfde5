"""The only deletions from the log: a repository, a person, and what is past its retention."""

import shutil
from collections.abc import Callable
from itertools import islice
from typing import Any

from sqlmodel import Session, col, delete, select

from bot.feedback.log import Log, events_of, settle_outcomes
from bot.feedback.places import digest
from bot.settings import RUNS_FOLDER, Settings
from bot.store.database import Database
from bot.store.log import (
    Event,
    Forgotten,
    ImportedRow,
    LoggedFinding,
    LoggedRepository,
    LoggedReview,
    LoggedUnit,
    Watch,
)
from bot.store.models import Snapshot, TunedModel

_BATCH = 500


def open_log(settings: Settings) -> Log:
    """For a command, which has no chore to apply the retention later."""
    log = Log(Database(settings), settings)
    log.database.migrate()
    apply_retention(log)
    return log


def forget_repository(log: Log, name: str) -> int:
    """The number of rows removed."""
    name = name.lower()
    with log.session() as session:
        removed = _delete_reviews(session, col(LoggedReview.repository) == name)
        for table in (ImportedRow, Watch):
            removed += session.exec(delete(table).where(col(table.repository) == name)).rowcount
        _mark_models(session, lambda snapshot: name in snapshot.repositories)
        removed += session.exec(delete(LoggedRepository).where(col(LoggedRepository.name) == name)).rowcount
    _scrub(log)
    return removed


def forget_person(log: Log, login: str) -> int:
    """Their comments, votes and versions go, outcomes are worked out without them, and they stay out."""
    login = login.lower()
    with log.session() as session:
        log.database.insert(session, Forgotten(digest=digest(login)))
        _mark_models(session, lambda snapshot: digest(login) in snapshot.people)
        touched = iter(session.exec(select(Event.finding).where(Event.actor == login).distinct()).all())
        removed = session.exec(delete(Event).where(col(Event.actor) == login)).rowcount
        own = iter(session.exec(select(LoggedFinding.review).where(LoggedFinding.author == login)).all())
        while batch := list(islice(own, _BATCH)):
            removed += _delete_reviews(session, col(LoggedReview.id).in_(batch))
        is_among = col(ImportedRow.people).contains(f",{login},", autoescape=True)
        removed += session.exec(delete(ImportedRow).where(is_among)).rowcount
        while batch := list(islice(touched, _BATCH)):
            settle_outcomes(session, events_of(session, batch))
    _scrub(log)
    return removed


def apply_retention(log: Log) -> None:
    if oldest := log.oldest_kept:
        with log.session() as session:
            _delete_reviews(session, col(LoggedReview.at) < oldest)
            session.exec(delete(ImportedRow).where(col(ImportedRow.at) < oldest))


def _mark_models(session: Session, has_seen: Callable[[Snapshot], bool]) -> None:
    for model in session.exec(select(TunedModel)):
        model.is_marked |= has_seen(model.snapshot)


def _scrub(log: Log) -> None:
    log.database.scrub()
    with log.session() as session:
        unfinished = select(TunedModel.id).where(col(TunedModel.is_marked), TunedModel.state == "training")
        for model_id in session.exec(unfinished):
            shutil.rmtree(log.settings.home / RUNS_FOLDER / model_id, ignore_errors=True)


def _delete_reviews(session: Session, condition: Any) -> int:
    reviews = select(LoggedReview.id).where(condition)
    findings = select(LoggedFinding.id).where(col(LoggedFinding.review).in_(reviews))
    statements = (
        delete(Event).where(col(Event.finding).in_(findings)),
        delete(LoggedFinding).where(col(LoggedFinding.review).in_(reviews)),
        delete(LoggedUnit).where(col(LoggedUnit.review).in_(reviews)),
        delete(LoggedReview).where(condition),
    )
    return sum(
        session.exec(each.execution_options(synchronize_session=False)).rowcount for each in statements
    )
