"""Edits from the model's probabilities: rewrite the code where it would most have liked another token."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from review.change.disclosure import redacted_lines
from review.change.mutants import Mutant
from review.change.syntax import declared_names, prose_lines
from review.common.redaction import REDACTED, holds_secret
from review.llm.client import ModelClient
from review.llm.protocol import Request, Token
from review.prompts.unit.replies import LineEdit
from review.prompts.unit.subject import Subject

MAX_LINE_TOKENS = 40
MAX_RIVALS_AT_ONE_PLACE = 2
_FOCUS_BONUS = _RIVAL_BONUS = 2.0  # in nats, as surprise is


@dataclass(frozen=True)
class DoubtedToken:
    text: str  # all that the model read
    token: Token
    rival: str
    line: int

    @property
    def surprise(self) -> float:
        return self.token.alternatives[self.rival] - self.token.logprob

    @property
    def column(self) -> int:
        return self.token.offset - self.text.rfind("\n", 0, self.token.offset) - 1

    @property
    def prefix(self) -> str:
        return self.text[: self.token.offset] + self.rival

    def ending_with(self, rest: str) -> LineEdit:
        line = self.prefix.rpartition("\n")[2] + rest.partition("\n")[0]
        return LineEdit(self.line, self.line, (line.rstrip(),))


def unlikely_places(
    client: ModelClient, subject: Subject, suspect_lines: Collection[int]
) -> list[DoubtedToken]:
    """The most surprising first, from one forward pass. Those in the subject's focus are favoured."""
    unit = subject.unit
    preamble = "".join(f"{line}\n" for line in subject.imports) + ("\n\n" if subject.imports else "")
    code = redacted_lines(unit.source)[unit.start - 1 : unit.end]
    text = preamble + "".join(f"{line}\n" for line in code)
    masked = {number for number, line in enumerate(code, unit.start) if REDACTED in line}
    lines = set(suspect_lines) - prose_lines(unit.source) - masked
    # Where more would be masked on the way to the model, its offsets would not be this text's.
    if not lines or holds_secret(text) or subject.is_excluded:
        return []
    # Nothing foretells a new name, so it always looks unlikely, and changing it there only breaks its uses.
    first_mentions = (
        re.search(rf"\b{re.escape(name)}\b", text)
        for name in declared_names(unit.source, unit.start, unit.end)
    )
    namings = {offset for mention in first_mentions if mention for offset in range(*mention.span())}
    found = []
    for token in client.read("editor", text):
        line = unit.start + text.count("\n", len(preamble), token.offset)
        if (
            token.offset >= len(preamble)
            and line in lines
            and token.offset + len(token.text) - 1 not in namings
        ):
            found += [DoubtedToken(text, token, rival, line) for rival in _rivals(token)]
    return sorted(found, key=lambda place: -place.surprise - _FOCUS_BONUS * (place.line in subject.focus))


def likeliest_first(
    mutants: Sequence[Mutant], places: Sequence[DoubtedToken], focus: Collection[int]
) -> list[LineEdit]:
    """By how much the model doubts the tokens that each one replaces."""

    def merit(mutant: Mutant) -> float:
        first, last = mutant.column, mutant.column + len(mutant.before)
        doubts = [
            place.surprise + _RIVAL_BONUS * (place.rival.strip() == mutant.after)
            for place in places
            if place.line == mutant.line
            and first < place.column + len(place.token.text)
            and place.column <= last
        ]
        is_renaming = mutant.before.isidentifier() and mutant.after.isidentifier()
        return max(doubts, default=-_FOCUS_BONUS) + _FOCUS_BONUS * ((mutant.line in focus) - is_renaming)

    ranked = sorted(mutants, key=merit, reverse=True)
    return [LineEdit(each.line, each.line, (each.text,) if each.text.strip() else ()) for each in ranked]


def swaps(places: Sequence[DoubtedToken]) -> list[LineEdit]:
    """Each changes one token, so nothing has to be generated."""
    return [
        p.ending_with(p.text[p.token.offset + len(p.token.text) :])
        for p in places
        if "\n" not in p.token.text
    ]


def resample(client: ModelClient, places: Sequence[DoubtedToken]) -> list[LineEdit]:
    """Up to two edits a place: the token swapped, and the line finished afresh."""
    requests = [Request(place.prefix, MAX_LINE_TOKENS, stop="\n") for place in places]
    edits = []
    for place, [ending] in zip(places, client.generate("editor", requests), strict=True):
        edits += [*swaps([place]), *([] if ending.cut_off else [place.ending_with(ending.text)])]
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
