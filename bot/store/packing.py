"""A column that holds a typed value as JSON, with no secret in it."""

import json
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from review.common.redaction import redact_data


class Packed(sa.TypeDecorator[Any]):
    """ASCII text, as PostgreSQL's own JSON types refuse a NUL."""

    impl = sa.String
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape, self._adapter = shape, TypeAdapter[Any](shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        plain = self._adapter.dump_python(self._adapter.validate_python(value))
        return json.dumps(redact_data(plain), separators=(",", ":"))

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.validate_python(json.loads(value))


def packed(shape: Any) -> Any:
    return sa.Column(Packed(shape), nullable=False)
