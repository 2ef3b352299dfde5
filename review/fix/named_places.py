"""Where an instruction may apply. A strong model looks further by itself; any other sees only these."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from review.change.exclusions import Exclusions
from review.change.plan import Plan
from review.change.source import Source
from review.change.syntax import language_of, outline
from review.change.units import Unit, unit_around
from review.context.lookups import Lookups
from review.policy import Policy
from review.verify.prose import is_document

_MAX_FILES = 20
_WINDOW_LINES = 40
_MAX_WINDOWS = 4  # of one file


def units_named_in(instruction: str, plan: Plan, policy: Policy) -> list[Unit]:
    """The changed ones, and the files and the definitions in any of these files that it names, which lead."""
    words, units, limits = set(re.findall(r"\w+", instruction)), plan.units, policy.limits
    paths = _paths_in(instruction, plan)[:_MAX_FILES]
    named = [source for path in paths if (source := editable_source(path, plan, policy))]
    for source in dict.fromkeys([*(unit.source for unit in plan.units), *named]):
        for each in outline(source).definitions:
            if each.name.rpartition(".")[2] in words and not any(
                u.source == source and u.start <= each.end and each.start <= u.end for u in units
            ):
                units.append(unit_around(source, each.start, each.end, limits.unit_lines))
    for source in named:
        own = [unit for unit in units if unit.path == source.path]
        units += [] if own and language_of(source.path) else _likeliest_windows(source, own, words)

    def rank(unit: Unit) -> tuple[bool, bool]:
        return unit.own_name not in words, unit.path not in paths

    return sorted((unit for unit in units if not unit.over_limit(limits)), key=rank)


def editable_source(path: str, plan: Plan, policy: Policy) -> Source | None:
    """None for a file that no model may see, or that the review left out, such as a generated one."""
    if any(file.path == path and not file.units for file in plan.files):
        return None
    return Lookups(plan.change, Exclusions(plan.change, policy)).source(plan.change.head.tree, path)


def _paths_in(instruction: str, plan: Plan) -> list[str]:
    """By the end of the path, or bare as `README` is. Of namesakes, a changed one or else the topmost."""
    changed = {file.path for file in plan.files}
    files = sorted(
        plan.change.repository.list_files(plan.change.head.tree),
        key=lambda path: (path not in changed, path.count("/")),
    )
    by_stem = {
        stem: path
        for path in reversed(files)
        if is_document(path) and (stem := PurePosixPath(path).stem).isupper()
    }
    found = []
    for word in dict.fromkeys(re.findall(r"\w[\w./-]*\w", instruction)):
        ending = (path for path in (files if "." in word else ()) if f"/{path}".endswith(f"/{word}"))
        found.append(next(ending, by_stem.get(word.upper())))
    return list(dict.fromkeys(filter(None, found)))


def _likeliest_windows(source: Source, taken: Sequence[Unit], words: Collection[str]) -> list[Unit]:
    """Those with the instruction's rarest words, such as the one that is misspelt."""
    windows = {unit: set(re.findall(r"\w+", "\n".join(unit.lines))) for unit in _windows(source, taken)}
    spread = {word: sum(word in own for own in windows.values()) for word in words}

    def score(unit: Unit) -> float:
        return sum(1 / spread[word] for word in windows[unit].intersection(words))

    return sorted(windows, key=score, reverse=True)[:_MAX_WINDOWS]


def _windows(source: Source, taken: Sequence[Unit]) -> Iterator[Unit]:
    def window_of(line: int) -> int | None:
        return None if any(unit.start <= line <= unit.end for unit in taken) else (line - 1) // _WINDOW_LINES

    for window, numbers in groupby(range(1, len(source.lines) + 1), window_of):
        if window is not None and (lines := tuple(numbers)):
            yield Unit(source, "", False, lines[0], lines[-1], lines, (), ())
