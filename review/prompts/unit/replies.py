"""The reply formats: for each, a pattern for engines that can enforce one, and the parser."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar, cast

from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.change.syntax import language_of
from review.change.units import Unit
from review.common.categories import PREFERENCES, SEVERITIES, Preference, Severity
from review.common.fences import fence_for
from review.common.redaction import redact
from review.llm.protocol import Reply

MAX_COMMENT = 1200
NO_PROBLEM = "No problem."
NOT_IN_FORM = "not in the form asked for"
_NO_CHANGE = r"No change\."
# A full stop ends a sentence unless it is inside a name such as `os.path`.
SENTENCE = r"[^\s.]([^\n.。]|\.[^\s.])+[.。]"

_LINES = r"lines?\s*(\d{1,9})(?:\s*[-\u2013]\s*(\d{1,9}))?"
_FEEDBACK = re.compile(
    rf"^\W*{_LINES}\W*\|\W*({'|'.join(SEVERITIES)})\W*\|\W*({'|'.join(PREFERENCES)})\W*?\|\s*(\S.*)",
    re.IGNORECASE | re.MULTILINE,
)
_BLOCK = r"\n(?P<fence>`{3,})[^`\n]*\n(?P<code>.*?)^(?P=fence)[ \t]*$"
_BLOCK_FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL
_EDIT = re.compile(rf"^[^\w\n]*{_LINES}[^\w`]*{_BLOCK}", _BLOCK_FLAGS)
_PART = re.compile(rf"^[^\w\n]*part (\d{{1,3}})\W*({_LINES}[^\w`]*{_BLOCK})", _BLOCK_FLAGS)
_FILE = re.compile(rf"^[^\w\n]*file[: *`]+(?P<path>[^\s`*]+)[*`]*\s*?{_BLOCK}", _BLOCK_FLAGS)

Parsed = TypeVar("Parsed")


class Unusable(Exception):
    """The reply is not in the form that was asked for. The message completes "the reply was ..."."""


@dataclass(frozen=True)
class Feedback:
    start: int
    end: int
    severity: Severity
    preference: Preference
    text: str


@dataclass(frozen=True)
class LineEdit:
    start: int
    end: int
    lines: tuple[str, ...]

    def as_fix(self, tree: str, source: Source) -> Fix:
        """Raises UnicodeEncodeError where the file's encoding lacks one of its characters."""
        return Fix(
            tree, (FileEdit(source.path, source.content, source.replaced(self.start, self.end, self.lines)),)
        )


@dataclass(frozen=True)
class Sampled(Generic[Parsed]):
    usable: list[Parsed]
    faults: list[str]

    def shortfall(self, role: str) -> str | None:
        """A stray bad sample is normal. When most are bad, their silence cannot be read as approval."""
        if len(self.usable) >= len(self.faults):
            return None
        total = len(self.usable) + len(self.faults)
        kinds = " or ".join(dict.fromkeys(self.faults))
        return f"{len(self.faults)} of the {role}'s {total} replies were {kinds}"


def parse_all(replies: Sequence[Reply], parse: Callable[[Reply], Parsed]) -> Sampled[Parsed]:
    usable, faults = [], []
    for reply in replies:
        try:
            usable.append(parse(reply))
        except Unusable as fault:
            faults.append(str(fault))
    return Sampled(usable, faults)


def text_of(reply: Reply) -> str:
    if reply.cut_off:
        raise Unusable("cut off")
    text = re.sub(r"\A\s*<think>.*?</think>", "", reply.text, flags=re.DOTALL).replace("\r\n", "\n").strip()
    if not text:
        raise Unusable("empty")
    return text


def feedback_pattern(unit: Unit, preferences: Sequence[Preference] = PREFERENCES) -> str:
    kinds = rf"({'|'.join(SEVERITIES)}) \| ({'|'.join(preferences)})"
    return rf"(No problem\.|{_range_pattern(unit)} \| {kinds} \| {SENTENCE}( {SENTENCE})?)"


def parse_feedback(reply: Reply, unit: Unit) -> Feedback | None:
    """None where the critic has nothing to say."""
    text = text_of(reply)
    if found := _FEEDBACK.search(text):
        severity, preference = cast(Severity, found[3].lower()), cast(Preference, found[4].lower())
        return Feedback(*_range_in(unit, found), severity, preference, redact(found[5]).strip()[:MAX_COMMENT])
    if re.fullmatch(r"\W*no problems?\W*", text.splitlines()[-1], re.IGNORECASE):
        return None
    raise Unusable(NOT_IN_FORM)


def show_feedback(feedback: Feedback, unit: Unit) -> str:
    """As the critic is to write it."""
    first, last = feedback.start - unit.start + 1, feedback.end - unit.start + 1
    return f"Lines {first}-{last} | {feedback.severity} | {feedback.preference} | {feedback.text}"


def with_file_lines(prose: str, unit: Unit) -> str:
    """For people, whose line numbers are the file's and not the prompt's."""

    def shifted(number: re.Match[str]) -> str:
        return str(int(number[0]) + unit.start - 1) if int(number[0]) <= len(unit.lines) else number[0]

    mention = r"\b[Ll]ines? \d{1,9}(?:(?:-|\u2013| to | and |, )\d{1,9})*\b"
    return re.sub(mention, lambda found: re.sub(r"\d+", shifted, found[0]), prose)


def edit_fence(unit: Unit) -> str:
    return fence_for("\n".join(unit.lines))


def edit_pattern(unit: Unit) -> str:
    return _range_pattern(unit) + block_pattern(unit)


def optional_edit_pattern(unit: Unit) -> str:
    return f"({_NO_CHANGE}|{edit_pattern(unit)})"


def optional_file_pattern(unit: Unit) -> str:
    return rf"({_NO_CHANGE}|File [A-Za-z0-9_./-]{{1,200}}{block_pattern(unit)})"


def block_pattern(unit: Unit) -> str:
    fence = edit_fence(unit)
    line = rf"`{{0,{len(fence) - 1}}}([^`\n][^\n]*)?\n"
    return rf"\n{fence}{language_of(unit.path)}\n({line})*{fence}"


def show_edit(edit: LineEdit, unit: Unit) -> str:
    """As the editor is to write it."""
    fence, code = edit_fence(unit), "".join(f"{line}\n" for line in edit.lines)
    first, last = edit.start - unit.start + 1, edit.end - unit.start + 1
    return f"Lines {first}-{last}\n{fence}{language_of(unit.path)}\n{code}{fence}"


def parse_edit(reply: Reply, unit: Unit) -> LineEdit:
    found = _EDIT.search(text_of(reply))
    if found is None:
        raise Unusable(NOT_IN_FORM)
    return LineEdit(*_range_in(unit, found), tuple(found["code"].split("\n")[:-1]))


def parts_pattern(units: Sequence[Unit]) -> str:
    one = "|".join(f"Part {number}, {edit_pattern(unit)}" for number, unit in enumerate(units, 1))
    return rf"({one})(\n({one})){{0,{len(units) + 1}}}"


def parse_parts(reply: Reply, units: Sequence[Unit]) -> list[tuple[Unit, LineEdit]]:
    edits = []
    for found in _PART.finditer(text_of(reply)):
        if not 1 <= (number := int(found[1])) <= len(units):
            raise Unusable("about lines that were not shown")
        edits.append((units[number - 1], parse_edit(Reply(found[2]), units[number - 1])))
    if not edits:
        raise Unusable(NOT_IN_FORM)
    return edits


def declines(reply: Reply) -> bool:
    return bool(re.fullmatch(r"\W*no changes?( needed)?\W*", text_of(reply).splitlines()[-1], re.IGNORECASE))


def parse_file(reply: Reply) -> Source:
    found = _FILE.search(text_of(reply))
    if found is None:
        raise Unusable(NOT_IN_FORM)
    return Source(found["path"].removeprefix("./"), found["code"].encode())


def _range_pattern(unit: Unit) -> str:
    number = "|".join(map(str, range(1, len(unit.lines) + 1)))
    return f"Lines ({number})-({number})"


def _range_in(unit: Unit, found: re.Match[str]) -> tuple[int, int]:
    start, end = sorted(unit.start - 1 + int(number) for number in (found[1], found[2] or found[1]))
    if start < unit.start or end > unit.end:
        raise Unusable("about lines that were not shown")
    return start, end
