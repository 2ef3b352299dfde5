from dataclasses import dataclass, field
from pathlib import Path

from review.change.git import Repository
from review.errors import SandboxError
from review.verify.sandbox.egress import Egress
from review.verify.sandbox.protocol import Sandbox
from review.verify.toolchains.mirrors import Mirrors


@dataclass(frozen=True)
class Lab:
    """What the operator provides for running a repository's code."""

    sandbox: Sandbox | SandboxError  # the error says why there is none
    local: Repository | None = None  # a clone whose installed environment may be borrowed
    cache: Path | None = None  # for installed dependencies; without it they last for one review
    mirrors: Mirrors = field(default_factory=Mirrors)
    egress: Egress = field(default_factory=Egress)
