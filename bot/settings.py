"""The operator's settings, from `CUPPER_*` variables. A reviewed repository can set none of them."""

import os
import shlex
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import get_args
from urllib.parse import unquote, urlsplit

from review.calibration import find_calibration
from review.deadline import Deadline
from review.errors import InputError
from review.models.opening import open_model
from review.models.protocol import Model, Role
from review.progress import Progress
from review.redaction import keep_secret
from review.texts import as_text
from review.tuning import Tuning
from review.verify.sandbox.egress import Egress
from review.verify.sandbox.protocol import Caps

APP_FILE = "app.env"  # in CUPPER_HOME, where `cupper init --app` leaves what it registered
RUNS_FOLDER = "retraining"  # in CUPPER_HOME: each unfinished run's examples and checkpoints


@dataclass(frozen=True)
class Budgets:
    """Seconds of work: for one job, and for one author and one repository in any 24 hours."""

    job: int = 1800
    author: int = 4 * 3600
    repository: int = 12 * 3600


@dataclass(frozen=True)
class Settings:
    model: str | None
    endpoint: str | None
    api_key: str | None = field(repr=False)
    judge_api_key: str | None = field(repr=False)
    concurrency: int | None
    adapters: dict[Role, str]
    caches_replies: bool
    github_api_url: str | None
    github_token: str | None = field(repr=False)
    github_timeout: int
    home: Path
    caps: Caps
    egress: Egress
    app_id: str | None
    private_key_file: Path | None
    webhook_secret: str | None = field(repr=False)
    allowed_owners: frozenset[str]
    database_url: str | None = field(repr=False)
    worker_jobs: int | None
    worker_timeout: int
    budgets: Budgets
    keeps_log: bool
    retention_days: int | None
    poll_seconds: int
    encoder: str | None
    dashboard_password: str | None = field(repr=False)
    adapter_folder: Path
    pooled_owners: frozenset[str]
    retrain_schedule: str | None
    retrain_options: str


def read_settings(as_app: bool = False) -> Settings:
    home = (
        Path(_variable("CUPPER_HOME") or Path(_variable("XDG_DATA_HOME") or "~/.local/share", "cupper"))
        .expanduser()
        .absolute()
    )
    registered = _registered(home / APP_FILE) if as_app and not _variable("CUPPER_APP_ID") else {}

    def of_app(name: str) -> str | None:
        return _variable(name) or registered.get(name) or None

    caps = {cap.name: _positive(f"CUPPER_SANDBOX_{cap.name.upper()}") for cap in fields(Caps)}
    budgets = {each.name: _positive(f"CUPPER_{each.name.upper()}_SECONDS") for each in fields(Budgets)}
    key_file = of_app("CUPPER_PRIVATE_KEY_FILE")
    settings = Settings(
        model=_variable("CUPPER_MODEL"),
        endpoint=_variable("CUPPER_ENDPOINT"),
        api_key=_variable("CUPPER_API_KEY"),
        judge_api_key=_variable("CUPPER_JUDGE_API_KEY"),
        concurrency=_positive("CUPPER_CONCURRENCY"),
        adapters={
            role: name for role in get_args(Role) if (name := _variable(f"CUPPER_{role.upper()}_ADAPTER"))
        },
        caches_replies=not _variable("CUPPER_NO_CACHE"),
        github_api_url=of_app("CUPPER_GITHUB_API_URL"),
        github_token=_variable("CUPPER_GITHUB_TOKEN") or _variable("GITHUB_TOKEN") or _variable("GH_TOKEN"),
        github_timeout=_positive("CUPPER_GITHUB_TIMEOUT") or 30,
        home=home,
        egress=_egress(),
        caps=Caps(**{name: value for name, value in caps.items() if value}),
        app_id=of_app("CUPPER_APP_ID"),
        private_key_file=Path(key_file).expanduser() if key_file else None,
        webhook_secret=of_app("CUPPER_WEBHOOK_SECRET"),
        allowed_owners=frozenset(_entries(of_app("CUPPER_ALLOWED_OWNERS") or "")),
        database_url=_variable("CUPPER_DATABASE_URL"),
        worker_jobs=_positive("CUPPER_WORKER_JOBS"),
        worker_timeout=_positive("CUPPER_WORKER_TIMEOUT") or 30,
        budgets=Budgets(**{name: value for name, value in budgets.items() if value}),
        keeps_log=not _variable("CUPPER_NO_LOG"),
        retention_days=_positive("CUPPER_RETENTION_DAYS"),
        poll_seconds=_positive("CUPPER_POLL_SECONDS") or 20,
        encoder=_variable("CUPPER_ENCODER"),
        dashboard_password=_variable("CUPPER_DASHBOARD_PASSWORD"),
        adapter_folder=Path(_variable("CUPPER_ADAPTER_DIR") or home / "adapters").expanduser().absolute(),
        pooled_owners=frozenset(_entries(_variable("CUPPER_POOLED_OWNERS") or "")),
        retrain_schedule=_variable("CUPPER_RETRAIN_SCHEDULE"),
        retrain_options=_variable("CUPPER_RETRAIN_OPTIONS") or "",
    )
    passwords = map(_password_in, filter(None, [settings.database_url, settings.endpoint]))
    keep_secret(
        settings.api_key,
        settings.judge_api_key,
        settings.github_token,
        settings.webhook_secret,
        settings.dashboard_password,
        *passwords,
    )
    return settings


def with_model(settings: Settings, model: str | None, endpoint: str | None) -> Settings:
    """Flags win over variables."""
    endpoint = endpoint or settings.endpoint
    adapters = {role: as_adapter(name, endpoint) for role, name in settings.adapters.items()}
    return replace(settings, model=model or settings.model, endpoint=endpoint, adapters=adapters)


def open_own_model(settings: Settings, deadline: Deadline, progress: Progress) -> Model:
    return open_model(
        settings.model, settings.endpoint, settings.api_key, deadline, progress, settings.concurrency
    )


def own_tuning(settings: Settings, model: str) -> Tuning:
    return Tuning(settings.adapters, find_calibration(settings.home, model, settings.adapters))


def retrain_arguments(settings: Settings) -> list[str]:
    """For a run that nobody types."""
    try:
        return ["retrain", *shlex.split(settings.retrain_options)]
    except ValueError as error:
        raise InputError(f"CUPPER_RETRAIN_OPTIONS cannot be read: {error}") from error


def as_adapter(name: str, endpoint: str | None) -> str:
    """With a server, only what is written as a path is one: a reviewed repository may hold any folder."""
    is_folder = endpoint is None or name.startswith(("/", "./", "../", "~"))
    return str(Path(name).expanduser().resolve()) if is_folder else name


def _registered(path: Path) -> dict[str, str]:
    if not path.exists():
        return {}
    pairs = (line.partition("=") for line in as_text(path.read_bytes()).splitlines())
    return {name.strip(): value.strip() for name, _, value in pairs}


def _password_in(text: str) -> str | None:
    try:
        url = urlsplit(text)
    except ValueError:
        return None
    # A stock pair such as postgres:postgres is no secret, and the word is everywhere.
    return unquote(url.password) if url.password and url.password != url.username else None


def _egress() -> Egress:
    """An entry with a port is trusted wherever it is; one without is a pattern for public HTTPS hosts."""
    entries = _entries(_variable("CUPPER_INSTALL_HOSTS") or "*")
    proxy = _variable("HTTPS_PROXY") or _variable("https_proxy")
    try:
        trusted = frozenset(_address(entry) for entry in entries if ":" in entry)
        upstream = _address(proxy) if proxy else None
    except ValueError as error:
        raise InputError("CUPPER_INSTALL_HOSTS and HTTPS_PROXY take addresses such as HOST:PORT") from error
    return Egress(trusted, tuple(entry for entry in entries if ":" not in entry), upstream)


def _entries(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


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
