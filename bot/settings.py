"""The operator's settings, from `CUPPER_*` variables. A reviewed repository can set none of them."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from urllib.parse import urlsplit

from review.errors import InputError
from review.verify.sandbox.egress import Egress
from review.verify.sandbox.protocol import Caps


@dataclass(frozen=True)
class Settings:
    model: str | None
    endpoint: str | None
    api_key: str | None = field(repr=False)
    github_api_url: str | None
    github_token: str | None = field(repr=False)
    home: Path
    caps: Caps
    egress: Egress


def read_settings() -> Settings:
    caps = {cap.name: _positive(f"CUPPER_SANDBOX_{cap.name.upper()}") for cap in fields(Caps)}
    return Settings(
        model=_variable("CUPPER_MODEL"),
        endpoint=_variable("CUPPER_ENDPOINT"),
        api_key=_variable("CUPPER_API_KEY"),
        github_api_url=_variable("CUPPER_GITHUB_API_URL"),
        github_token=_variable("CUPPER_GITHUB_TOKEN") or _variable("GITHUB_TOKEN") or _variable("GH_TOKEN"),
        home=Path(
            _variable("CUPPER_HOME") or Path(_variable("XDG_DATA_HOME") or "~/.local/share", "cupper")
        ).expanduser(),
        egress=_egress(),
        caps=Caps(**{name: value for name, value in caps.items() if value}),
    )


def _egress() -> Egress:
    """An entry with a port is trusted wherever it is; one without is a pattern for public HTTPS hosts."""
    entries = (_variable("CUPPER_INSTALL_HOSTS") or "*").lower().replace(",", " ").split()
    proxy = _variable("HTTPS_PROXY") or _variable("https_proxy")
    try:
        trusted = frozenset(_address(entry) for entry in entries if ":" in entry)
        upstream = _address(proxy) if proxy else None
    except ValueError as error:
        raise InputError("CUPPER_INSTALL_HOSTS and HTTPS_PROXY take addresses such as HOST:PORT") from error
    return Egress(trusted, tuple(entry for entry in entries if ":" not in entry), upstream)


def _address(text: str) -> tuple[str, int]:
    url = urlsplit(text if "://" in text else f"//{text}")
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _positive(name: str) -> int | None:
    value = _variable(name)
    if value is not None and not (value.isdecimal() and int(value) > 0):
        raise InputError(f"{name} must be a whole number above 0, not {value!r}")
    return int(value) if value else None
