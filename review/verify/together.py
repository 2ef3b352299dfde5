"""One run of the whole suite for all the fixes that the affected tests back."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from review.change.fix import Fix, combine
from review.verify.comparison import Comparison
from review.verify.evidence import Verdict, judge
from review.verify.whole_suite import WholeSuite


def confirm_together(
    fixes: Mapping[Fix, Verdict], suites: Sequence[WholeSuite]
) -> Iterator[tuple[Fix, Verdict]]:
    """Each fix with its final verdict. Where a joint run objects, each of its fixes gets a run of its own."""
    for group in _that_can_be_joined(list(fixes)):
        verdicts = _confirm({fix: fixes[fix] for fix in group}, suites)
        if len(group) == 1 or all(each.backs_fix for each in verdicts.values()):
            yield from verdicts.items()
        else:
            for fix in group:
                yield from _confirm({fix: fixes[fix]}, suites).items()


def _that_can_be_joined(fixes: Sequence[Fix]) -> list[list[Fix]]:
    groups: list[list[Fix]] = []
    for fix in fixes:
        if group := next((each for each in groups if combine([*each, fix])), None):
            group.append(fix)
        else:
            groups.append([fix])
    return groups


def _confirm(fixes: Mapping[Fix, Verdict], suites: Sequence[WholeSuite]) -> dict[Fix, Verdict]:
    joined = combine(list(fixes))
    assert joined is not None
    names = {
        each.head.suite for v in fixes.values() for each in v.evidence.comparisons if each.head.is_partial
    }
    runs = {each.suite.name: (each, each.compare_on(joined)) for each in suites if each.suite.name in names}
    others = f"{len(fixes) - 1} other {'fix' if len(fixes) == 2 else 'fixes'}"
    caveats = [f"the whole suite ran with this and {others} together"] if len(fixes) > 1 else []

    def widened(part: Comparison) -> Comparison:
        if not part.head.is_partial:
            return part
        suite, whole = runs[part.head.suite]
        whole = replace(whole, unreached=part.unreached, flaky=whole.flaky | part.flaky)
        unseen = set(whole.fixed) - set(part.fixed)
        # A test outside the part is put down to this fix only where no other can have fixed it.
        if part.fixed and len(fixes) == 1:
            unseen = set(suite.unsteady_failures(unseen & whole.head.outcomes.keys()))
        return whole.without(unseen)

    return {
        fix: judge(
            replace(
                verdict.evidence,
                comparisons=tuple(map(widened, verdict.evidence.comparisons)),
                caveats=(*verdict.evidence.caveats, *caveats),
            )
        )
        for fix, verdict in fixes.items()
    }
