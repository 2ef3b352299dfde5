"""Running many scripts in one process, to pick the few that are worth a probe. It shows nothing by itself."""

from collections.abc import Callable, Sequence

from pydantic import BaseModel

from review.verify.probe_runner import ProbeRunner
from review.verify.recording.script import Script
from review.verify.suite import Files

Harness = Callable[[Sequence[Script], float, str], list[tuple[str, list[int]]]]


class Outcome(BaseModel, frozen=True):
    output: int | None = None  # a digest; None where it did not end normally
    error: str = ""  # its type
    place: int = 0  # a digest
    is_accident: bool = False  # and not the code's way of refusing an input
    reaches: bool = False  # a changed line, where the files say so


HANG = Outcome(error="Hang", is_accident=True)


def screen(
    scripts: Sequence[Script], harness: Harness, runner: ProbeRunner, files: Files, seconds: float
) -> list[Outcome | None]:
    """None for one that there was no time for. `seconds` must be well within a probe's own limit."""
    outcomes: list[Outcome | None] = [None] * len(scripts)
    if not scripts:
        return outcomes
    probes = harness(scripts, seconds, str(runner.environment.workspace.places.tree))
    for (_, numbers), result in zip(probes, runner.run([text for text, _ in probes], files), strict=True):
        seen = list(filter(None, map(_read, result.output.splitlines())))
        if result.hangs and Outcome() not in seen:
            seen.append(HANG)
        for number, outcome in zip(numbers, seen, strict=False):
            outcomes[number] = outcome if outcome != Outcome() else None
    return outcomes


def _read(line: str) -> Outcome | None:
    try:
        return Outcome.model_validate_json(line)
    except ValueError:  # something that the project printed
        return None
