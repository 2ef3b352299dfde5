"""A unit's trace gains the inputs of its prompts, so that its votes outlive a change to a template."""

import json
from dataclasses import asdict

import sqlalchemy as sa
from alembic import op
from pydantic import TypeAdapter

from bot.store.first_prompts import recover_inputs
from review.result.trace import UnitTrace

revision = "0005"
down_revision = "0004"

_BATCH = 200


def upgrade() -> None:
    units = sa.table("cupper_unit", sa.column("id", sa.String), sa.column("trace", sa.String))
    connection, traces = op.get_bind(), TypeAdapter(UnitTrace)
    query = first = sa.select(units).order_by(units.c.id).limit(_BATCH)
    while rows := connection.execute(query).all():
        for row in rows:
            stored = json.loads(row.trace)
            if inputs := recover_inputs(traces.validate_python(stored)):
                text = json.dumps(stored | {"inputs": list(map(asdict, inputs))}, separators=(",", ":"))
                connection.execute(units.update().where(units.c.id == row.id).values(trace=text))
        query = first.where(units.c.id > rows[-1].id)
