"""The registry's tables. A tuned model is a base model's name and an adapter for each of some roles."""

import time
from dataclasses import dataclass, field

import sqlalchemy as sa
from sqlmodel import Field, SQLModel

from bot.store.packing import packed
from review.context.calibration import Calibration
from review.llm.protocol import Role
from review.prompts.unit.versions import outdated_roles, version_in
from training.card import Point
from training.retraining.checks import GateCheck

_IS_LIVE = sa.text("state = 'live'")


@dataclass(frozen=True)
class Snapshot:
    """The data behind a model, and behind those that it went on from. It holds no text and no login."""

    lessons: list[str] = field(default_factory=list)  # digests of the labelled replies that were trained on
    changes: list[str] = field(default_factory=list)  # digests of the pull requests that they came from
    considered: list[str] = field(default_factory=list)  # digests of all those that the log had then
    people: list[str] = field(default_factory=list)  # digests
    repositories: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RunReport:
    sets: dict[str, int] = field(default_factory=dict)  # examples, by stage
    left_out: dict[str, int] = field(default_factory=dict)
    curves: dict[str, list[Point]] = field(default_factory=dict)
    checks: list[GateCheck] = field(default_factory=list)
    improved: list[Role] = field(default_factory=list)
    calibration: Calibration | None = None
    tokens: int = 0
    seconds: float = 0.0


class TunedModel(SQLModel, table=True):
    __tablename__ = "cupper_model"
    __table_args__ = (
        sa.Index(
            "ix_cupper_model_live", "scope", unique=True, sqlite_where=_IS_LIVE, postgresql_where=_IS_LIVE
        ),
    )

    id: str = Field(primary_key=True)
    scope: str = Field(index=True)  # OWNER/NAME, or an OWNER whose repositories pool their data
    state: str  # training; then failed, declined or passed; then live; then retired or rolled-back
    reason: str = ""
    base: str
    prompt_version: str
    previous: str = ""  # the model that was live before it
    is_private: bool = True
    is_marked: bool = False  # it has seen data that was forgotten since
    created_at: float = Field(default_factory=time.time, sa_type=sa.Double)
    promoted_at: float = Field(default=0.0, sa_type=sa.Double)
    adapters: dict[Role, str] = Field(default_factory=dict, sa_column=packed(dict[Role, str]))
    snapshot: Snapshot = Field(default_factory=Snapshot, sa_column=packed(Snapshot))
    report: RunReport = Field(default_factory=RunReport, sa_column=packed(RunReport))

    @property
    def prompt_versions(self) -> dict[Role, str]:
        """Of its adapters."""
        return {role: version_in(self.prompt_version, role) for role in self.adapters}

    @property
    def outdated(self) -> list[Role]:
        """The roles whose prompt has changed. Their adapters stay stored, and are not served."""
        return outdated_roles(self.prompt_version, self.adapters)


class WeightsPart(SQLModel, table=True):
    """In the database, as that is all that workers on different machines share."""

    __tablename__ = "cupper_weights"

    adapter: str = Field(primary_key=True)
    file: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    content: bytes
