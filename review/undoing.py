"""Edits that would make a test pass by taking back what the change set out to do."""

import re
from collections import defaultdict
from difflib import SequenceMatcher

from review.briefing import Briefing
from review.change.fix import Fix
from review.change.source import Source
from review.change.syntax import code_tokens, lines_of, parse, text_of
from review.change.units import Unit
from review.probes.claims import claim_of
from review.probes.comparing import restores_base

UNDOES = "it undoes the change"
_LITERAL = re.compile(r"integer|float|number|int_literal|string_content|string_fragment")


def undoes_purpose(fix: Fix, briefing: Briefing) -> bool:
    return any(_undoes(fix, unit, briefing) for unit in briefing.units if unit.path in fix.files)


def _undoes(fix: Fix, unit: Unit, briefing: Briefing) -> bool:
    base, fixed = (
        briefing.means.verifier.on_base(unit.old_path),
        Source(unit.path, fix.files[unit.path] or b""),
    )
    edit = next(each for each in fix.edits if each.path == unit.path)
    inside = [each for each in edit.replacements if each.start <= unit.end + 1 and unit.start <= each.end + 1]
    if base is None or not inside:
        return False
    shift = inside[0].new_start - inside[0].start
    growth = sum(len(each.lines) - (each.end - each.start + 1) for each in inside)
    span = range(unit.start + shift, unit.end + shift + growth + 1)
    own = range(unit.start, unit.end + 1)
    if _differs(base, unit.source, own) and not _differs(base, fixed, span):
        return True
    story = briefing.change.story(unit.path)
    named = {
        each
        for each in _literals(unit.source, own)
        if re.search(rf"(?<![\w#.]){re.escape(each)}(?!\w|\.\d)", story)
    }
    was = set(re.findall(r"[\w.]+", " ".join(unit.removed)))
    if unit.removed and named - was - _literals(fixed, span):
        return True
    # Where the change is to leave behaviour alone, bringing the base's back is the very fix.
    probe = briefing.probe(unit) if claim_of(story) == "changed" else None
    return probe is not None and restores_base(probe, fix)


def _differs(base: Source, source: Source, span: range) -> bool:
    """In code, within these lines of the second."""
    old, new = _code_by_line(base), _code_by_line(source)
    numbers = [*new, len(source.lines) + 1]
    for tag, _, _, first, last in SequenceMatcher(
        None, list(old.values()), list(new.values()), autojunk=False
    ).get_opcodes():
        lines = numbers[first:last] or numbers[max(first - 1, 0) : first + 1]
        if tag != "equal" and any(line in span for line in lines):
            return True
    return False


def _code_by_line(source: Source) -> dict[int, str]:
    root = parse(source)
    if root is None:
        return {number: line.strip() for number, line in enumerate(source.lines, 1) if line.strip()}
    lines: dict[int, str] = defaultdict(str)
    for token in code_tokens(root):
        line = lines_of(token)[0]
        lines[line] += (" " if lines[line] else " " * (token.start_point[1] + 1)) + text_of(token)
    return lines


def _literals(source: Source, span: range) -> set[str]:
    root = parse(source)
    tokens = (each for each in code_tokens(root) if _LITERAL.fullmatch(each.type)) if root else ()
    return {text for each in tokens if lines_of(each)[0] in span and len(text := text_of(each).strip()) > 1}
