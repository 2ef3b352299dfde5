"""A few calls that a test makes, as a script that stands alone."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from pydantic import TypeAdapter

from review.verify.baseline import Baseline
from review.verify.calls.languages import Language
from review.verify.probe_runner import ProbeRunner


@dataclass(frozen=True)
class Script:
    imports: str
    body: str
    reaches: bool = True  # a changed line. Any other only lends its arguments.
    is_own: bool = False  # from a test that the change adds or edits
    hints: tuple[tuple[str, str], ...] = ()  # arguments, and their parameters' annotations

    def hint_for(self, code: str) -> str:
        """Of the argument that is or holds this literal. Empty where it has none."""
        return next((hint for argument, hint in self.hints if code in argument), "")

    @property
    def text(self) -> str:
        return f"{self.imports}\n\n{self.body}\n".lstrip()


_Script = TypeAdapter(Script)


def read_scripts(lines: str) -> Iterator[Script]:
    for line in lines.split("\n"):
        with suppress(ValueError):  # the reviewed code ran beside the recorder
            yield _Script.validate_json(line)


@dataclass(frozen=True)
class Recording:
    """What to record."""

    baseline: Baseline
    runner: ProbeRunner  # which knows the changed lines
    tests: Sequence[str]  # files, the nearest to the change first
    own: Mapping[str, Mapping[int, str]]  # by file and changed line, the name of the function there
    names: Collection[str]  # of the changed functions
    seconds: float  # of processor time


class ScriptLanguage(Hashable, Protocol):
    SUFFIX: str
    VALUES: Language
    ITERATOR: str  # how to write one over `{}`; empty where few functions that take a list take that

    def record(self, recording: Recording) -> list[Script]: ...

    def screening_scripts(
        self, scripts: Sequence[Script], seconds: float, tree: str
    ) -> list[tuple[str, list[int]]]:
        """Probes that print a line for each script, and the places of the scripts that each runs."""
