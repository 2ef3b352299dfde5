"""What a probe did, and whether that shows a fault. Nothing here runs anything."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property

from review.change.syntax import language_of
from review.common.categories import Oracle
from review.common.redaction import redact

PROBE_SECONDS = 10  # of processor time, before a probe is said to hang
MAX_SHOWN = 1500
_LACKS_A_NAME = (
    "ImportError",
    "ModuleNotFoundError",
    "AttributeError",
    "NameError",
    "TypeError",
    "ReferenceError",
)


@dataclass(frozen=True)
class ProbeResult:
    ran: bool = False  # not where it was killed, or waited for something
    output: str = ""
    error: str | None = None
    raised_at: str = ""  # the last line of the project's own code in the traceback
    probe_line: int = 0
    hangs: bool = False
    executes_change: bool = False
    reads_source: bool = False
    inspects: bool = False  # it was stopped as it reached for code objects, frames or private names
    fails_by_itself: bool = False  # the exception or the endless loop is in the probe's own code
    fails_in_helpers: bool = False  # the exception passed through the tests' own code
    fails_in_set_up: bool = False  # the test runner did not get as far as the probe
    cannot_load: bool = False  # a module or an export is missing, and the error's type does not say so
    opened: tuple[str, ...] = ()  # the data files that the project's code read

    @cached_property
    def shown(self) -> str:
        """As people and models see it. Two results are the same where these are, by `same_output`."""
        if not self.ran:
            return "(it was killed, or waited too long)"
        if self.hangs:
            return f"(it does not finish in {PROBE_SECONDS} s of processor time)"
        parts = [self.output.removesuffix("\n"), self.error and f"raises {self.error}"]
        text = "\n".join(_cut(redact(part.encode(errors="replace").decode())) for part in parts if part)
        return text or "(no output, and no error)"

    @property
    def crashes(self) -> bool:
        return (self.hangs or bool(self.error and self.raised_at)) and not self.fails_by_itself

    @property
    def fails_assertion(self) -> bool:
        return (self.error or "").startswith("AssertionError") and not self.raised_at

    @property
    def lacks_a_name(self) -> bool:
        """As where a probe uses a function or a parameter that this side does not have."""
        return (self.cannot_load or (self.error or "").startswith(_LACKS_A_NAME)) and not self.raised_at

    @property
    def fails_to_import(self) -> bool:
        return self.cannot_load or (self.error or "").startswith(("ImportError", "ModuleNotFoundError"))


@dataclass(frozen=True)
class IntendedChange:
    """A probe that shows what the change set out to do."""

    script: str
    on_head: str


@dataclass(frozen=True)
class Reproduction:
    path: str  # where to save the script
    script: str
    command: str
    on_base: str | None  # None where the base lacks what it uses
    on_head: str
    oracle: Oracle
    subject: str = ""  # the file at fault, in whose tests' environment it runs
    quote: str = ""  # the project's words, for the `docs` oracle
    intended: tuple[IntendedChange, ...] = ()  # what a fix must leave as it is
    hidden: tuple[str, ...] = field(default=(), compare=False)  # files that no probe may see

    @property
    def language(self) -> str:
        return language_of(self.path)

    @property
    def scripts(self) -> list[str]:
        return [self.script, *(each.script for each in self.intended)]

    def as_data(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "hidden"}

    def is_gone_in(self, result: ProbeResult) -> bool:
        is_as_before = result.ran and same_output(result.shown, self.on_base or "")
        if self.oracle == "base" or (
            self.oracle == "crash" and is_as_before
        ):  # the base may refuse the input
            return is_as_before
        return result.ran and not (result.error or result.hangs)


def why_not_evidence(head: ProbeResult, base: ProbeResult) -> str | None:
    """Whatever it is held against."""
    if not (head.ran and base.ran):
        return "it did not run to its end"
    if base.fails_in_set_up:
        return "the tests' set-up fails on the base"
    if head.reads_source:
        return "it reads the source of the code under review"
    return None if head.executes_change else "it executes none of the changed lines"


def why_no_fault(oracle: Oracle, head: ProbeResult, base: ProbeResult) -> str | None:
    if reason := why_not_evidence(head, base):
        return reason
    if same_output(head.shown, base.shown):
        return "the base does the same, so this change did not cause it"
    if oracle == "base":
        return "the base lacks what it uses, so it cannot be held against that" if base.lacks_a_name else None
    if oracle == "crash":
        return None if head.crashes else "it neither hangs nor ends in an exception from the project's code"
    if not (head.fails_assertion or head.crashes):
        return f"with the {oracle} oracle it must end in an `assert` that fails"
    if base.fails_assertion and base.probe_line == head.probe_line:
        return "its assertion fails on the base too"
    return None


def why_not_confirmed(first: Sequence[ProbeResult], blind: Sequence[ProbeResult]) -> str | None:
    """Each is a result on head and one on the base."""
    (head, base), (blind_head, blind_base) = first, blind
    if blind_head.inspects or blind_base.inspects:
        return "it looks at how the code is written, and not only at what it does"
    base_agrees = blind_base.lacks_a_name if base.lacks_a_name else same_output(base.shown, blind_base.shown)
    if base_agrees and same_output(head.shown, blind_head.shown) and head.crashes == blind_head.crashes:
        return None
    return "it gives another output when it is run again, alone, with the same files on both sides"


def same_output(one: str, other: str) -> bool:
    return _by_value(one) == _by_value(other)


def _by_value(text: str) -> str:
    """Without addresses, temporary names, the order of a set or a float's last digits."""
    text = re.sub(r"(?<= at )0x[0-9a-f]{6,}\b|/tmp/tmp\w+", "", text)
    text = re.sub(r"(?<![\w.])\d+\.\d{8,}(e[-+]?\d+)?|(?<![\w.])\d+\.\d{1,7}(?![\w.])", _rounded, text)
    return re.sub(r"\{([^{}\n]*)\}", lambda found: f"{{{sorted(found[1].split(', '))}}}", text)


def _rounded(number: re.Match[str]) -> str:
    """Only what Python prints for a float: `1.10` and `1.1` are different text."""
    value = float(number[0])
    return repr(float(f"{value:.12g}")) if repr(value) == number[0] else number[0]


def _cut(text: str) -> str:
    """The digest keeps a difference in the rest from being lost."""
    if len(text) <= MAX_SHOWN:
        return text
    digest = hashlib.sha256(_by_value(text).encode()).hexdigest()[:8]
    return f"{text[:MAX_SHOWN]}… (cut short; the whole has the digest {digest})"
