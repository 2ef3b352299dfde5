"""Which commits may fix a shipped bug, and which of them are worth testing first. Git alone."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from training.benchmarks.escaped.changes import MergedChange, Origin

MAX_FIX_LINES = 60
MAX_CHANGE_LINES = 400
MAX_SUSPECTS = 2
# A fix that lands sooner is a part of the same work, as in a pull request that was rebased.
MIN_TIME_TO_FIX = timedelta(hours=1)

_NUMBER = re.compile(r"(?:#|/pull/|/issues/)(\d+)")
_BLAMES_A_CHANGE = re.compile(r"regress(?!ion test)|\bbroke\b|introduced|restore", re.IGNORECASE)


@dataclass(frozen=True)
class PossibleFix:
    head: str
    origins: Sequence[Origin]  # for each suspect, its longest run of the lines that the fix corrects
    rank: tuple[int, timedelta]  # the lowest is tested first


def may_be_fix(change: MergedChange) -> bool:
    return (
        any(edit.added_lines for edit in change.tests)
        and bool(change.sources)
        and change.size <= MAX_FIX_LINES
    )


def possible_fix(
    fix: MergedChange, origins: Sequence[Origin], changes: Mapping[str, MergedChange]
) -> PossibleFix | None:
    """Its suspects are those of `changes` that wrote most of the corrected lines."""
    written = Counter(each.commit for each in origins for _ in each.lines)
    longest, ranks = [], []
    for commit, count in written.most_common(MAX_SUSPECTS):
        if commit in changes:
            suspect = replace(changes[commit])  # a copy, so that the files that it reads do not pile up
            wait = fix.merged_at - suspect.merged_at
            if wait >= MIN_TIME_TO_FIX and suspect.size <= MAX_CHANGE_LINES:
                longest.append(max((e for e in origins if e.commit == commit), key=lambda e: len(e.lines)))
                ranks.append((-_hints(fix, suspect, count / written.total()), wait))
    return PossibleFix(fix.head, longest, min(ranks)) if longest else None


def _hints(fix: MergedChange, suspect: MergedChange, share: float) -> int:
    """They decide the order alone. Most trials give no case, and each takes an installation."""
    said = fix.description
    is_named = suspect.head[:7] in said or set(_NUMBER.findall(said)) & set(
        _NUMBER.findall(suspect.description)
    )
    changes_behaviour = bool(suspect.tests)
    return 3 * bool(is_named) + 2 * bool(_BLAMES_A_CHANGE.search(said)) + changes_behaviour + (share > 0.5)
