"""The registry of tuned models."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    is_live = sa.text("state = 'live'")
    texts = ["state", "reason", "base", "prompt_version", "previous", "adapters", "snapshot", "report"]
    op.create_table(
        "cupper_model",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("scope", sa.String, nullable=False, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in texts),
        *(sa.Column(name, sa.Boolean, nullable=False) for name in ["is_private", "is_marked"]),
        *(sa.Column(name, sa.Double, nullable=False) for name in ["created_at", "promoted_at"]),
        sa.Index(
            "ix_cupper_model_live", "scope", unique=True, sqlite_where=is_live, postgresql_where=is_live
        ),
    )
    op.create_table(
        "cupper_weights",
        sa.Column("adapter", sa.String, primary_key=True),
        sa.Column("file", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
