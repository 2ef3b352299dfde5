"""The feedback log."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "cupper_source",
        _column("name", primary_key=True),
        sa.Column("github_id", sa.BigInteger, index=True),
        _column("is_private", sa.Boolean),
        _column("imported_as"),
        _column("imported_until", sa.Double),
    )
    op.create_table(
        "cupper_review",
        _column("id", primary_key=True),
        _column("repository", index=True),
        *map(_column, ["place", "head", "kind", "status", "model"]),
        _column("seconds", sa.Double),
        _column("at", sa.Double, index=True),
        _column("setup"),
    )
    op.create_table(
        "cupper_unit",
        _column("id", primary_key=True),
        _column("review", index=True),
        *map(_column, ["subject", "trace"]),
        sa.Index("ix_cupper_unit_subject", "subject", "id"),
    )
    op.create_table(
        "cupper_finding",
        _column("id", primary_key=True),
        *(_column(name, index=True) for name in ["review", "unit"]),
        *map(
            _column,
            ["repository", "place", "fingerprint", "state", "author"],
        ),
        *map(_column, ["preference", "evidence", "model", "outcome"]),
        _column("at", sa.Double),
        *map(_column, ["text", "particulars"]),
        sa.Index("ix_cupper_finding_place", "repository", "place"),
        sa.Index("ix_cupper_finding_outcome", "outcome", "at"),
        sa.Index("ix_cupper_finding_state", "state", "at"),
        sa.Index("ix_cupper_finding_at", "at", "repository"),
        sa.Index(
            "ix_cupper_finding_charts",
            "state",
            "preference",
            "evidence",
            "model",
            "outcome",
            "at",
            "repository",
        ),
    )
    op.create_table(
        "cupper_event",
        _column("id", primary_key=True),
        *(_column(name, index=True) for name in ["finding", "actor"]),
        _column("turn", sa.Integer),
        *map(_column, ["kind", "permission"]),
        _column("at", sa.Double),
        _column("circumstances"),
    )
    op.create_table(
        "cupper_row",
        _column("id", primary_key=True),
        _column("repository", index=True),
        *map(_column, ["format", "unit", "people"]),
        _column("at", sa.Double),
        _column("is_private", sa.Boolean),
        _column("row"),
    )
    op.create_table(
        "cupper_watch",
        _column("repository", primary_key=True),
        _column("number", sa.BigInteger, primary_key=True),
        sa.Column("installation", sa.BigInteger),
        _column("updated_at", sa.Double),
        sa.Column("due_at", sa.Double, index=True),
    )
    op.create_table("cupper_forgotten", _column("digest", primary_key=True))


def _column(name: str, kind: Any = sa.String, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)
