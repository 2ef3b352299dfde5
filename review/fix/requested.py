"""Fixes that a person asks for: of named places, of broken tests, or by an instruction."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath

from review.change.fix import FileEdit, Fix
from review.change.plan import Plan
from review.change.syntax import outline
from review.change.units import Unit, unit_around
from review.common.errors import CupperError, OutOfTime
from review.context.review_context import ReviewContext
from review.fix.request import FixRequest
from review.policy import Limits
from review.result.fix_result import Candidate, FixResult
from review.toolchains.project import SetupError
from review.verify.bundle import Bundle
from review.verify.failures.suite_results import SuiteResults
from review.verify.guards.protected import protected_as
from review.verify.guards.refusals import is_protected
from review.verify.verifier import Verifier

MAX_INSTRUCTED_UNITS = 20


class CannotFix(CupperError):
    """The message says why one request was not met."""


def within_limits(requests: Sequence[FixRequest], verifier: Verifier, result: FixResult) -> list[FixRequest]:
    """An instruction keeps the units that a fix may touch. `result` is told what that leaves undone."""
    allowed = []
    for request in requests:
        if not request.instruction:
            allowed.append(request)
        elif units := [unit for unit in request.units if not is_protected(unit, verifier.files)]:
            allowed.append(replace(request, units=tuple(units[:MAX_INSTRUCTED_UNITS])))
            if (surplus := len(units) - MAX_INSTRUCTED_UNITS) > 0:
                limit = f"one instruction reaches {MAX_INSTRUCTED_UNITS} units, so {surplus} were left alone"
                result.undone.append(("", limit))
        else:
            result.undone.append(("", "there is no changed code here that a fix may touch"))
    return allowed


def units_named_in(instruction: str, plan: Plan, limits: Limits) -> list[Unit]:
    """The changed ones, and the definitions in changed files that it names. The named come first."""
    words, units = set(re.findall(r"\w+", instruction)), plan.units
    for source in dict.fromkeys(unit.source for unit in plan.units):
        for each in outline(source).definitions:
            if each.name.rpartition(".")[2] in words and not any(
                u.source == source and u.start <= each.end and each.start <= u.end for u in units
            ):
                units.append(unit_around(source, each.start, each.end, limits.unit_lines))

    def rank(unit: Unit) -> tuple[bool, bool]:
        return unit.name.rpartition(".")[2] not in words, PurePosixPath(unit.path).name not in instruction

    return sorted((unit for unit in units if not unit.over_limit(limits)), key=rank)


def broken_test_requests(plan: Plan, tests: SuiteResults, made: Sequence[FixRequest]) -> list[FixRequest]:
    """For the tests that the change broke, and that those already `made` leave out."""
    requests = []
    for unit in tests.most_suspect_first(plan.units):
        broken = tests.failures[unit].broken_by_change if unit in tests.failures else frozenset[str]()
        if broken.difference(*(each.must_pass for each in made if each.unit == unit)):
            requests.append(FixRequest((unit,), must_pass=broken))
    return requests


def as_of_now(
    request: FixRequest, tests: SuiteResults, bundle: Bundle, context: ReviewContext
) -> FixRequest | None:
    """With the failures that head has, and earlier fixes leave. None where those have met it already.

    Raises CannotFix where no edit could be backed.
    """
    unit = request.unit
    if request.instruction:
        if not tests.testable:
            raise CannotFix("no tests could be run")
        return request
    if kind := protected_as(unit.path, context.verifier.files):
        raise CannotFix(f"it is {kind}, which no fix may touch")
    if request.reproduction:
        seen = replace(request.reproduction, subject=unit.path, hidden=context.exclusions.paths)
        try:
            [on_head] = context.verifier.probe_runner(unit.path, seen.hidden).run([seen.script], {})
        except SetupError as error:
            raise CannotFix(str(error)) from error
        if seen.is_gone_in(on_head):
            raise CannotFix("the script that showed it no longer does")
        return replace(request, reproduction=seen)
    if unit not in tests.testable and unit not in tests.failures:
        raise CannotFix("no tests could be run on it")
    if failures := tests.failures.get(unit):
        unwanted = {key for key in failures.keys if request.must_pass and key[1] not in request.must_pass}
        failures = failures.without(bundle.fixed | unwanted)
    if not request.must_pass:
        return replace(request, failures=failures)
    if failures:
        return replace(request, failures=failures, must_pass=frozenset(failures.outputs))
    if request.must_pass <= {test for _, test in bundle.fixed}:
        return None
    raise CannotFix("the tests that showed it no longer fail here")


def with_regression_tests(whole: Candidate, parts: Sequence[Candidate], verifier: Verifier) -> Candidate:
    """The fix stands without them."""
    tests = filter(None, (part.regression_test for part in parts))
    if files := {test.path: FileEdit(test.path, None, test.content) for test in tests}:
        with suppress(OutOfTime):
            added = Fix(whole.fix.tree, tuple(files.values()))
            both = Candidate(*verifier.verify_with_tests(whole.fix, whole.verdict, added))
            return both if both.verdict.backs_fix else whole
    return whole
