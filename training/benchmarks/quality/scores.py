"""From results to figures, each with its 95% interval."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import mean

from review.fix.proposers import guesses
from training.benchmarks.quality.cases import CONTROLS, KINDS, Case
from training.benchmarks.quality.results import Comment, Result
from training.stats import Figure, rate, share

_SHOWN = ("proven", "reproduced", "passes")

Scored = Sequence[tuple[Case, Result]]


def figures(scored: Scored) -> Iterator[Figure]:
    faulty = [result for case, result in scored if case.kind not in CONTROLS]
    controls = [result for case, result in scored if case.kind in CONTROLS]
    for label in dict.fromkeys(c.label for _, result in scored for c in result.comments):
        own = [c for _, result in scored for c in result.comments if c.label == label]
        yield from share(f"{label}: precision", [c.is_on_fault for c in own])
        yield from share(
            f"{label}: recall", [any(c.is_on_fault and c.label == label for c in r.comments) for r in faulty]
        )
        yield from rate(
            f"{label}: comments per control", [sum(c.label == label for c in r.comments) for r in controls]
        )
        yield from share(
            f"{label}: fixes that pass the hidden tests",
            [c.passes_hidden for c in own if c.passes_hidden is not None],
        )
    origins = [c.origin for result in faulty for c in result.comments if c.label == "proven" and c.origin]
    yield from share("proven fixes that the editor wrote", [each not in guesses.ORIGINS for each in origins])
    yield from rate("comments per control", [len(result.comments) for result in controls])
    yield from share(
        "controls that an offered edit breaks",
        [any(c.passes_hidden is False for c in r.comments) for r in controls],
    )
    for kind in KINDS:
        for group, results in _groups(
            [(case, result) for case, result in scored if case.kind == kind]
        ).items():
            if kind in CONTROLS:
                yield from rate(f"{kind}, {group}: comments", [len(result.comments) for result in results])
                continue
            yield from share(f"{kind}, {group}: shown", _having(results, lambda c: c.label in _SHOWN))
            if kind in ("failing", "example"):
                yield from share(
                    f"{kind}, {group}: fixed", _having(results, lambda c: c.passes_hidden is not None)
                )
    yield from share("not finished", [result.problem is not None for _, result in scored])


def costs(scored: Scored) -> dict[str, dict[str, float]]:
    """Means, for each kind of case."""
    by_kind = {kind: [result for case, result in scored if case.kind == kind] for kind in KINDS}
    return {
        kind: {
            name: round(mean(getattr(each, name) for each in results), 1)
            for name in ("tokens", "candidates", "seconds")
        }
        for kind, results in by_kind.items()
        if results
    }


def _having(results: Sequence[Result], test: Callable[[Comment], bool]) -> list[bool]:
    return [any(each.is_on_fault and test(each) for each in result.comments) for result in results]


def _groups(scored: Scored) -> Mapping[str, list[Result]]:
    groups: dict[str, list[Result]] = {"all": [result for _, result in scored]}
    for case, result in scored:
        names = [f"projects ({case.source})", "projects"] if case.is_real else [case.origin]
        for name in names[case.is_real and case.kind in CONTROLS :]:
            groups.setdefault(name, []).append(result)
    return groups
