"""Edits that would make a test pass by taking back what the change set out to do."""

import re
from collections import defaultdict
from contextlib import suppress
from difflib import SequenceMatcher

from review.change.fix import FileEdit, Fix
from review.change.source import Source
from review.change.syntax import code_tokens, lines_of, parse, text_of
from review.change.units import Unit
from review.common.errors import PromptRefused
from review.context.review_context import ReviewContext
from review.prompts.change import intent
from review.prompts.unit.replies import Unusable
from review.verify.inputs.comparing import restored_by

UNDOES = "it undoes the change"
_EVEN_ODDS, _UNLIKELY = 0.5, 0.1
_LITERAL = re.compile(r"integer|float|number|int_literal|string_content|string_fragment")


def undoes_purpose(fix: Fix, context: ReviewContext) -> bool:
    units = (unit for unit in context.plan.units if any(unit.path == edit.path for edit in fix.edits))
    return any(_takes_back_a_file(edit, context) for edit in fix.edits) or any(
        _undoes(fix, unit, context) for unit in units
    )


def _takes_back_a_file(edit: FileEdit, context: ReviewContext) -> bool:
    """It deletes a file that the change adds, or gives one its old name back."""
    on_base = context.verifier.on_base
    if edit.before is None or edit.is_in_place or on_base(edit.path):
        return False
    return edit.after is None or on_base(edit.target) is not None


def _undoes(fix: Fix, unit: Unit, context: ReviewContext) -> bool:
    edit = next(each for each in fix.edits if each.path == unit.path)
    base, fixed = context.verifier.on_base(unit.old_path), Source(unit.path, edit.after or b"")
    inside = [each for each in edit.replacements if each.start <= unit.end + 1 and unit.start <= each.end + 1]
    if base is None or not inside:
        return False
    shift = inside[0].new_start - inside[0].start
    growth = sum(len(each.lines) - (each.end - each.start + 1) for each in inside)
    span = range(unit.start + shift, unit.end + shift + growth + 1)
    own = range(unit.start, unit.end + 1)
    if _differs(base, unit.source, own) and not _differs(base, fixed, span):
        return True
    stated_intent = context.plan.change.stated_intent(unit.path)
    named = {
        each
        for each in _literals(unit.source, own)
        if re.search(rf"(?<![\w#.]){re.escape(each)}(?!\w|\.\d)", stated_intent)
    }
    was = set(re.findall(r"[\w.]+", " ".join(unit.removed)))
    if unit.removed and named - was - _literals(fixed, span):
        return True
    return _restores_what_was_meant_to_change(fix, unit, context)


def _restores_what_was_meant_to_change(fix: Fix, unit: Unit, context: ReviewContext) -> bool:
    """Where the change is to leave behaviour alone, bringing the base's back is the very fix."""
    function = context.function(unit)
    if function is None or (restored := restored_by(function, fix)) is None:
        return False
    call, base, head = restored
    if context.has_strong_model:
        difference = intent.Claim(intent.A_MISTAKE, function.show(call), str(base), str(head))
        with suppress(Unusable, PromptRefused):
            client = context.base_client(context.exchanges)
            return intent.judge(client, context.brief([unit]), [difference])[0].probability < _EVEN_ODDS
    refactors = context.probability_of_refactoring
    return function.is_redocumented or (refactors is not None and refactors < _UNLIKELY)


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
