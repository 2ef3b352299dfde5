"""Where a failure points: its traceback, and the lines that failing tests run and passing ones do not."""

import math
import re
from collections.abc import Collection, Iterator, Mapping

from review.change.source import Source
from review.change.units import Unit, unit_around
from review.toolchains.project import Tree
from review.verify.guards.protected import protected_as

_FRAME = re.compile(r'File "([^"\n]+)", line (\d{1,9})|([^\s:"\'()]+\.\w+):(\d{1,9})')


def frames_in(output: str) -> list[tuple[str, int]]:
    return [(quoted or bare, int(line or other)) for quoted, line, bare, other in _FRAME.findall(output)]


def is_same_file(printed: str, path: str) -> bool:
    """A runner prints paths from its own folder, or from the root of the sandbox."""
    printed = printed.removeprefix("./")
    return printed == path or printed.endswith(f"/{path}") or path.endswith(f"/{printed}")


def ochiai(failing: Collection[frozenset[int]], passing: Collection[frozenset[int]]) -> dict[int, float]:
    """Each line's score, from the lines that each test reached."""
    scores = {}
    for line in frozenset[int]().union(*failing):
        failed, passed = (sum(line in each for each in runs) for runs in (failing, passing))
        scores[line] = failed / math.sqrt(len(failing) * (failed + passed))
    return scores


def focus_of(unit: Unit, scores: Mapping[int, float], outputs: Collection[str]) -> frozenset[int]:
    """Empty where nothing sets some of its lines apart."""
    best = {line for line, score in scores.items() if score == max(scores.values())}
    raised = {
        line
        for output in outputs
        for path, line in frames_in(output)
        if is_same_file(path, unit.path) and unit.start <= line <= unit.end
    }
    return frozenset(raised | (best if 2 * len(best) <= len(scores) else set()))


def functions_in_traceback(output: str, tree: Tree, max_lines: int) -> Iterator[Unit]:
    """The project's own, changed or not."""
    for printed, line in frames_in(output):
        paths = [path for path in tree.files if is_same_file(printed, path)]
        path = printed if printed in paths else max(paths, key=len, default=None)
        source = Source(path, tree.read(path) or b"") if path and not protected_as(path, tree) else None
        if source and 1 <= line <= len(source.lines):
            yield unit_around(source, line, line, max_lines)
