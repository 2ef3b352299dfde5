"""Generated inputs on which a changed function crashes, hangs, or differs from the base."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from review.change.units import Unit
from review.common.categories import Severity
from review.common.deadline import Deadline
from review.common.errors import PromptRefused
from review.context.review_context import ReviewContext
from review.detect.inputs.proposals import propose_calls, trace_call
from review.detect.inputs.search import Fault, FaultSearch
from review.llm.client import cache_key
from review.llm.transport import run_together
from review.result.events import ReviewEvent, Traced
from review.result.finding import Finding
from review.result.suspicion import Suspicion
from review.result.trace import UnitTrace
from review.verify.calls.call import Call
from review.verify.evidence import FailingInput
from review.verify.guards.protected import is_test_file
from review.verify.inputs.function import FunctionUnderTest
from review.verify.inputs.hints import asks_for_objects
from review.wording import notes
from review.wording.notes import Note

_DOES_NOT_FIT = "its arguments do not fit the function"


def detect(context: ReviewContext, found: Sequence[Finding]) -> Iterator[Suspicion | ReviewEvent]:
    """The model is asked for inputs only where others find nothing and leave some changed line unrun."""
    units = [unit for unit in context.source_units if unit.is_function and unit not in context.tests.failures]
    functions = list(filter(None, map(context.function, units[: context.policy.probes.units])))
    keys = {function: _cache_key(function, context) for function in functions}
    stored = {function: context.cache.get(key) for function, key in keys.items()}
    calls_run = {function: count for function, count in stored.items() if type(count) is int and count > 0}
    untried = _callees_first([function for function in functions if function not in calls_run])
    faulty: dict[FunctionUnderTest, Suspicion] = {}

    for function in untried:
        in_file = (each.driver.obstacle for each in functions if each.unit.path == function.unit.path)
        function.driver.obstacle = next(filter(None, in_file), None)  # a file is not tried again
        context.progress(f"Trying inputs on {function.unit.title}")
        yield from _search(function, faulty, context)
    traces = {
        each: UnitTrace.of(each.unit) for each in untried if each not in faulty and _wants_more(each, context)
    }
    yield from map(Traced, traces.values())
    asks = [partial(_ask_for_calls, function, trace, context) for function, trace in traces.items()]
    for function, calls in zip(
        traces, run_together(asks, context.deadline, context.model.concurrency), strict=True
    ):
        function.add_proposals(calls)
        yield from _search(function, faulty, context) if calls else ()
        for call in function.broken_proposals():
            trace_call(traces[function], context.subject(function.unit), function, call, _DOES_NOT_FIT)

    for function in untried:
        calls_run[function] = function.calls_run
        if function not in faulty:
            context.cache[keys[function]] = function.calls_run
    if counts := list(filter(None, calls_run.values())):
        yield notes.inputs_tried(sum(counts), len(counts), len(units))
    for path, obstacle in {f.unit.path: f.driver.obstacle for f in functions if f.driver.obstacle}.items():
        yield notes.no_input_tried(path, obstacle)


def _search(
    function: FunctionUnderTest, faulty: dict[FunctionUnderTest, Suspicion], context: ReviewContext
) -> Iterator[Suspicion | Note]:
    """A function that calls one with a fault shares its cause, and is only mentioned."""
    confidence: float | None = 1.0
    fault = FaultSearch(function).find()
    if fault is None and _may_compare(function, context):
        fault = FaultSearch(function, compares=True).find()
        is_judged = context.has_strong_model or not context.is_refactoring
        confidence = None if is_judged else context.probability_of_refactoring
    if fault is None:
        return
    causes = [each for each in faulty if _calls(function.unit, each)]
    faulty[function] = suspicion = _suspicion(
        function, fault, confidence, _severity(function, fault, context)
    )
    if fault.head.kind != "value" and confidence == 1:
        trace_call(suspicion.trace, context.subject(function.unit), function, fault.call)
    # A difference that is yet to be judged may be meant, so it cannot stand in for a crash.
    if cause := next((each for each in causes if faulty[each].confidence or not confidence), None):
        if faulty[cause].confidence:
            yield notes.shows_in_caller(cause.target.title, function.target.title)
    else:
        yield suspicion


def _may_compare(function: FunctionUnderTest, context: ReviewContext) -> bool:
    """Most differences from the base are meant, so one is sought only where something can tell."""
    tests = [unit for unit in context.plan.units if is_test_file(unit.path)]
    callers = [unit for unit in context.plan.units if unit not in tests and _calls(unit, function)]
    # A helper's contract is with its callers, and they may have changed to match.
    if function.old is None or (callers and not function.target.is_public):
        return False
    if context.has_strong_model:
        return True
    is_announced = function.is_redocumented or any(u.is_function and _calls(u, function) for u in tests)
    can_judge = (
        context.policy.probes.differences and context.has_model and "selector" in context.tuning.adapters
    )
    return not is_announced and (can_judge or context.is_refactoring)


def _wants_more(function: FunctionUnderTest, context: ReviewContext) -> bool:
    """A strong model writes whole probes instead."""
    is_allowed = context.has_model and context.policy.probes.model_inputs and function.target.parameters
    if not is_allowed or (asks_for_objects(function.target) and not function.written):
        return False
    is_needed = function.leaves_lines_unrun and function.can_be_called
    return is_needed and not context.has_strong_model


def _ask_for_calls(
    function: FunctionUnderTest, trace: UnitTrace, context: ReviewContext, deadline: Deadline
) -> list[Call]:
    client, subject = context.client(trace.exchanges, deadline), context.subject(function.unit)
    with suppress(PromptRefused):
        samples = context.policy.probes.model_inputs
        return propose_calls(client, subject, function.target, function.driver.language, samples)
    return []


def _cache_key(function: FunctionUnderTest, context: ReviewContext) -> str:
    """Fruitless inputs are tried again once the function, or a changed one that it names, is edited."""
    change, words = context.plan.change, set(re.findall(r"\w+", "\n".join(function.unit.lines)))
    named = sorted(unit.digest() for unit in context.plan.units if unit.name in words or not unit.is_function)
    inputs = (change.base, function.unit.digest(), named, _may_compare(function, context))
    return cache_key("no fault", *inputs, context.policy.probes, context.has_model and context.model.identity)


def _callees_first(functions: Sequence[FunctionUnderTest]) -> list[FunctionUnderTest]:
    ordered: list[FunctionUnderTest] = []
    visited: set[FunctionUnderTest] = set()

    def visit(function: FunctionUnderTest) -> None:
        if function not in visited:
            visited.add(function)
            for callee in (each for each in functions if _calls(function.unit, each)):
                visit(callee)
            ordered.append(function)

    for function in functions:
        visit(function)
    return ordered


def _calls(unit: Unit, function: FunctionUnderTest) -> bool:
    name = re.escape(function.target.name)
    return unit != function.unit and bool(re.search(rf"\b{name}\b", "\n".join(unit.lines)))


def _severity(function: FunctionUnderTest, fault: Fault, context: ReviewContext) -> Severity:
    """A new function that the change calls, and no test or example does, may never get such an input."""
    if fault.base:
        return "high"
    is_helper = not function.written and any(_calls(unit, function) for unit in context.source_units)
    return "low" if is_helper else "medium"


def _suspicion(
    function: FunctionUnderTest, fault: Fault, confidence: float | None, severity: Severity
) -> Suspicion:
    unit, head, base, driver = function.unit, fault.head, fault.base, function.driver
    run = [line for line in unit.changed if line in (head.reached or ()) and line > function.target.start]
    lines = [head.line] if head.line in unit.changed else run or unit.changed
    start = end = lines[0] or unit.start
    while end + 1 in unit.changed and end < (lines[-1] or 0):
        end += 1
    return Suspicion(
        (unit,),
        start,
        end,
        UnitTrace.of(unit),
        FailingInput(function.show(fault.call), str(head), str(base) if base else None),
        severity=severity,
        confidence=confidence,
        regression_test=driver.language.regression_test(
            function.target, driver.module, fault.call, head, base
        ),
        wants_fix=False,
    )
