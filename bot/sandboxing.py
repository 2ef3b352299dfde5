"""The sandbox's configuration, from the operator's settings."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bot.settings import Settings
from review.change.git import Repository, open_repository
from review.change.revisions import Change
from review.common.errors import InputError, SandboxError
from review.sandbox.bubblewrap import find_bubblewrap
from review.sandbox.mirrors import read_mirrors
from review.sandbox.unsandboxed import NoSandbox
from review.verify.sandbox_config import SandboxConfig


def configure_sandbox(
    sandbox_name: str, settings: Settings, local: Repository | None, is_optional: bool = True
) -> SandboxConfig:
    try:
        sandbox = NoSandbox(settings.caps) if sandbox_name == "none" else find_bubblewrap(settings.caps)
    except SandboxError as error:
        advice = ". For code that you trust, --sandbox none does without it" if is_optional else ""
        return SandboxConfig(SandboxError(f"{error}{advice}"), local)
    return SandboxConfig(sandbox, local, settings.home / "installed", read_mirrors(), settings.egress)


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
