"""The place where a repository's tests run, from the operator's settings."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bot.settings import Settings
from review.change.git import Repository, open_repository
from review.change.revisions import Change
from review.errors import InputError, SandboxError
from review.verify.lab import Lab
from review.verify.sandbox.bubblewrap import find_bubblewrap
from review.verify.sandbox.unsandboxed import NoSandbox
from review.verify.toolchains.mirrors import read_mirrors


def open_lab(
    sandbox_name: str, settings: Settings, local: Repository | None, is_optional: bool = True
) -> Lab:
    try:
        sandbox = NoSandbox(settings.caps) if sandbox_name == "none" else find_bubblewrap(settings.caps)
    except SandboxError as error:
        advice = ". For code that you trust, --sandbox none does without it" if is_optional else ""
        return Lab(SandboxError(f"{error}{advice}"), local)
    return Lab(sandbox, local, settings.home / "installed", read_mirrors(), settings.egress)


def sandboxed_lab(settings: Settings) -> Lab:
    lab = open_lab("bwrap", settings, None, is_optional=False)
    if isinstance(lab.sandbox, SandboxError):
        raise lab.sandbox
    return lab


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
