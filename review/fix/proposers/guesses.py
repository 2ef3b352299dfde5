"""Small edits for a failing check, from the model's probabilities or from no model at all."""

from collections.abc import Iterable, Iterator

from review.change import mutants
from review.fix.search import FixSearch, Proposal
from review.prompts.unit import resampler
from review.prompts.unit.replies import LineEdit

# As the trace names these. The editor writes any other edit.
RESAMPLING, MUTATION = ORIGINS = "resampling", "mutation"


def token_swaps(search: FixSearch) -> Iterator[Proposal]:
    """They take one forward pass and no sampling, so they go before the editor."""
    if _may_go_first(search):
        search.context.progress("  editor: swapping the least likely tokens")
        swaps = resampler.swaps(_doubted_tokens(search))
        yield from _proposals(swaps[: search.context.policy.sampling.swaps_first], RESAMPLING, search)


def guesses_for_small_model(search: FixSearch) -> Iterator[Proposal]:
    """Its probabilities are worth more than its prose."""
    if _may_go_first(search) and _doubted_tokens(search) and not search.context.has_strong_model:
        yield from resampled_lines(search)
        yield from mutations(search)


def resampled_lines(search: FixSearch) -> Iterator[Proposal]:
    if search.request.has_failing_check and (tokens := _doubted_tokens(search)):
        search.context.progress("  editor: resampling the least likely lines")
        yield from _proposals(resampler.resample(search.client, tokens), RESAMPLING, search)


def mutations(search: FixSearch) -> Iterator[Proposal]:
    """In the order of the model's doubts."""
    unit, count = search.request.unit, search.context.policy.sampling.mutations
    if search.request.has_failing_check and count:
        guesses = mutants.guesses(unit.source, _suspect_lines(search), unit.start, unit.end)
        ordered = resampler.likeliest_first(guesses, _all_doubts(search), search.subject.focus)
        yield from _proposals(ordered[:count], MUTATION, search)


def _may_go_first(search: FixSearch) -> bool:
    """Not where a comment says what to do."""
    request = search.request
    return (
        request.has_failing_check and not request.comment and search.context.policy.sampling.swaps_first > 0
    )


def _doubted_tokens(search: FixSearch) -> list[resampler.DoubtedToken]:
    return _all_doubts(search)[: search.context.policy.sampling.unlikely_places]


def _all_doubts(search: FixSearch) -> list[resampler.DoubtedToken]:
    """The client's cache answers all but the first call."""
    if not search.context.policy.sampling.unlikely_places:
        return []
    return resampler.unlikely_places(search.client, search.subject, _suspect_lines(search))


def _suspect_lines(search: FixSearch) -> set[int]:
    changed, failures = set(search.request.unit.changed), search.request.failures
    reached = failures.lines if failures else frozenset[int]()
    return changed & reached or set(reached) or changed


def _proposals(edits: Iterable[LineEdit], origin: str, search: FixSearch) -> Iterator[Proposal]:
    return (Proposal(fix, origin) for fix in search.as_fixes(edits))
