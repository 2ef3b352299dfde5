"""The sources of edits, in the order in which a search tries them."""

from review.fix.proposers import conversation, guesses, instruction, open_request, rewrite, unit_editor
from review.fix.search import Proposer

PROPOSERS: tuple[Proposer, ...] = (
    unit_editor.offered_edit,
    guesses.token_swaps,
    guesses.guesses_for_small_model,
    rewrite.rewritten_function,
    unit_editor.edits,
    instruction.edits,
    open_request.edits,
    conversation.edits,
    guesses.resampled_lines,
    guesses.mutations,
    unit_editor.retries,
    unit_editor.edits_across_units,
    instruction.tests_alone,
)
