"""The operator's settings, from `CUPPER_*` variables. A reviewed repository can set none of them."""

import os
from dataclasses import dataclass, field, fields

from review.errors import InputError
from review.verify.sandbox.protocol import Caps


@dataclass(frozen=True)
class Settings:
    model: str | None
    endpoint: str | None
    api_key: str | None = field(repr=False)
    github_api_url: str | None
    github_token: str | None = field(repr=False)
    caps: Caps


def read_settings() -> Settings:
    caps = {cap.name: _positive(f"CUPPER_SANDBOX_{cap.name.upper()}") for cap in fields(Caps)}
    return Settings(
        model=_variable("CUPPER_MODEL"),
        endpoint=_variable("CUPPER_ENDPOINT"),
        api_key=_variable("CUPPER_API_KEY"),
        github_api_url=_variable("CUPPER_GITHUB_API_URL"),
        github_token=_variable("CUPPER_GITHUB_TOKEN") or _variable("GITHUB_TOKEN") or _variable("GH_TOKEN"),
        caps=Caps(**{name: value for name, value in caps.items() if value}),
    )


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _positive(name: str) -> int | None:
    value = _variable(name)
    if value is not None and not (value.isdecimal() and int(value) > 0):
        raise InputError(f"{name} must be a whole number above 0, not {value!r}")
    return int(value) if value else None
