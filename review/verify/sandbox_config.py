from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from review.change.git import Repository
from review.common.errors import SandboxError
from review.llm.client import Cache
from review.sandbox.egress import Egress
from review.sandbox.mirrors import Mirrors
from review.sandbox.protocol import Sandbox


@dataclass(frozen=True)
class SandboxConfig:
    """What the operator provides for running a repository's code."""

    sandbox: Sandbox | SandboxError  # the error says why there is none
    local: Repository | None = None  # a clone whose installed environment may be borrowed
    cache: Path | None = None  # for installed dependencies; without it they last for one review
    mirrors: Mirrors = field(default_factory=Mirrors)
    egress: Egress = field(default_factory=Egress)
    may_be_old: bool = True  # whether an old commit gets the dependencies of its time
    records: Cache = field(default_factory=dict[str, Any])  # of what suites did on earlier trees
    pythons: Path | None = None  # for the interpreters that uv fetches; without it none is fetched
