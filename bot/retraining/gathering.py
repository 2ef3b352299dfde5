"""A scope's lessons, from its part of the log."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from sqlmodel import col, select

from bot.feedback.exporting import Export
from bot.feedback.log import Log
from bot.feedback.places import LOCAL, digest
from bot.store.log import ImportedRow, LoggedRepository, LoggedReview
from review.errors import InputError
from review.models.protocol import Role
from review.stack.prompts import prompt_version
from training.data.shapes import example_in
from training.data.tables import Line
from training.retraining.lessons import Lesson

MOST_REVIEWS = 5000  # the latest
_SOMEONE = "(someone)"  # where the log cannot tell who; all such votes count as one person's


@dataclass
class Gathered:
    lessons: list[Lesson] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter[str])
    repositories: set[str] = field(default_factory=set)
    is_private: bool = False
    own_bar: float | None = None  # as of the latest review


def scopes_in(log: Log) -> list[str]:
    owners = ((source.name, source.name.partition("/")[0]) for source in log.sources())
    return sorted({owner if owner in log.settings.pooled_owners else name for name, owner in owners})


def gather(log: Log, scope: str) -> Gathered:
    sources = [each for each in log.sources() if scope in (each.name, each.name.partition("/")[0])]
    export, found, latest = Export(log, sources), Gathered(), 0.0
    private = {each.name for each in sources if each.is_private}
    for each in export.answers(_oldest_wanted(log, sources)):
        review, answer = each.review, each.answer
        if review.setup.prompt_version != prompt_version():
            found.left_out["of other prompts"] += 1
            continue
        if review.at > latest and review.kind != "fix":
            latest, found.own_bar = review.at, review.setup.min_confidence
        # A local branch can live for ever, so there each piece of code counts as a change.
        is_local = review.place.startswith(LOCAL)
        found.lessons.append(
            Lesson(
                answer.role,
                answer.prompt,
                answer.text,
                answer.is_good,
                digest(each.subject) if is_local else digest(review.repository, review.place),
                review.at,
                _deciders(answer.basis, answer.deciders),
                tuple(map(digest, answer.people)),
            )
        )
        found.repositories.add(review.repository)
        found.is_private |= is_local or review.repository in private
    for row in export.imported_rows("sft", "dpo", "kto", "selector"):
        try:
            found.lessons += _lessons_in(row)
        except (InputError, TypeError):
            found.left_out["imported, and not of a known role or shape"] += 1
        else:
            found.repositories.add(row.repository)
            found.is_private |= row.is_private or row.repository in private
    return found


def _oldest_wanted(log: Log, sources: Sequence[LoggedRepository]) -> float:
    times = select(LoggedReview.at).where(col(LoggedReview.repository).in_([each.name for each in sources]))
    with log.session() as session:
        return (
            session.exec(times.order_by(col(LoggedReview.at).desc()).offset(MOST_REVIEWS).limit(1)).first()
            or 0
        )


def _lessons_in(imported: ImportedRow) -> Iterator[Lesson]:
    row = imported.row
    role: Any = "selector" if imported.format == "selector" else row.get("role")
    if role not in get_args(Role):
        raise InputError("no role")
    example = example_in(Line(imported.id, {key: row[key] for key in row if key != "responses"}))
    people = [each for each in imported.people.split(",") if each]
    deciders = _deciders(str(row.get("basis", "people")), list(row.get("deciders") or people[:1]))
    at = row["at"] if isinstance(row.get("at"), int | float) else imported.at
    change = digest(imported.repository, row.get("change") or imported.unit or imported.id)
    for text, is_good in ((example.good, True), (example.bad, False)):
        if text is not None:
            is_good = text == "Yes" if role == "selector" else is_good
            yield Lesson(
                role, example.prompt, text, is_good, change, at, deciders, tuple(map(digest, people))
            )


def _deciders(basis: str, logins: Sequence[str]) -> tuple[str, ...]:
    return tuple(digest(each or _SOMEONE) for each in logins or [""]) if basis == "people" else ()
