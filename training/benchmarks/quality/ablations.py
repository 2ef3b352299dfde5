"""What each stage adds on a failing test. Each piece of feedback gets its edits once, for all rows."""

from collections.abc import Iterator, Sequence
from math import comb
from statistics import mean

from review.briefing import Briefing
from review.change.fix import Fix
from review.repair import Repair
from review.stack import critic, selector
from review.stack.editor import write_edits
from review.stack.replies import Feedback
from review.survey import survey_tests
from review.suspects import mends_whole_tests
from review.trace import UnitTrace
from review.unit_review import MIN_CONFIDENCE_TO_GUIDE
from training.benchmarks.quality.results import Result, Samples
from training.benchmarks.quality.systems import Sitting


def sample_everything(sitting: Sitting) -> None:
    unit, means, sampling, result = sitting.unit, sitting.means, sitting.policy.sampling, sitting.result
    suspicion = survey_tests(means.verifier, [unit]).suspicions.get(unit)
    if suspicion is None:
        result.problem = "no failure was traced to the function"
        return
    subject = Briefing(sitting.plan, sitting.policy, means).subject(unit, suspicion)
    caller, verdicts = means.caller(UnitTrace(unit.path, unit.start, unit.end)), dict[Fix, bool]()

    def is_proven(fix: Fix) -> bool:
        if fix not in verdicts:
            verdict = means.verifier.verify(means.verifier.formatted(fix), suspicion.failures.keys())
            verdicts[fix] = verdict.label == "proven" and mends_whole_tests(verdict)
        return verdicts[fix]

    def edited(feedback: Feedback | None, score: float | None) -> Samples:
        edits = write_edits(caller, subject, feedback, sampling.edits).usable
        proven = sum(is_proven(edit.as_fix(means.verifier.tree, unit.source)) for edit in edits)
        return Samples(score=score, edits=sampling.edits, proven=proven)

    comments = critic.criticise(caller, subject, sampling.critics).usable
    scores = dict(selector.score(caller, subject, list(dict.fromkeys(filter(None, comments)))).usable)
    result.samples = [edited(each, scores.get(each) if each else None) for each in (None, *comments)]
    for name, search in (("resampling", Repair.try_resampling), ("mutation", Repair.try_mutations)):
        repair = Repair(caller, subject, means.verifier, sampling, means.progress)
        search(repair, suspicion)
        result.sources[name] = repair.best is not None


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
