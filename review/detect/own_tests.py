"""How well a change's tests test it. No model is asked, and what is learnt goes in the summary."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pathspec import GitIgnoreSpec
from tree_sitter import Node

from review.change.fix import FileEdit
from review.change.mutants import slips, spread_over_lines
from review.change.source import Source
from review.change.syntax import code_tokens, is_prose_file, parse, text_of
from review.change.units import Unit
from review.context.review_context import ReviewContext
from review.policy import ProbePolicy
from review.result.events import Note
from review.result.finding import Finding
from review.runners.results import CheckRun
from review.verify.baseline import Baseline
from review.verify.comparison import Comparison
from review.verify.coverage import unreached_lines
from review.verify.evidence import list_tests
from review.verify.guards.protected import is_test_file, protected_as
from review.verify.markers import Unmarkable, mark
from review.verify.verifier import Verifier

_MAX_LISTED = 5
_NOT_FOR_TESTS = GitIgnoreSpec.from_lines(
    ["benches/", "/bench/", "/benchmarks/", "/examples/", "/doc/", "/docs/", "*.pyi", "*.d.ts"]
)


def detect(context: ReviewContext, found: Sequence[Finding]) -> Iterator[Note]:
    verifier, results = context.verifier, context.tests
    if not context.policy.probes.own_tests or results.failures:
        return
    green = defaultdict[Baseline, list[Unit]](list)
    for unit in (each for each in context.source_units if each in results.testable):
        for baseline in verifier.baselines_for(unit.path):
            if not (baseline.head.exit_code or baseline.head.problem):
                green[baseline].append(unit)
    tests = [unit for unit in context.plan.units if is_test_file(unit.path, verifier.files)]
    for baseline, units in green.items():
        context.progress("Checking what the tests would notice")
        if new_tests := try_new_tests(baseline, verifier, tests):
            yield Note(str(new_tests))
        functions = [unit for unit in units if unit.is_function]
        yield from map(Note, weak_spots(baseline, functions, context.policy.probes))


@dataclass(frozen=True)
class NewTests:
    failing_on_base: frozenset[str]
    passing_on_base: frozenset[str]

    def __str__(self) -> str:
        total = len(self.failing_on_base) + len(self.passing_on_base)
        counted = (
            f"New or changed tests that fail on the base's source: {len(self.failing_on_base)} of {total}"
        )
        return counted + (
            f"; {list_tests(self.passing_on_base)} would pass without this change"
            if self.passing_on_base
            else ""
        )


def try_new_tests(baseline: Baseline, verifier: Verifier, test_units: Sequence[Unit]) -> NewTests | None:
    """None where the change has no tests of its own, or nothing that they could tell from the base."""
    head, base_files = baseline.head, verifier.base_files() or {}
    old_source = {path: old for path, old in base_files.items() if not is_test_file(path, verifier.files)}
    edits = (FileEdit(path, old, verifier.files.read(path)) for path, old in old_source.items())
    if not test_units or not any(map(_may_matter, edits)) or head.exit_code_only or baseline.base is None:
        return None
    own = _own_tests(head, baseline.base, test_units)
    run = baseline.suite.run(old_source, baseline.select(own), timeout=baseline.patience) if own else None
    if run is None or run.problem:
        return None
    failing = frozenset(map(_function_of, own - run.having("passed")))
    return NewTests(failing, frozenset(map(_function_of, own)) - failing)


def _may_matter(edit: FileEdit) -> bool:
    """Prose, comments and configuration do not."""
    if protected_as(edit.path) or is_prose_file(edit.path):
        return False
    old, new = (parse(Source(edit.path, content or b"")) for content in (edit.before, edit.after))
    if old is None or new is None:
        return True
    return _placed_tokens(old) != _placed_tokens(new)


def _placed_tokens(root: Node) -> list[tuple[str, int]]:
    return [(text_of(token), token.start_point[1]) for token in code_tokens(root)]  # indentation can be code


def _own_tests(head: CheckRun, base: CheckRun, test_units: Sequence[Unit]) -> set[str]:
    """The new ones, and all the cases of an edited function."""
    passed = head.having("passed")
    own = set() if base.problem else passed - base.outcomes.keys()
    for unit in (each for each in test_units if each.is_function):
        namesakes = {test for test in passed if _function_of(test).rpartition("::")[2] == unit.name}
        # Go and Java name a test's package or class, and not its file.
        own |= {test for test in namesakes if unit.path.endswith(test.partition("::")[0])} or namesakes
    return own


def _function_of(test: str) -> str:
    """Cases are counted together, as their ids shift when one is inserted."""
    return test.partition("[")[0] if test.endswith("]") else test


def weak_spots(baseline: Baseline, units: Sequence[Unit], policy: ProbePolicy) -> Iterator[str]:
    """Changed lines that no test executes, then mutations of the others that no test notices."""
    changed: dict[Source, set[int]] = {}
    for unit in (each for each in units if not _NOT_FOR_TESTS.match_file(each.path)):
        changed.setdefault(unit.source, set()).update(unit.changed)
    missed: Mapping[str, Sequence[int]] = {}
    with suppress(Unmarkable):
        missed = unreached_lines(baseline.suite, {}, changed, None, baseline.patience)
        if places := [f"{path}:{_ranges(lines)}" for path, lines in missed.items() if lines]:
            yield f"Changed lines that no test executes: {_listed(places)}"

    affordable = int(policy.seconds / max(baseline.head.seconds, 0.1))
    by_file = [
        [(source, each) for each in spread_over_lines(slips(source, _executed(source, lines, missed)))]
        for source, lines in changed.items()
    ]
    ranked = sorted(
        ((turn, pair) for pairs in by_file for turn, pair in enumerate(pairs)), key=lambda e: e[0]
    )
    tried, unnoticed = [pair for _, pair in ranked][: min(policy.mutants, affordable)], []
    for source, mutant in tried:
        run = baseline.suite.run({source.path: mutant.applied_to(source)}, timeout=baseline.patience)
        if not (run.problem or run.exit_code or Comparison(baseline.head, with_fix=run).regressions):
            unnoticed.append(f"{source.path}:{mutant.line} with `{mutant.after}` for `{mutant.before}`")
    if tried:
        noticed = f"The tests notice {len(tried) - len(unnoticed)} of {len(tried)} mutations of changed lines"
        yield noticed + (f"; they still pass on {_listed(unnoticed)}" if unnoticed else "")


def _executed(source: Source, lines: set[int], missed: Mapping[str, Sequence[int]]) -> set[int]:
    """`missed` has only the first line of each statement that did not run."""
    if not missed.get(source.path):
        return lines
    firsts = mark(source, lines, "").lines.values()
    own_first = {line: max((first for first in firsts if first <= line), default=0) for line in lines}
    return {line for line in lines if own_first[line] not in missed[source.path]}


def _ranges(lines: Sequence[int]) -> str:
    starts = [line for line in lines if line - 1 not in lines]
    ends = [line for line in lines if line + 1 not in lines]
    return ",".join(f"{a}-{b}" if b > a else str(a) for a, b in zip(starts, ends, strict=True))


def _listed(items: Sequence[str]) -> str:
    more = f", and {len(items) - _MAX_LISTED} more" if len(items) > _MAX_LISTED else ""
    return ", ".join(items[:_MAX_LISTED]) + more
