"""What each stage adds on a failing test. Each piece of feedback gets its edits once, for all rows."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import comb
from statistics import mean

from review.fix.proposers import guesses
from review.fix.request import FixRequest
from review.fix.search import FixSearch, Proposal, Proposer
from review.prompts.unit import critic, selector
from review.prompts.unit.editor import write_edits
from review.prompts.unit.replies import Feedback, LineEdit
from review.prompts.unit.selector import MIN_CONFIDENCE_TO_GUIDE
from review.result.trace import UnitTrace
from training.benchmarks.quality.results import Result, Samples
from training.benchmarks.quality.systems import CaseRun


def sample_everything(case_run: CaseRun) -> None:
    unit, context, result = case_run.unit, case_run.context, case_run.result
    failures, sampling = context.tests.failures.get(unit), context.policy.sampling
    if failures is None:
        result.problem = "no failure was traced to the function"
        return
    request = FixRequest((unit,), must_pass=frozenset(failures.outputs), failures=failures)
    client, subject = context.client([]), context.subject(unit, failures)

    def succeeds(proposer: Proposer) -> bool:
        return any(FixSearch(request, context, UnitTrace.of(unit)).run([proposer]))

    @cache
    def is_proven(edit: LineEdit) -> bool:
        return succeeds(lambda search: [Proposal(fix, "editor") for fix in search.as_fixes([edit])])

    def edited(feedback: Feedback | None, score: float | None) -> Samples:
        edits = write_edits(client, subject, feedback, sampling.edits).usable
        proven = sum(map(is_proven, edits))
        return Samples(score=score, edits=sampling.edits, proven=proven)

    comments = critic.criticise(client, subject, sampling.critics).usable
    scores = dict(selector.score(client, subject, list(dict.fromkeys(filter(None, comments)))).usable)
    result.samples = [edited(each, scores.get(each) if each else None) for each in (None, *comments)]
    result.sources = {
        "resampling": succeeds(guesses.resampled_lines),
        "mutation": succeeds(guesses.mutations),
    }


def ablation_rows(results: Sequence[Result]) -> Iterator[tuple[str, list[float]]]:
    """Each row's chance of a proven fix on each case."""
    cases = [each for each in results if each.samples]
    if not cases:
        return
    most_critics, most_edits = max(len(each.samples) for each in cases) - 1, cases[0].samples[0].edits
    yield "editor, no feedback", [_chance(each.samples[0], most_edits) for each in cases]
    yield (
        "editor, random feedback",
        [mean(_chance(s, most_edits) for s in each.samples[1:] or each.samples) for each in cases],
    )
    for critics in sorted({1, (most_critics + 1) // 2, most_critics}):
        yield (
            f"editor, selected feedback, N={critics}",
            [_chance(_selected(each, critics), most_edits) for each in cases],
        )
    for edits in sorted({1, (most_edits + 1) // 2} - {most_edits}):
        yield (
            f"editor, selected feedback, K={edits}",
            [_chance(_selected(each, most_critics), edits) for each in cases],
        )
    yield (
        "editor, the best feedback in hindsight",
        [float(any(s.proven for s in each.samples)) for each in cases],
    )
    for source in ("resampling", "mutation"):
        yield f"{source} alone", [float(each.sources.get(source, False)) for each in cases]
    yield (
        "editor or resampling",
        [float(e.sources.get("resampling") or _selected(e, most_critics).proven > 0) for e in cases],
    )


def _selected(result: Result, critics: int) -> Samples:
    unaided, *guided = result.samples[: critics + 1]
    believed = [each for each in guided if (each.score or 0) >= MIN_CONFIDENCE_TO_GUIDE]
    return max(believed, key=lambda each: each.score or 0, default=unaided)


def _chance(samples: Samples, edits: int) -> float:
    """That some `edits` of them hold a proven one."""
    return 1 - comb(samples.edits - samples.proven, edits) / comb(samples.edits, edits)
