"""Edits compared by what they do on further inputs: with each other, with head, and for speed."""

from collections.abc import Sequence
from dataclasses import dataclass

from review.change.fix import Fix
from review.probes.calls import CallResult, Value, is_number
from review.probes.driver import PATIENT_SECONDS
from review.probes.probe import ProbedFunction

_SCALES = (10, 100, 1000)
_LONG_ENOUGH = 0.005
_TIMINGS = 5
_FASTER = 1.25


def alike_on_written_calls(probe: ProbedFunction, proven: Fix, others: Sequence[Fix]) -> list[Fix]:
    """Those that do as the proven fix does on the calls in tests and examples, and so may pass too."""
    path = probe.unit.path
    fixes = [fix for fix in (proven, *others) if list(fix.files) == [path]]
    if len(fixes) < 2 or fixes[0] != proven or not probe.written:
        return []
    first, *rest = probe.driver.run_on_versions(probe.written, [fix.files[path] or b"" for fix in fixes])
    wanted = list(map(_essence, first))
    if wanted == list(map(_essence, probe.on_head(probe.written))):
        return []  # these calls are not the ones that show the fault
    return [
        fix for fix, outcomes in zip(fixes[1:], rest, strict=True) if list(map(_essence, outcomes)) == wanted
    ]


def restores_base(probe: ProbedFunction, fix: Fix) -> bool:
    """Whether, with the fix, no input tells the function from the base's."""
    old, calls = probe.old, probe.inputs
    if old is None or len(old.parameters) != len(probe.target.parameters):
        return False
    sides = probe.on_base(calls), probe.driver.run(calls, fix.files)
    base, fixed, head = (list(map(_essence, outcomes)) for outcomes in (*sides, probe.on_head(calls)))
    return fixed == base != head


def most_agreed(probe: ProbedFunction, fixes: Sequence[Fix]) -> Fix:
    """The fix whose results the others share most often; then the one that fails least; then the smallest."""
    calls = [call for call in probe.inputs if probe.preconditions.is_usual(call)]
    results = {fix: list(map(_essence, probe.driver.run(calls, fix.files))) for fix in fixes}

    def merit(fix: Fix) -> tuple[int, int, int]:
        own = results[fix]
        shared = sum(
            a == b for other in results.values() for a, b in zip(own, other, strict=True) if a[0] == "value"
        )
        return shared, sum(kind == "value" for kind, *_ in own), -fix.size

    return max(fixes, key=merit)


def change_of_behaviour(probe: ProbedFunction, fix: Fix) -> str | None:
    """For an edit that should make none."""
    calls = probe.inputs
    for call, head, edited in zip(
        calls, probe.on_head(calls), probe.driver.run(calls, fix.files), strict=True
    ):
        is_comparable = head.kind == "value" or head.is_deliberate
        if is_comparable and _essence(head) != _essence(edited):
            again = probe.driver.run([call] * 3, {})
            if all(_essence(each) == _essence(head) for each in again):
                return f"it changes behaviour: {probe.show(call)} {edited or 'fails'}, and without it {head}"
    return None


def _essence(outcome: CallResult) -> tuple[str, str, str]:
    return outcome.kind, outcome.key, outcome.arguments_after


@dataclass(frozen=True)
class Timing:
    before: float
    after: float
    scale: int

    @property
    def is_faster(self) -> bool:
        return self.before > _FASTER * self.after

    def __str__(self) -> str:
        return (
            f"Timed on an input {self.scale} times the size of a known one, the best of {_TIMINGS} calls "
            f"takes {self.before * 1000:.3g} ms without the edit and {self.after * 1000:.3g} ms with it"
        )


def time_edit(probe: ProbedFunction, fix: Fix) -> Timing | None:
    """None where no input can be made large enough to time."""
    working = [c for c, o in zip(probe.inputs, probe.on_head(probe.inputs), strict=True) if o.kind == "value"]
    seed = max(working[:10], key=lambda call: len(repr(call)), default=None)
    for scale in _SCALES if seed else ():
        assert seed is not None
        has_items = any(isinstance(value, list | str) and value for value in seed.values)
        call = seed
        for position, value in enumerate(seed.values):
            call = call.with_value(position, _enlarged(value, scale, has_items))
        before = probe.driver.run([call] * _TIMINGS, {}, PATIENT_SECONDS)
        if any(each.kind != "value" for each in before):
            return None
        if (best := min(each.seconds for each in before)) >= _LONG_ENOUGH:
            after = probe.driver.run([call] * _TIMINGS, fix.files, PATIENT_SECONDS)
            is_same = all(_essence(each) == _essence(before[0]) for each in after)
            return Timing(best, min(each.seconds for each in after), scale) if is_same else None
    return None


def _enlarged(value: Value, scale: int, has_items: bool) -> Value:
    """Copies of items differ, as repeats would flatter a quadratic search."""
    if isinstance(value, str):
        return value * scale
    if isinstance(value, list):
        step = 1 + max((abs(item) for item in value if is_number(item)), default=0)
        return [
            item + copy * step if is_number(item) else f"{item}{copy}" if isinstance(item, str) else item
            for copy in range(scale)
            for item in value
        ]
    return value * scale if is_number(value) and not has_items else value
