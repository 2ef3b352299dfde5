import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from review.common.deadline import Deadline
from review.common.redaction import redact
from review.sandbox.egress import Egress

_NOISE = re.compile(
    r"^(npm error( \d+)?)?\s*$|^(npm error)?\s+at |A complete log of this run"
    r"|you can also install from a$|tarball, folder, http url"
)
MIB = 1 << 20
PROXY_PORT = 47_128  # on the sandbox's own loopback


@dataclass(frozen=True)
class Caps:
    """The operator's bounds on one job. A repository cannot raise them."""

    memory_mib: int = 4096
    disk_mib: int = 4096
    processes: int = 1024
    output_mib: int = 64


@dataclass(frozen=True)
class Places:
    """A workspace's folders, by the names under which a job sees them."""

    tree: Path  # the checkout
    tools: Path  # installed dependencies and build caches
    inputs: Path
    outputs: Path


@dataclass(frozen=True)
class View:
    """What a job sees of the host besides the system's own programs, all of it read-only."""

    readable: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()
    borrowed: Mapping[str, Path] = field(default_factory=dict)  # host folders, by their path in the tree


@dataclass
class Standby:
    """Of a job that may stay after its own run, to serve others. Only its own run is timed and reported."""

    state: Literal["first run", "idle", "serving"] = "first run"
    folder: Path | None = None  # the host's, with `in` and `out`; set by a sandbox in which a job can stay


@dataclass(frozen=True)
class Job:
    script: str
    timeout: float
    variables: Mapping[str, str] = field(default_factory=dict)
    view: View = View()
    files: Mapping[str, bytes | None] = field(default_factory=dict)  # edits to the tree; None deletes
    inputs: Mapping[str, bytes] = field(default_factory=dict)
    keeps_changes: bool = False  # for set-up; otherwise the next job sees nothing that this one wrote
    uses_installed: bool = True  # for one that keeps its changes, what is installed must first be copied
    egress: Egress | None = None  # for installation; otherwise there is no network
    warm_key: Hashable = None  # jobs with the same one may be served by one process
    standby: Standby | None = None
    # Called now and then while it runs, with the seconds so far and the host folders that it writes to,
    # that of its outputs first.
    on_wait: Callable[[float, Sequence[Path]], None] | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class JobResult:
    exit_code: int
    output: str
    seconds: float
    stopped: str | None = None  # the cap that ended the job
    outputs: Mapping[str, bytes] = field(default_factory=dict)
    network_problems: tuple[str, ...] = ()  # what the proxy refused, or could not reach
    start_up_seconds: float = 0  # of `seconds`, those that a warm process saves the next such job

    @property
    def last_words(self) -> str:
        lines = [line.strip() for line in self.output.splitlines() if not _NOISE.search(line)]
        return (
            self.stopped
            or redact(" ".join(lines[-3:]))[-400:]
            or f"exit code {self.exit_code}, with no output"
        )


class Workspace(Protocol):
    @property
    def places(self) -> Places: ...

    def run(self, job: Job, deadline: Deadline) -> JobResult: ...


class FolderWorkspace(Workspace, Protocol):
    """One that a sandbox has opened on a folder."""

    def add_installed(self, folder: Path) -> None:
        """Show jobs what `folder` has in `tree` and `tools` and the workspace lacks. None may write to it."""


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def max_jobs(self) -> int:
        """How many one workspace can run at once, from as many threads."""

    def open(self, folder: Path, seen_at: Path | None) -> FolderWorkspace:
        """Take over `folder`, which holds `tree` and `tools`. The tree is shown at `seen_at` if it can be."""
