"""GitHub's published schema, as githubkit's models hold it."""

import json
import typing
from datetime import datetime

from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel

__all__ = ["checked", "models", "reply"]


def checked(model, data):
    """Strictly: no coercion, and no field that the schema lacks."""
    model.model_validate_json(json.dumps(data), strict=True, extra="forbid")
    return data


def reply(model, **given):
    """The given fields, and a placeholder for each other one that the schema requires."""
    return checked(model, _placeholder(model) | given)


def _placeholder(annotation):
    options = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return options[0]
    if typing.get_origin(annotation) is list:
        return []
    if options:
        return None if type(None) in options else _placeholder(options[0])
    if issubclass(annotation, BaseModel):
        fields = annotation.model_fields.items()
        return {f.alias or name: _placeholder(f.annotation) for name, f in fields if f.is_required()}
    return {str: "", int: 0, bool: False, datetime: "2026-01-01T00:00:00Z"}[annotation]
