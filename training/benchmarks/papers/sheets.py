"""One system's results on one benchmark, case by case: kept, resumed, summed up and compared."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from pydantic import BaseModel

from review.common.errors import InputError
from review.common.files import append_line
from training import processes
from training.benchmarks.quality.scores import share
from training.context import TrainingContext
from training.data.tables import read_table

Values = dict[str, float | None]  # None where there is no answer to score, as when a judge fails
Table = dict[str, Values]  # by case
Case = TypeVar("Case")
_RESAMPLES = 2000


class _Entry(BaseModel):
    benchmark: str
    system: str
    case: str
    values: Values


@dataclass(frozen=True)
class Estimate:
    name: str
    value: float
    low: float
    high: float
    cases: int

    def __str__(self) -> str:
        return f"{self.name}: {self.value:.3f} ({self.low:.3f} to {self.high:.3f}), {self.cases} cases"


@dataclass(frozen=True)
class Sheet:
    benchmark: str  # with all that makes two runs' figures comparable, such as the protocol
    system: str
    path: Path | None
    context: TrainingContext

    def fill(self, cases: Mapping[str, Case], work: Callable[[Case], Values]) -> Table:
        known = self.read(self.path, self.system) if self.path and self.path.exists() else {}
        processes.wait_for_all()

        def scored(name: str) -> tuple[str, Values]:
            entry = _Entry(benchmark=self.benchmark, system=self.system, case=name, values=work(cases[name]))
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
    """With Wilson's interval for a count of successes, and the bootstrap's otherwise."""
    for name in dict.fromkeys(name for values in table.values() for name in values):
        found = [value for values in table.values() if (value := values.get(name)) is not None]
        if found and set(found) <= {0, 1} and " - " not in name:
            [figure] = share(name, found)
            yield Estimate(name, figure.count / figure.of, figure.low, figure.high, figure.of)
        elif found:
            yield bootstrap(name, found, np.mean)


def gains(table: Table, other: Table) -> Iterator[Estimate]:
    """Paired, on the cases that both scored."""
    for name in dict.fromkeys(name for values in table.values() for name in values if " - " not in name):
        pairs = ((values.get(name), other.get(case, {}).get(name)) for case, values in table.items())
        if found := [ours - theirs for ours, theirs in pairs if ours is not None and theirs is not None]:
            yield bootstrap(f"{name}, gain", found, np.mean)


def bootstrap(name: str, cases: Sequence[object], statistic: Callable[[np.ndarray], float]) -> Estimate:
    rows, random = np.array(cases, dtype=float), np.random.default_rng(0)
    drawn = [statistic(rows[random.integers(len(rows), size=len(rows))]) for _ in range(_RESAMPLES)]
    low, high = np.quantile(drawn, [0.025, 0.975])
    return Estimate(name, float(statistic(rows)), float(low), float(high), len(rows))
