"""The editor writes small edits, each a replacement of one range of lines."""

import re
from dataclasses import dataclass, replace

from review.change.units import Unit
from review.models.protocol import Request
from review.stack.caller import Caller
from review.stack.prompts import MAX_FAILURE, Subject, describe_lines, render
from review.stack.replies import Feedback, LineEdit, Sampled, edit_fence, edit_pattern, parse_all, parse_edit

TEMPERATURE = 0.7
TOP_P = 0.95
MAX_TOKENS = 1024
_LINE_NUMBER = re.compile(r"^\d+\|( |$)")


@dataclass(frozen=True)
class FailedAttempt:
    patch: str
    output: str


def write_edits(
    caller: Caller,
    subject: Subject,
    feedback: Feedback | None,
    samples: int,
    failed: FailedAttempt | None = None,
) -> Sampled[LineEdit]:
    unit = subject.unit
    prompt = render(
        "editor",
        subject,
        comment=feedback.text if feedback else "",
        lines=describe_lines(range(feedback.start, feedback.end + 1)) if feedback else "",
        failed_patch=failed.patch if failed else "",
        failed_output=failed.output[-MAX_FAILURE:] if failed else "",
        fence=edit_fence(unit),
    )
    room = min(MAX_TOKENS, 96 + sum(map(len, unit.lines)) // 3)  # enough to rewrite a short unit whole
    [replies] = caller.generate(
        "editor", [Request(prompt, room, samples, TEMPERATURE, TOP_P, edit_pattern(unit))]
    )
    return parse_all(replies, lambda reply: _indented(_unnumbered(parse_edit(reply, unit)), unit))


def _unnumbered(edit: LineEdit) -> LineEdit:
    """Models often copy the prompt's line numbers along with the code."""
    if not all(_LINE_NUMBER.match(line) for line in edit.lines):
        return edit
    return replace(edit, lines=tuple(_LINE_NUMBER.sub("", line) for line in edit.lines))


def _indented(edit: LineEdit, unit: Unit) -> LineEdit:
    """Models often write a nested line flush left, as they would in a snippet."""
    old = next((line for line in unit.source.between(edit.start, edit.end) if line.strip()), "")
    new = next((line for line in edit.lines if line.strip()), "")
    if new[:1].isspace():
        return edit
    indent = old[: len(old) - len(old.lstrip())]
    return replace(edit, lines=tuple(indent + line if line.strip() else line for line in edit.lines))
