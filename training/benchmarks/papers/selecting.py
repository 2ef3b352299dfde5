"""How well the selector tells true suspicions from false ones, on rows that runs or people labelled."""

from collections.abc import Iterator, Mapping
from functools import partial

from review.common.errors import InputError
from review.llm.client import cache_key
from review.llm.protocol import Request, Role
from review.prompts.unit.replies import parse_all
from review.prompts.unit.selector import probability_of_yes
from training.benchmarks.papers.results import Benchmark, Table, Values, task_of
from training.context import LeftOut, TrainingContext
from training.data.examples import Example
from training.data.shapes import example_in
from training.data.tables import read_table
from training.stats import Estimate, auc_estimate

_SCORE, _IS_TRUE = "score", "is true"


def benchmark(
    source: str, limit: int | None, adapters: Mapping[Role, str], context: TrainingContext
) -> Benchmark:
    cases = {}
    for line in (each for each in read_table(source) if each.columns.get("role") == "selector"):
        example = example_in(line)
        # One function's rows are alike, so they are resampled together.
        group = cache_key(line.columns.get("repository"), line.columns.get("function") or example.problem)
        cases[f"{group[:16]} {cache_key(example.prompt)[:16]}"] = example
    chosen = dict(list(cases.items())[:limit])
    if {each.good for each in chosen.values()} != {"Yes", "No"}:
        raise InputError(
            f"{source} lacks rows for the selector that say Yes and that say No; `cupper data mine` and "
            "`cupper feedback export --format selector` write them"
        )
    return Benchmark("The selector", chosen, partial(_score, adapters=adapters, context=context), _rankings)


def _score(example: Example, adapters: Mapping[Role, str], context: TrainingContext) -> Values:
    [replies] = context.client(adapters).generate(
        "selector", [Request(example.prompt, 1, wants_first_token=True)]
    )
    if not (scores := parse_all(replies, probability_of_yes).usable):
        raise LeftOut("the answer was neither yes nor no")
    return {_SCORE: scores[0], _IS_TRUE: example.good == "Yes"}


def _rankings(table: Table, other: Table) -> Iterator[Estimate]:
    def scores(of: Table, cases: list[str]) -> list[float]:
        return [float(of[each][_SCORE] or 0) for each in cases]

    for name, cases, baseline in (
        ("AUC", [*table], None),
        ("AUC, gain", [e for e in table if e in other], other),
    ):
        labels = [bool(table[each][_IS_TRUE]) for each in cases]
        if len(set(labels)) == 2:
            before = scores(baseline, cases) if baseline else None
            yield auc_estimate(name, scores(table, cases), labels, list(map(task_of, cases)), before)
