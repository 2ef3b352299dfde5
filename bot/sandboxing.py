"""The sandbox's configuration, from the operator's settings."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from bot.addresses import github_host, origin_of
from bot.cache import open_cache
from bot.settings import Settings
from review.change.git import Repository, open_repository
from review.change.revisions import Change
from review.common.errors import InputError, SandboxError
from review.common.redaction import keep_secret
from review.sandbox.bubblewrap import find_bubblewrap
from review.sandbox.mirrors import read_mirrors
from review.sandbox.own_credentials import read_own_registries
from review.sandbox.private_registries import PrivateAccess, Recipient
from review.sandbox.unsandboxed import NoSandbox
from review.verify.sandbox_config import SandboxConfig

if TYPE_CHECKING:
    from bot.github.pull import Pull


def configure_sandbox(
    sandbox_name: str,
    settings: Settings,
    local: Repository | None,
    is_optional: bool = True,
    pull: "Pull | None" = None,
) -> SandboxConfig:
    try:
        sandbox = NoSandbox(settings.caps) if sandbox_name == "none" else find_bubblewrap(settings.caps)
    except SandboxError as error:
        advice = ". For code that you trust, --sandbox none does without it" if is_optional else ""
        return SandboxConfig(SandboxError(f"{error}{advice}"), local)
    egress = replace(settings.egress, private=private_access(settings, local, pull))
    # An open pull request will be merged into today's code, and its author chose its commits' dates.
    may_be_old = pull is None or pull.request.state != "open"
    installed, records = settings.home / "installed", open_cache(settings)
    pythons = settings.home / "pythons" if settings.fetch_python else None
    return SandboxConfig(sandbox, local, installed, read_mirrors(), egress, may_be_old, records, pythons)


def private_access(settings: Settings, local: Repository | None, pull: "Pull | None") -> PrivateAccess:
    """The user's own credentials are for their own clone, and never for a pull request."""
    if pull:
        head, base = pull.request.head.repo, pull.request.base.repo
        is_fork = head is None or head.id != base.id  # a fork may have been deleted
        return PrivateAccess(settings.private_registries, Recipient(base.full_name.lower(), True, is_fork))
    own = read_own_registries() if local else ()
    keep_secret(*(secret for registry in own for secret in registry.secrets))
    name = origin_of(local).removeprefix(f"{github_host(settings)}/") if local else ""
    return PrivateAccess((*settings.private_registries, *own), Recipient(name))


def require_sandbox(settings: Settings) -> SandboxConfig:
    sandbox_config = configure_sandbox("bwrap", settings, None, is_optional=False)
    if isinstance(sandbox_config.sandbox, SandboxError):
        raise sandbox_config.sandbox
    return sandbox_config


@contextmanager
def clone_of(change: Change, folder: Path | None) -> Iterator[Repository | None]:
    """The folder's repository, if the fetched change belongs to it. A pull request needs none."""
    with ExitStack() as stack:
        found = None
        with suppress(InputError):
            clone = stack.enter_context(open_repository(folder)) if folder else None
            if clone and not clone.bare:
                roots = change.repository.text("rev-list", "--max-parents=0", change.base).split()
                found = clone if any(map(clone.commit, (change.base, *roots))) else None
        yield found
