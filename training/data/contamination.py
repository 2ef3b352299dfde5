"""Keeping benchmarks' problems out of training."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from review.common.errors import InputError
from training.data.tables import Line, read_table

_BENCHMARK = re.compile(r"human.?eval|codal.?bench", re.IGNORECASE)
_TASK = re.compile(r"(HumanEval|Python|JavaScript|Go|Java|CPP|Rust)/\d+")
_COLUMN = re.compile(r"canonical_solution|buggy_solution|gpt-4-turbo_response")
_TEXTS = ("prompt", "instruction", "docstring", "canonical_solution")
_WORDS = 8
_FEWEST_PHRASES = 5


def refuse_benchmark_name(source: str) -> None:
    if _BENCHMARK.search("/".join(source.split("/")[-2:])):
        raise InputError(f"{source} is a benchmark, and Cupper does not train on a benchmark's problems")


def refuse_benchmark_row(line: Line) -> None:
    names = (str(line.columns.get(column)) for column in ("task_id", "problem_id"))
    if any(map(_COLUMN.fullmatch, line.columns)) or any(map(_TASK.fullmatch, names)):
        raise InputError(f"{line.place}: this is a benchmark's problem, and Cupper does not train on those")


class Benchmarks:
    """A text holds a problem if it has half of the eight-word phrases of its statement or its solution."""

    def __init__(self, sources: Iterable[str]) -> None:
        self._owners, self._sizes = defaultdict[str, list[int]](list), list[int]()
        for line in (line for source in sources for line in read_table(source, "test")):
            for phrases in (_phrases(str(line.columns.get(column) or "")) for column in _TEXTS):
                if len(phrases) >= _FEWEST_PHRASES:
                    for phrase in phrases:
                        self._owners[phrase].append(len(self._sizes))
                    self._sizes.append(len(phrases))

    def are_in(self, *texts: str) -> bool:
        phrases = set[str]().union(*map(_phrases, texts)) if self._sizes else ()
        shared = Counter(owner for phrase in phrases for owner in self._owners.get(phrase, ()))
        return any(2 * count >= self._sizes[owner] for owner, count in shared.items())


def _phrases(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return {" ".join(words[start : start + _WORDS]) for start in range(len(words) - _WORDS + 1)}
