from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from review.runners.protocol import Invocation
from review.toolchains.project import Tree
from review.verify.probes.sides import Sides
from review.verify.reproduction import PROBE_SECONDS, ProbeResult
from review.verify.suite import Files, Suite

PATIENCE_SECONDS = 3 * PROBE_SECONDS  # by the clock, for a probe that waits


@dataclass(frozen=True)
class Subject:
    """A file that probes are aimed at."""

    tree: Tree
    path: str


@dataclass(frozen=True)
class ChangedLines:
    in_functions: Mapping[str, Collection[int]] = field(default_factory=dict)
    at_import: Mapping[str, Collection[int]] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return sorted({*self.in_functions, *self.at_import})


@dataclass(frozen=True)
class ProbeJob:
    subject: Subject
    scripts: Sequence[str]
    changed: ChangedLines
    suite: Suite
    folder: Path  # where the job finds the language's inputs


@dataclass(frozen=True)
class Wording:
    """What the critic is told."""

    name: str
    fence: str
    example: str
    advice: str = ""  # whole sentences


class ProbeLanguage(Protocol):
    def is_source(self, path: str) -> bool: ...

    def wording(self, subject: Subject) -> Wording | None:
        """None where nothing here can load this file."""

    def refusal(self, script: str, subject: Subject, sides: Sides) -> str | None:
        """Why the text alone shows that a probe is no evidence, as where it patches the project."""

    def traced(self, subject: Subject, changed: ChangedLines) -> Files:
        """Edits to head that let the script in the sandbox see a changed line execute."""

    def blind_files(self, sides: Sides, opened: Collection[str]) -> tuple[Files, Files]:
        """Edits for a blind run on head and on the base. `opened` are the data files that the base read."""

    def invocation(self, job: ProbeJob) -> Invocation: ...

    def results(self, outputs: Mapping[str, bytes], subject: Subject) -> Iterator[ProbeResult]: ...

    def saved_as(self, script: str, subject: Subject, suite: Suite) -> tuple[str, str]:
        """Where a person saves a probe, and the command that runs it from the suite's directory."""
