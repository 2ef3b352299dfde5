"""GitHub's published schema, as githubkit's models hold it."""

import json
import typing
from datetime import datetime
from functools import cache

from githubkit_schemas.v2022_11_28 import models
from pydantic import BaseModel, ValidationError

__all__ = ["Refusal", "checked", "invalid", "models", "received", "reply"]


class Refusal(Exception):
    def __init__(self, status, message, *errors):
        model = models.ValidationErrorSimple if errors else models.BasicError
        self.answer = status, reply(model, message=message, **({"errors": errors} if errors else {}))


def invalid(reason):
    return Refusal(422, "Unprocessable Entity", reason)


def checked(model, data):
    """Strictly: no coercion, and no field that the schema lacks."""
    model.model_validate_json(json.dumps(data), strict=True, extra="forbid")
    return data


def received(model, request):
    try:
        return checked(model, request.json)
    except ValidationError as error:
        raise invalid(f"Invalid request: {error}") from error


def reply(model, /, **given):
    """The given fields, and a placeholder for each other one that the schema requires, at any depth."""
    return checked(model, _filled(model, given))


def _filled(annotation, given):
    model = _model_in(annotation)
    if isinstance(given, list):
        return [_filled(annotation, each) for each in given]
    if model is None or not isinstance(given, dict):
        return given
    fields = _fields(model)
    return _placeholder(model) | {name: _filled(fields.get(name), value) for name, value in given.items()}


@cache
def _fields(model):
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


def _model_in(annotation):
    if isinstance(annotation, type) and typing.get_origin(annotation) is None:
        return annotation if issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, typing.get_args(annotation))), None)


@cache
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
    return {str: "", int: 0, float: 0.0, bool: False, datetime: "2026-01-01T00:00:00Z", type(None): None}[
        annotation
    ]
