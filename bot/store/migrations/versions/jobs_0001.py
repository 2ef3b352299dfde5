"""Deliveries, jobs, pull requests and workers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "cupper_delivery",
        _column("guid", sa.String, primary_key=True),
        _column("event", sa.String),
        _column("job", sa.String),
        _column("received_at", sa.Double, index=True),
    )
    op.create_table(
        "cupper_job",
        _column("key", sa.String, primary_key=True),
        _column("repository_id", sa.BigInteger),
        _column("number", sa.BigInteger),
        _column("kind", sa.String),
        _column("author", sa.String, index=True),
        sa.Column("head", sa.String),
        _column("task", sa.String),
        _column("state", sa.String, index=True),
        _column("attempt", sa.Integer),
        _column("crashes", sa.Integer),
        sa.Column("worker", sa.String),
        _column("notes", sa.String),
        _column("summary", sa.String),
        _column("seconds", sa.Double),
        _column("created_at", sa.Double),
        _column("updated_at", sa.Double, index=True),
    )
    op.create_index("ix_cupper_job_pull", "cupper_job", ["repository_id", "number", "state"])
    op.create_table(
        "cupper_pull",
        _column("repository_id", sa.BigInteger, primary_key=True),
        _column("number", sa.BigInteger, primary_key=True),
        _column("reviewed", sa.String),
        _column("is_paused", sa.Boolean),
        _column("switched_at", sa.String),
        _column("touched_at", sa.Double),
    )
    op.create_table(
        "cupper_worker", _column("id", sa.String, primary_key=True), _column("beat_at", sa.Double)
    )
    op.create_table("cupper_bookmark", _column("name", sa.String, primary_key=True), _column("at", sa.Double))


def _column(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)
