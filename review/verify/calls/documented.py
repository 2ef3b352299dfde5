"""Documented examples as a suite of their own, so that they are judged exactly as tests are."""

import re
import shlex
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from review.change.source import Source
from review.common.redaction import redact
from review.runners.protocol import Invocation, Order, Report
from review.runners.results import EXAMPLES, CheckRun, Lines
from review.sandbox.protocol import JobResult
from review.verify.baseline import Baseline
from review.verify.calls.call import Function
from review.verify.calls.conditions import Conditions, conditions_of
from review.verify.calls.driver import (
    PATIENT_SECONDS,
    REPORT,
    DriverEvent,
    events_in,
    invocation_for,
    next_run,
)
from review.verify.calls.elsewhere import other_settings
from review.verify.calls.examples import Session, Step, described_in, documented_in
from review.verify.calls.languages import Language
from review.verify.suite import Files, Suite

_MAX_SESSIONS = 40
_MAX_NAME = 100
_JOB_SECONDS = 60


def sessions_for(
    source: Source, lines: Collection[int], description: str, language: Language
) -> list[Session]:
    """The examples of the functions that hold these lines, and of those in the file that call them."""
    targets = language.targets(source)
    touched = [each for each in targets if any(each.start <= line <= each.end for line in lines)]
    names = {target.name for target in touched}
    callers = [
        each for each in targets if each not in touched and names & {*re.findall(r"(\w+)\(", each.code)}
    ]
    sessions = (
        session
        for target in (*touched, *callers)
        for session in (documented_in(target, language), described_in(description, target, language))
    )
    return [each for each in sessions if any(step.expected for step in each.steps)][:_MAX_SESSIONS]


def checks_in(session: Session) -> Iterator[tuple[str | None, Step]]:
    """Each step, with its name as a test where it has a result. Names depend on the session alone."""
    seen: list[str] = []
    for step in session.steps:
        code = " ".join(redact(step.code).replace("::", ": :").replace("`", "'").split())[:_MAX_NAME]
        seen.append(code)
        home = "the description's" if session.is_from_description else "the documented"
        owner = "" if code.startswith(f"{session.target.name}(") else f" of {session.target.title}"
        again = f" (number {seen.count(code)})" if seen.count(code) > 1 else ""
        yield f"{home} example `{code}`{owner}{again}" if step.expected else None, step


@dataclass
class ExampleRunner:
    language: Language
    path: str
    sessions: Sequence[Session]
    conditions: Callable[[], Conditions] = Conditions  # asked for late, as that takes a job
    illustrative: frozenset[str] | None = None  # known after the first run, which is head's
    can_select = False

    @cached_property
    def steps(self) -> dict[str, Step]:
        return {test: step for session in self.sessions for test, step in checks_in(session) if test}

    def invoke(self, order: Order) -> Invocation:
        def described(test: str | None, step: Step) -> dict[str, object]:
            call = step.call and {
                "callee": step.call.callee,
                "given": self.language.show_arguments(step.call),
            }
            fields = {name: getattr(step, name) for name in ("code", "expected", "raises", "is_exact")}
            return {"id": test, **fields, **(call or {})}

        conditions, places = self.conditions(), order.places
        # A doctest that the project's suite runs is the suite's to judge.
        is_in_suite = str(places.tree / self.path) in conditions.doctests.files
        sessions = [
            {
                "needs": each.target.owner or each.target.name,
                "steps": [described(*c) for c in checks_in(each) if not (is_in_suite and c[1].is_exact)],
            }
            for each in self.sessions
        ]
        start = invocation_for(
            self.language,
            places,
            self.path,
            sessions=sessions,
            options=conditions.doctests.options,
            seconds=PATIENT_SECONDS,
            trace=bool(order.trace),
        )
        lines = [*conditions.exports, start.script]
        if self.illustrative is None:
            # Only a failure needs the other runs, and a hang is too dear to repeat.
            report = shlex.quote(str(places.outputs / REPORT))
            lines += [f"""grep '"failed"' {report} | grep -qv 'of processor time' || exit 0"""]
            for settings in other_settings(conditions.variables):
                lines += [next_run(places), settings, start.script]
        return Invocation("\n".join([*lines, "exit 0"]), start.inputs)

    def read(self, order: Order, result: JobResult) -> Report:
        runs: list[list[DriverEvent]] = [[]]
        for event in events_in(result):
            runs += [[]] if event.starts else []
            runs[-1].append(event)
        events, *elsewhere = runs
        if self.illustrative is None:
            self.illustrative = _illustrative(events, elsewhere, str(order.places.tree))
        report = Report(is_complete=any(event.finished or event.unloaded for event in events))
        for event in events:
            if event.test in self.steps and event.test not in self.illustrative and event.result != "skipped":
                step = self.steps[event.test]
                expected = step.raises or (step.expected or "").strip()
                report.add(
                    event.test, event.result, f"{step.code}\nexpected: {expected}\nactual:   {event.actual}"
                )
                if order.trace and event.reached is not None:
                    report.reached[event.test] = {self.path: event.reached}
        return report


def _illustrative(events: list[DriverEvent], elsewhere: list[list[DriverEvent]], tree: str) -> frozenset[str]:
    """The failing examples whose results depend on where and when they run, or on chance."""
    others = [
        {event.test: (event.result, event.actual) for event in run}
        for run in elsewhere
        if any(event.finished for event in run)
    ]
    return frozenset(
        event.test
        for event in events
        if event.test
        and event.result == "failed"
        and (
            f"{tree}/" in event.actual
            or any(run.get(event.test) != ("failed", event.actual) for run in others)
        )
    )


class Examples(Baseline):
    """Their expected results are head's, whatever a fix does to the text."""

    def __init__(
        self, suite: Suite, runner: ExampleRunner, base_files: Callable[[], Files | None], reruns: int
    ) -> None:
        runner = replace(runner, conditions=partial(conditions_of, suite))
        own = replace(suite, command=EXAMPLES, runner=runner, timeout=min(suite.timeout, _JOB_SECONDS))
        super().__init__(own, base_files, reruns)
        self._runner = runner

    @cached_property
    def _on_base(self) -> CheckRun | None:
        files = self._base_files()
        return None if files is None else self.suite.run(files)

    @cached_property
    def base(self) -> CheckRun | None:
        """An example that the change brings is new, like a new test, so the base did not fail it."""
        run, files = self._on_base, self._base_files() or {}
        path = self._runner.path
        if run is None:
            return None
        old = (
            self.documented_in(Source(path, files[path] or b""))
            if path in files
            else self._runner.steps.keys()
        )
        return replace(run, outcomes={test: each for test, each in run.outcomes.items() if test in old})

    @cached_property
    def about_the_past(self) -> frozenset[str]:
        """A description's examples that the base meets and head does not: they show what was changed."""
        described = {
            test for s in self._runner.sessions if s.is_from_description for test, _ in checks_in(s) if test
        }
        failing = described & self.head.having("failed")
        return frozenset(failing & self._on_base.having("passed") if failing and self._on_base else ())

    @property
    def failing_on_base(self) -> set[str]:
        return self.base.having("failed") if self.head.having("failed") and self.base else set()

    def lines_reached_by(self, tests: Collection[str], paths: Collection[str]) -> dict[str, Lines]:
        return dict(self.suite.run(trace=paths).reached)

    def target_of(self, test: str) -> Function:
        return next(each.target for each in self._runner.sessions if test in dict(checks_in(each)))

    def documented_in(self, source: Source) -> set[str]:
        """Those that another version of the file still has, with the same result."""
        language, ours = self._runner.language, self._runner.steps
        titles = {session.target.title for session in self._runner.sessions}
        sessions = (
            documented_in(each, language) for each in language.targets(source) if each.title in titles
        )
        return {
            test for each in sessions for test, step in checks_in(each) if test and ours.get(test) == step
        }

    def rewritten_in(self, source: Source) -> set[str]:
        own = {
            test
            for s in self._runner.sessions
            if not s.is_from_description
            for test, _ in checks_in(s)
            if test
        }
        return own - self.documented_in(source)
