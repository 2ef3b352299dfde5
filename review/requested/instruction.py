"""Doing what an instruction says. Its edits may span units, so they are tested together and never alone."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from review.change.disclosure import recorded_patch
from review.change.fix import FileEdit, Fix, combine
from review.change.patch import show_patch
from review.change.plan import Plan
from review.change.source import Source
from review.change.syntax import outline
from review.change.units import Unit, unit_around
from review.errors import ModelError, OutOfTime, SandboxError
from review.guide import Guides
from review.means import Means
from review.policy import Policy
from review.repair import Candidate
from review.requested.mending import Mending, why_none
from review.sequences import shared_length
from review.stack.caller import Caller
from review.stack.editor import FailedAttempt, write_instructed_edits, write_tests
from review.stack.prompts import Subject
from review.stack.replies import LineEdit
from review.survey import survey_tests
from review.trace import Attempt, UnitTrace
from review.verify.guards.protected import is_test_case_file
from review.verify.guards.refusals import is_protected

MAX_UNITS = 20
_MAY_WANT_TESTS = re.compile(r"test|\bspecs?\b|\bcover", re.IGNORECASE)


def follow(plan: Plan, policy: Policy, means: Means, instruction: str, units: Sequence[Unit] = ()) -> Mending:
    """Without `units`: the changed ones, and the definitions in changed files that the instruction names."""
    mending = Mending()
    reached = units or _reach(plan, policy, instruction)
    chosen = [unit for unit in reached if not is_protected(unit, means.verifier.files)]
    if not chosen:
        mending.undone.append(("", "there is no changed code here that a fix may touch"))
        return mending
    if len(chosen) > MAX_UNITS:
        limit = f"one instruction reaches {MAX_UNITS} units, so {len(chosen) - MAX_UNITS} were left alone"
        mending.undone.append(("", limit))
    try:
        means.progress("Running the tests")
        survey = survey_tests(means.verifier, chosen[:MAX_UNITS])
        mending.notes += [*survey.problems, *survey.notes]
        if survey.testable:
            _Search(plan, policy, means, instruction, chosen[:MAX_UNITS], mending).run()
        else:
            mending.undone.append(("", "no tests could be run"))
    except (OutOfTime, ModelError, SandboxError) as error:
        mending.undone.append(("", str(error)))
    return mending


def _reach(plan: Plan, policy: Policy, instruction: str) -> list[Unit]:
    words, units = set(re.findall(r"\w+", instruction)), plan.units
    for source in dict.fromkeys(unit.source for unit in plan.units):
        for each in outline(source).definitions:
            if each.name.rpartition(".")[2] in words and not any(
                u.source == source and u.start <= each.end and each.start <= u.end for u in units
            ):
                units.append(unit_around(source, each.start, each.end, policy.limits.unit_lines))

    def rank(unit: Unit) -> tuple[bool, bool]:
        return unit.name.rpartition(".")[2] not in words, PurePosixPath(unit.path).name not in instruction

    return sorted((unit for unit in units if not unit.over_limit(policy.limits)), key=rank)


class _Search:
    def __init__(
        self, plan: Plan, policy: Policy, means: Means, instruction: str, units: list[Unit], mending: Mending
    ) -> None:
        self._plan, self._sampling, self._means = plan, policy.sampling, means
        self._instruction, self._units, self._mending = instruction, units, mending
        self._guides = Guides(plan.change, policy)
        self._shortfall: str | None = None

    def run(self) -> None:
        try:
            self._search()
        finally:
            self._mending.notes += self._guides.notes

    def _search(self) -> None:
        tried = self._mending.tried
        for _ in range(1 + self._sampling.retries):
            last = next((each for each in reversed(tried) if each.verdict.output), None)
            failed = FailedAttempt(show_patch(last.fix), last.verdict.output) if last else None
            for candidate in self._candidates(failed):
                tried.append(candidate)
                self._trace(candidate)
                if candidate.verdict.backs_fix:
                    self._mending.whole, self._mending.parts = candidate, [candidate]
                    return
        self._mending.undone.append(("", why_none(tried, self._shortfall)))

    def _trace(self, candidate: Candidate) -> None:
        """With no `reply`: an edit that follows an instruction is no example for the editor's prompt."""
        fix, verdict = candidate.fix, candidate.verdict
        unit = next((unit for unit in self._units if unit.path in fix.files), self._units[0])
        attempt = Attempt(
            "instruction",
            self._instruction,
            recorded_patch(fix),
            verdict.label,
            verdict.reason,
            verdict.checks,
            output=verdict.output,
        )
        self._mending.traces.append(UnitTrace(unit.path, unit.start, unit.end, attempts=[attempt]))

    def _candidates(self, failed: FailedAttempt | None) -> Iterator[Candidate]:
        verifier = self._means.verifier
        for fix in self._edits(failed):
            fix = verifier.formatted(fix) if fix.edits else fix
            if fix.edits and any(fix == each.fix for each in self._mending.tried):
                continue
            earned = verifier.verify(fix) if fix.edits else None
            with_tests = self._tests(fix) if earned is None or earned.backs_fix else []
            for tests in with_tests:
                yield Candidate(*verifier.verify_with_tests(fix, earned, tests))
            if earned and not with_tests:
                yield Candidate(fix, earned)

    def _edits(self, failed: FailedAttempt | None) -> list[Fix]:
        """The n-th fix takes each unit's n-th sample. A unit is edited if half its samples want that."""
        wanted: dict[Unit, list[LineEdit]] = {}
        for unit in self._units:
            self._means.progress(f"  editor: {unit.title}")
            sampled = write_instructed_edits(
                self._caller(unit), self._subject(unit), self._instruction, self._sampling.edits, failed
            )
            self._shortfall = sampled.shortfall("editor") or self._shortfall
            edits = [e for e in sampled.usable if e and list(e.lines) != unit.source.between(e.start, e.end)]
            if edits and 2 * len(edits) >= len(sampled.usable):
                wanted[unit] = edits
        tree, fixes = self._means.verifier.tree, []
        for number in range(self._sampling.edits if wanted else 0):
            with suppress(UnicodeEncodeError):  # the file's encoding has no such character
                parts = [
                    edits[number % len(edits)].as_fix(tree, unit.source) for unit, edits in wanted.items()
                ]
                fixes.append(combine(parts))
        return list(dict.fromkeys(filter(None, fixes))) if wanted else [Fix(tree, ())]

    def _tests(self, fix: Fix) -> list[Fix]:
        if not _MAY_WANT_TESTS.search(self._instruction):
            return []
        unit = next((unit for unit in self._units if unit.path in fix.files), self._units[0])
        example = self._example_for(unit.path)
        if example is None:
            self._mending.notes.append("no test was added, as there is no file of tests to follow")
            return []
        self._means.progress("  editor: writing tests")
        sampled = write_tests(
            self._caller(unit),
            self._subject(unit),
            self._instruction,
            show_patch(fix),
            example,
            self._sampling.edits,
        )
        files = [file for file in sampled.usable if file]
        if not files or 2 * len(files) < len(sampled.usable):
            self._mending.notes.append(sampled.shortfall("editor") or "the editor added no test")
            return []
        return [Fix(fix.tree, (FileEdit(file.path, None, file.content),)) for file in dict.fromkeys(files)]

    def _example_for(self, path: str) -> Source | None:
        repository, tree, code = self._plan.change.repository, self._means.verifier.tree, PurePosixPath(path)
        files = [each for each in repository.list_files(tree) if each.endswith(code.suffix)]
        nearest = max(
            (each for each in files if is_test_case_file(each) and not self._guides.exclusions.reason(each)),
            key=lambda each: (
                code.stem in PurePosixPath(each).stem,
                shared_length(each.split("/"), code.parts),
            ),
            default=None,
        )
        return Source(nearest, repository.read_file(tree, nearest) or b"") if nearest else None

    def _caller(self, unit: Unit) -> Caller:
        self._mending.traces.append(trace := UnitTrace(unit.path, unit.start, unit.end))
        return self._means.caller(trace)

    def _subject(self, unit: Unit) -> Subject:
        return Subject(unit, self._plan.change.description, guide=self._guides.for_path(unit.path))
