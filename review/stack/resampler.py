"""Edits from the model's probabilities: rewrite the code where it would most have liked another token."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from review.change.syntax import declared_names, prose_lines
from review.models.protocol import Request, Token
from review.redaction import redact
from review.stack.caller import Caller
from review.stack.prompts import Subject
from review.stack.replies import LineEdit

MAX_LINE_TOKENS = 40
MAX_RIVALS_AT_ONE_PLACE = 2


@dataclass(frozen=True)
class _Place:
    token: Token
    rival: str
    line: int
    line_start: int

    @property
    def surprise(self) -> float:
        return self.token.alternatives[self.rival] - self.token.logprob


def resample(caller: Caller, subject: Subject, suspect_lines: Collection[int], places: int) -> list[LineEdit]:
    """Up to two edits a place, likeliest first: the token swapped, and the line finished afresh."""
    unit = subject.unit
    preamble = "".join(f"{line}\n" for line in subject.imports) + ("\n\n" if subject.imports else "")
    text = preamble + "".join(f"{line}\n" for line in unit.lines)
    lines = set(suspect_lines) - prose_lines(unit.source)
    if not lines or not places or redact(text) != text:  # raw text goes to the model as it is
        return []
    # Nothing foretells a new name, so it always looks unlikely, and changing it there only breaks its uses.
    first_mentions = (
        re.search(rf"\b{re.escape(name)}\b", text)
        for name in declared_names(unit.source, unit.start, unit.end)
    )
    namings = {offset for mention in first_mentions if mention for offset in range(*mention.span())}
    found = []
    for token in caller.read("editor", text):
        line = unit.start + text.count("\n", len(preamble), token.offset)
        line_start = text.rfind("\n", 0, token.offset) + 1
        if (
            token.offset >= len(preamble)
            and line in lines
            and token.offset + len(token.text) - 1 not in namings
        ):
            found += [_Place(token, rival, line, line_start) for rival in _rivals(token)]
    chosen = sorted(found, key=lambda place: -place.surprise)[:places]

    requests = [Request(text[: p.token.offset] + p.rival, MAX_LINE_TOKENS, stop="\n") for p in chosen]
    edits = []
    for place, [ending] in zip(chosen, caller.generate("editor", requests), strict=True):
        start = text[place.line_start : place.token.offset] + place.rival
        if "\n" not in place.token.text:
            rest = text[place.token.offset + len(place.token.text) :].partition("\n")[0]
            edits.append(LineEdit(place.line, place.line, (start + rest,)))
        if not ending.cut_off:
            edits.append(
                LineEdit(place.line, place.line, ((start + ending.text.partition("\n")[0]).rstrip(),))
            )
    return edits


def _rivals(token: Token) -> list[str]:
    """Alternatives that differ by more than white space."""
    if token.text.isspace() and "\n" not in token.text:
        return []
    best: dict[str, str] = {}
    for rival in sorted(token.alternatives, key=lambda rival: -token.alternatives[rival]):
        if rival.strip() not in ("", token.text.strip()) and rival.isprintable() and "\ufffd" not in rival:
            best.setdefault(rival.strip(), rival)
    return list(best.values())[:MAX_RIVALS_AT_ONE_PLACE]
