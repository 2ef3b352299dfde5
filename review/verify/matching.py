"""Finding the same test in two runs, though its id differs."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from review.runners.results import WHOLE_SUITE, CheckRun, Outcome, function_of, group_of

_VARYING = re.compile(r"0x[0-9a-f]+|:\d+\b|\bline \d+")  # addresses and line numbers
_Value = TypeVar("_Value")


def matched_to_head(run: CheckRun, head: CheckRun, only: Collection[str] | None = None) -> CheckRun:
    """A run of head's own tests, under head's ids. `only` is what the run was asked for.

    An id can be made from the code under test, a time or a random value. Where a test has lost as many
    ids as it has gained, they are the same cases.
    """
    gone = _by(_template_of, (t for t in head.outcomes if t not in run.outcomes and _is_in(only, t)))
    new = _by(_template_of, (test for test in run.outcomes if test not in head.outcomes))
    names = {
        here: there
        for template, tests in new.items()
        if len(tests) == len(gone[template])
        for here, there in zip(tests, gone[template], strict=True)
    }
    return _with_exit_like(head, _renamed(run, names))


def base_matched_to_head(base: CheckRun, head: CheckRun) -> CheckRun:
    """The base's run, in which each failure that the change moved or renamed has head's id."""
    old = [test for test in base.outcomes if base.fails(test) and not head.fails(test)]
    new = [test for test in head.outcomes if head.fails(test) and not base.fails(test)]
    gone, added = [t for t in old if t not in head.outcomes], [t for t in new if t not in base.outcomes]
    names: dict[str, str] = {}

    def pair(olds: Iterable[str], news: Iterable[str], key: Callable[[CheckRun, str], Hashable]) -> None:
        taken = set(names.values())
        waiting = _by(lambda test: key(base, test), (test for test in olds if test not in names))
        for test in news:
            if test not in taken and (found := key(head, test)) and waiting[found]:
                names[waiting[found].pop(0)] = test

    pair(gone, added, failure_of)
    pair(gone, added, lambda _, test: test.partition("::")[2].rpartition("::")[2])
    # Cases that are named by their position all shift when one is inserted.
    pair(old, new, lambda run, test: (failure := failure_of(run, test)) and (function_of(test), failure))
    return _with_exit_like(head, _renamed(base, names))


def _is_in(only: Collection[str] | None, test: str) -> bool:
    return only is None or test in only


def _template_of(test: str) -> str:
    """What all the ids that one piece of test code can generate have in common."""
    name = test.partition("::")[2]
    if function_of(test) != test:
        return f"{function_of(test)}["
    if " " in name:  # a title, any part of which may be generated
        return f"{group_of(test)}:: "
    return f"{group_of(test)}::{name.partition('/')[0]}/" if "/" in name else test


def failure_of(run: CheckRun, test: str) -> tuple[str, ...]:
    """What it printed, less what says where the test is."""
    own = set(re.findall(r"\w+", function_of(test)))
    words = re.findall(r"\w+", _VARYING.sub("", run.messages.get(test, "")))
    return tuple(word for word in words if word not in own)


def _by(key: Callable[[str], Hashable], tests: Iterable[str]) -> defaultdict[Hashable, list[str]]:
    found = defaultdict[Hashable, list[str]](list)
    for test in tests:
        found[key(test)].append(test)
    return found


def _renamed(run: CheckRun, names: Mapping[str, str]) -> CheckRun:
    def moved(by_test: Mapping[str, _Value]) -> dict[str, _Value]:
        kept = {test: value for test, value in by_test.items() if test not in names}
        return kept | {names[test]: value for test, value in by_test.items() if test in names}

    if not names:
        return run
    return replace(
        run,
        outcomes=moved(run.outcomes),
        messages=moved(run.messages),
        subtests=moved(run.subtests),
        blocked=moved(run.blocked),
        unloaded=frozenset(names.get(test, test) for test in run.unloaded),
        expected_failures=frozenset(names.get(test, test) for test in run.expected_failures),
    )


def _with_exit_like(head: CheckRun, run: CheckRun) -> CheckRun:
    """Where head's command fails though none of its tests does, the command is a test of its own."""
    if run.exit_code_only or WHOLE_SUITE in run.unloaded:
        return run
    outcomes: dict[str, Outcome] = {test: each for test, each in run.outcomes.items() if test != WHOLE_SUITE}
    if WHOLE_SUITE in head.outcomes and WHOLE_SUITE not in head.unloaded and not head.exit_code_only:
        outcomes[WHOLE_SUITE] = "failed" if run.cut_short else "passed"
    return replace(run, outcomes=outcomes)
