"""What every part of one review works from."""

from collections.abc import Sequence

from review.calibration import trust_in
from review.change.plan import Plan
from review.change.units import Unit
from review.guide import Guides
from review.means import Means
from review.policy import Policy
from review.probes.probe import ProbedFunction, open_probe
from review.stack.prompts import Subject
from review.suspects import Suspicion
from review.taste import Filter


class Briefing:
    def __init__(self, plan: Plan, policy: Policy, means: Means) -> None:
        self.plan, self.change, self.policy, self.means = plan, plan.change, policy, means
        self.units: Sequence[Unit] = plan.units
        self.trust = trust_in(means.calibration, policy.review)
        self.filter = Filter(means.taste, policy.review.hold_above)
        self.guides = Guides(plan.change, policy)
        self.exclusions = self.guides.exclusions
        self._probes: dict[Unit, ProbedFunction | None] = {}

    def subject(self, unit: Unit, suspicion: Suspicion | None = None) -> Subject:
        failure, focus = (suspicion.first_failure, suspicion.focus) if suspicion else ("", frozenset[int]())
        return Subject(unit, self.change.description, failure, self.guides.for_path(unit.path), focus)

    def probe(self, unit: Unit) -> ProbedFunction | None:
        """It runs code, so it is for the thread that runs the tests."""
        if unit not in self._probes:
            self._probes[unit] = open_probe(unit, self.means.verifier, self.policy.probes.inputs)
        return self._probes[unit]
