"""One system's results on one benchmark, case by case: kept, resumed, summed up and compared."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from review.common.errors import InputError
from review.common.files import append_line
from training import processes
from training.context import TrainingContext
from training.data.tables import read_table
from training.stats import Estimate, bootstrap, share

# An int is a judge's rating, even where it is 1. None is no answer to score, as when a judge fails.
Values = dict[str, bool | int | float | None]
Table = dict[str, Values]  # by case
Case = TypeVar("Case")
_TASK_OF_A_LANGUAGE = re.compile(r"^\w+/(\d+)$")  # as in Python/7


class _Entry(BaseModel):
    benchmark: str
    system: str
    case: str
    values: Values


def means_and_gains(table: Table, other: Table) -> Iterator[Estimate]:
    yield from means(table)
    yield from gains(table, other)


@dataclass(frozen=True)
class Benchmark:
    name: str  # with all that makes two runs' figures comparable, such as the protocol
    cases: Mapping[str, Any]
    work: Callable[[Any], Values]
    figures: Callable[[Table, Table], Iterable[Estimate]] = means_and_gains  # of a run, and the one to beat


@dataclass(frozen=True)
class ResultsFile:
    benchmark: str
    system: str
    path: Path | None
    context: TrainingContext

    def fill(self, cases: Mapping[str, Case], work: Callable[[Case], Values]) -> Table:
        known = self.read(self.path, self.system) if self.path and self.path.exists() else {}
        processes.wait_for_all()

        def scored(name: str) -> tuple[str, Values]:
            entry = _Entry(benchmark=self.benchmark, system=self.system, case=name, values=work(cases[name]))
            self.context.require_not_stopped()
            if self.path:
                append_line(self.path, entry.model_dump_json())
            return name, entry.values

        known |= self.context.each("Scoring", [name for name in cases if name not in known], scored)
        return {name: known[name] for name in cases if name in known}

    def read(self, path: Path, system: str | None = None) -> Table:
        if not path.is_file():
            raise InputError(f"{path} is not a file of results")
        table = {}
        for line in read_table(str(path)) if path.stat().st_size else ():
            entry = line.read_as(_Entry)
            if entry.benchmark != self.benchmark:
                raise InputError(
                    f"{line.place} is of {entry.benchmark}, which is never mixed with {self.benchmark}"
                )
            if system not in (None, entry.system):
                raise InputError(f"{line.place} is of another model or setting; name another --results")
            table[entry.case] = entry.values
        return table


def means(table: Table) -> Iterator[Estimate]:
    """With Wilson's interval for a count of independent successes, and the bootstrap's otherwise."""
    for name in dict.fromkeys(name for values in table.values() for name in values):
        found = {case: value for case, values in table.items() if (value := values.get(name)) is not None}
        is_count = " - " not in name and all(e in (0, 1) and type(e) is not int for e in found.values())
        if is_count and len(set(map(task_of, found))) == len(found):
            yield from proportion(name, list(found.values()))
        elif found:
            yield _mean(name, found)


def gains(table: Table, other: Table) -> Iterator[Estimate]:
    """Paired, on the cases that both scored."""
    for name in dict.fromkeys(name for values in table.values() for name in values if " - " not in name):
        pairs = ((case, values.get(name), other.get(case, {}).get(name)) for case, values in table.items())
        if found := {case: new - old for case, new, old in pairs if new is not None and old is not None}:
            yield _mean(f"{name}, gain", found)


def proportion(name: str, successes: Sequence[float]) -> Iterator[Estimate]:
    for figure in share(name, successes):
        yield Estimate(name, figure.count / figure.of, figure.low, figure.high, figure.of)


def _mean(name: str, by_case: Mapping[str, float]) -> Estimate:
    return bootstrap(name, list(by_case.values()), np.mean, list(map(task_of, by_case)))


def task_of(case: str) -> str:
    """A case's name starts with it. One task's cases, in other languages too, are not independent."""
    return _TASK_OF_A_LANGUAGE.sub(r"\1", case.partition(" ")[0])
