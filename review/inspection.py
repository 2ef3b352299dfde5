"""What can be shown where no test fails: how good the change's tests are, and inputs that expose a fault."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from review.briefing import Briefing
from review.change.syntax import language_of
from review.change.units import Unit
from review.deadline import Deadline
from review.errors import PromptRefused
from review.finding import Finding
from review.models.transport import run_together
from review.probes.calls import Call
from review.probes.claims import Claim, claim_of
from review.probes.faults import Fault, FaultSearch
from review.probes.leftovers import leftovers
from review.probes.own_tests import try_new_tests, weak_spots
from review.probes.probe import ProbedFunction
from review.stack.caller import cache_key
from review.stack.prober import propose_calls
from review.survey import Survey
from review.trace import UnitTrace
from review.verify.baseline import Baseline
from review.verify.evidence import Evidence, FailingInput, judge
from review.verify.guards.protected import is_test_file
from review.verify.guards.refusals import is_protected

_MAX_FILES_COMPARED = 50
_UNCLAIMED = "No description, documentation or test says that this is meant"


class Inspection:
    """Its results are attributes, so that they outlive a deadline."""

    def __init__(self, briefing: Briefing) -> None:
        self.notes: list[str] = []
        self.traces: list[UnitTrace] = []
        self.unprobed: list[Unit] = []  # a later review must not take these for done
        self._code: list[Unit] = []
        self._faults: dict[ProbedFunction, Fault] = {}
        self._briefing, self._policy, self._means = briefing, briefing.policy.probes, briefing.means
        self._tests_claim_a_change = False

    def expect(self, units: Sequence[Unit], survey: Survey) -> None:
        tree = self._means.verifier.files
        self._code = [unit for unit in units if language_of(unit.path) and not is_protected(unit, tree)]
        self.unprobed = [unit for unit in self._code if unit.is_function and unit not in survey.suspicions]

    def run(self, survey: Survey) -> None:
        code = self._code
        green = self._green_suites(code, survey) if self._policy.own_tests else {}
        for baseline in green:
            self._try_new_tests(baseline)
        self._search(self.unprobed)
        self.unprobed = []
        for baseline, covered in green.items():
            self._means.progress("Checking what the tests would notice")
            self.notes += weak_spots(baseline, [unit for unit in covered if unit.is_function], self._policy)
        edited = [unit for unit in code if unit.removed][:_MAX_FILES_COMPARED]
        if edited and claim_of(self._briefing.change.story()) != "same":
            self.notes += leftovers(edited, self._means.verifier)

    @property
    def findings(self) -> list[Finding]:
        """A function that calls another with a fault shares its cause, and is only mentioned there."""
        causes = {probe: self._cause_of(probe) for probe in self._faults}
        found = []
        for probe in (each for each, cause in causes.items() if cause is each):
            finding = _as_finding(probe, self._faults[probe])
            callers = [
                f"`{each.target.title}`"
                for each, cause in causes.items()
                if cause is probe and each is not probe
            ]
            if self._faults[probe].head.kind == "value" and self._claim_for(probe) == "silent":
                finding = replace(finding, severity="medium").with_remark(_UNCLAIMED)
            found.append(finding.with_remark(f"It shows in {', '.join(callers)} too") if callers else finding)
        return found

    def _cause_of(self, probe: ProbedFunction) -> ProbedFunction:
        chain = [probe]
        while callee := next((p for p in self._faults if p not in chain and _calls(chain[-1].unit, p)), None):
            chain.append(callee)
        return probe if len(chain) > 1 and _calls(chain[-1].unit, probe) else chain[-1]

    def _green_suites(self, units: Sequence[Unit], survey: Survey) -> dict[Baseline, list[Unit]]:
        suites: dict[Baseline, list[Unit]] = defaultdict(list)
        for unit in units:
            for baseline in self._means.verifier.baselines_for(unit.path) if unit in survey.testable else ():
                if not (baseline.head.exit_code or baseline.head.problem or survey.suspicions):
                    suites[baseline].append(unit)
        return suites

    def _try_new_tests(self, baseline: Baseline) -> None:
        tests = [unit for unit in self._briefing.units if is_test_file(unit.path, self._means.verifier.files)]
        if found := try_new_tests(baseline, self._means.verifier, tests):
            self.notes.append(str(found))
            self._tests_claim_a_change |= bool(found.failing_on_base)

    def _search(self, units: Sequence[Unit]) -> None:
        """The model is asked only where other inputs find nothing and leave some changed line unrun."""
        chosen = filter(None, map(self._briefing.probe, units[: self._policy.units]))
        keys, cache = {probe: self._key_of(probe) for probe in chosen}, self._means.cache
        stored = {probe: cache.get(key) for probe, key in keys.items()}
        counts = {probe: max(each, 0) if type(each) is int else 0 for probe, each in stored.items()}
        probes = [probe for probe, count in counts.items() if not count]
        for probe in probes:
            self._means.progress(f"Trying inputs on {probe.unit.title}")
            self._look_at(probe)
        wanting = [
            each
            for each in probes
            if self._policy.model_inputs
            and each not in self._faults
            and each.target.parameters
            and each.leaves_lines_unrun
            and each.can_be_called
        ]
        asks = [partial(self._ask, probe) for probe in wanting]
        proposals = run_together(asks, self._means.deadline, self._means.model.concurrency)
        for probe, calls in zip(wanting, proposals, strict=True):
            probe.add_proposals(calls)
            if calls:
                self._look_at(probe)
        for probe in probes:
            counts[probe] = probe.calls_run
            if probe not in self._faults:
                cache[keys[probe]] = probe.calls_run
        self._account_for(counts, len(units))

    def _key_of(self, probe: ProbedFunction) -> str:
        """Fruitless inputs are tried again once the function, or a changed one that it names, is edited."""
        words = set(re.findall(r"\w+", "\n".join(probe.unit.lines)))
        named = sorted(
            unit.digest() for unit in self._briefing.units if unit.name in words or not unit.is_function
        )
        base, model = self._briefing.change.base, self._means.model.identity
        return cache_key(
            "no fault", base, probe.unit.digest(), named, self._claim_for(probe), self._policy, model
        )

    def _look_at(self, probe: ProbedFunction) -> None:
        if fault := FaultSearch(probe, self._claim_for(probe)).find():
            self._faults[probe] = fault
            unit = probe.unit
            self.traces.append(
                UnitTrace(unit.path, unit.start, unit.end, found_after=self._means.deadline.elapsed)
            )

    def _ask(self, probe: ProbedFunction, deadline: Deadline) -> list[Call]:
        unit = probe.unit
        self.traces.append(trace := UnitTrace(unit.path, unit.start, unit.end))
        caller, subject = self._means.caller(trace, deadline), self._briefing.subject(unit)
        with suppress(PromptRefused):
            return propose_calls(
                caller, subject, probe.target, probe.driver.language, self._policy.model_inputs
            )
        return []

    def _claim_for(self, probe: ProbedFunction) -> Claim:
        others = (unit for unit in self._briefing.units if unit != probe.unit and not is_test_file(unit.path))
        # A helper's contract is with its callers, and they may have changed to match.
        if not probe.target.is_public and any(_calls(unit, probe) for unit in others):
            return "changed"
        claim = claim_of(self._briefing.change.story(probe.unit.path))
        is_redocumented = probe.old is not None and probe.old.doc.split() != probe.target.doc.split()
        return "changed" if claim != "same" and (self._tests_claim_a_change or is_redocumented) else claim

    def _account_for(self, probes: Mapping[ProbedFunction, int], functions: int) -> None:
        if ran := list(filter(None, probes.values())):
            calls = sum(ran)
            self.notes.append(
                f"Ran {calls:,} generated inputs on {len(ran)} of {functions:,} changed functions"
            )
        for path, obstacle in {p.unit.path: p.driver.obstacle for p in probes if p.driver.obstacle}.items():
            self.notes.append(f"No input was tried on {path}, which does not load alone: {obstacle}")


def _calls(unit: Unit, probe: ProbedFunction) -> bool:
    return unit != probe.unit and bool(
        re.search(rf"\b{re.escape(probe.target.name)}\b", "\n".join(unit.lines))
    )


def _as_finding(probe: ProbedFunction, fault: Fault) -> Finding:
    unit, head, base = probe.unit, fault.head, fault.base
    run = [line for line in unit.changed if line in (head.reached or ()) and line > probe.target.start]
    lines = [head.line] if head.line in unit.changed else run or unit.changed
    start = end = lines[0] or unit.start
    while end + 1 in unit.changed and end < (lines[-1] or 0):
        end += 1
    seen = FailingInput(probe.show(fault.call), str(head), str(base) if base else None)
    test = probe.driver.language.regression_test(probe.target, probe.driver.module, fault.call, head, base)
    finding = Finding(
        unit.source,
        unit.name,
        start,
        end,
        "correctness",
        "high" if base else "medium",
        1.0,
        judge(Evidence(failing_input=seen)),
    )
    return replace(finding, regression_test=test)
