"""All that one review works from. It reaches for nothing else."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from review.change.description import visible
from review.change.exclusions import Exclusions
from review.change.plan import Plan
from review.change.syntax import language_of
from review.change.units import Unit
from review.common.deadline import Deadline
from review.common.errors import OutOfTime, OutOfTokens
from review.common.lazy import lazy_property
from review.common.progress import Progress, silent
from review.context.briefs import briefs_for
from review.context.calibration import Trust, trust_in
from review.context.feedback_filter import FeedbackFilter, FeedbackModel
from review.context.guides import Guides, LoadNotes
from review.context.lookups import Lookups
from review.context.tuning import Tuning
from review.llm.absent import NoModel
from review.llm.client import Cache, Exchange, ModelClient
from review.llm.protocol import Model, Role
from review.policy import Policy
from review.prompts.change import intent
from review.prompts.change.brief import Brief
from review.prompts.change.conversation import Conversation
from review.prompts.unit.subject import MAX_DESCRIPTION, Subject
from review.verify.failures.failure import TestFailures
from review.verify.failures.suite_results import SuiteResults, run_suites
from review.verify.guards.refusals import is_protected
from review.verify.inputs.function import FunctionUnderTest, open_function
from review.verify.verifier import Verifier


@dataclass(frozen=True, eq=False)
class ReviewContext:
    plan: Plan
    policy: Policy
    verifier: Verifier
    model: Model
    deadline: Deadline
    tuning: Tuning = field(default_factory=Tuning)
    cache: Cache = field(default_factory=dict[str, Any])
    progress: Progress = silent
    seen: Collection[str] = ()  # an earlier review's `Review.seen`; those units are not reviewed again
    load_feedback: Callable[[], FeedbackModel | None] | None = None
    load_notes: LoadNotes | None = None
    # With the model about the change as a whole, and not about any one suspicion.
    exchanges: list[Exchange] = field(default_factory=list, init=False)
    # At a cap on tokens. After the first, the review goes on as if it had no model.
    refusals: list[OutOfTokens] = field(default_factory=list, init=False)
    _functions: dict[Unit, FunctionUnderTest | None] = field(default_factory=dict, init=False)

    @lazy_property
    def guides(self) -> Guides:
        return Guides(self.plan.change, self.policy, self.load_notes)

    @property
    def exclusions(self) -> Exclusions:
        return self.guides.exclusions

    @lazy_property
    def lookups(self) -> Lookups:
        return Lookups(self.plan.change, self.exclusions)

    @lazy_property
    def feedback_filter(self) -> FeedbackFilter:
        return FeedbackFilter(self.load_feedback if self.policy.review.hold_above < 1 else None)

    @lazy_property
    def tests(self) -> SuiteResults:
        """On head, with no fix."""
        if not (self.plan.units or self.plan.other_changes):
            return SuiteResults()
        self.progress("Running the tests")
        try:
            return run_suites(self.verifier, self.riskiest_first, self.plan.other_changes)
        except OutOfTime as error:
            raise OutOfTime(f"{error} before the tests had finished") from error

    @lazy_property
    def units(self) -> Sequence[Unit]:
        """Those that no earlier review covered, the most suspect first."""
        ordered = self.tests.most_suspect_first(self.riskiest_first)
        return [unit for unit in ordered if unit.digest(self.tests.failing_in(unit)) not in self.seen]

    @lazy_property
    def source_units(self) -> Sequence[Unit]:
        """Of those, the ones in a language that Cupper parses, less the tests."""
        tree = self.verifier.files
        return [unit for unit in self.units if language_of(unit.path) and not is_protected(unit, tree)]

    @property
    def riskiest_first(self) -> list[Unit]:
        return sorted(self.plan.units, key=Unit.risk, reverse=True)

    @property
    def has_model(self) -> bool:
        return not (isinstance(self.model, NoModel) or self.refusals)

    @property
    def trust(self) -> Trust:
        if not self.has_model:
            return Trust(
                None, "No model was used, so only the checks that need none ran, and no fix was sought"
            )
        return trust_in(self.tuning.on_votes or self.tuning.calibration, self.policy.review)

    @property
    def has_strong_model(self) -> bool:
        """Whether it gets the prompts about a whole change. Any other gets those about one unit."""
        return bool(self.has_model and self.policy.probes.rounds) and self._is_model_strong

    @lazy_property
    def _is_model_strong(self) -> bool:
        measured = self.tuning.calibration.is_strong if self.tuning.calibration else None
        return intent.passes_control(self.base_client(self.exchanges)) if measured is None else measured

    @lazy_property
    def probability_of_refactoring(self) -> float | None:
        """That the author says that behaviour stays the same. None where nothing is known."""
        text = visible(self.plan.change.stated_intent())[:MAX_DESCRIPTION]
        return intent.probability_of_same_behaviour(self.base_client(self.exchanges), text) if text else None

    @property
    def is_refactoring(self) -> bool:
        """The model's word counts here only as far as it does for an opinion."""
        threshold = self.trust.threshold
        return threshold is not None and (self.probability_of_refactoring or 0) >= max(threshold, 0.5)

    def client(self, exchanges: list[Exchange], deadline: Deadline | None = None) -> ModelClient:
        client = self.base_client(exchanges)
        return replace(client, adapters=self.tuning.adapters, deadline=deadline or self.deadline)

    def base_client(self, exchanges: list[Exchange]) -> ModelClient:
        """With no adapter: those are trained on the prompts about one unit."""
        return ModelClient(self.model, {}, self.cache, self.deadline, exchanges, self.verifier.meter)

    def conversation(self, role: Role, brief: Brief, exchanges: list[Exchange]) -> Conversation:
        lookups = self.policy.probes.lookups if brief.limits.allows_lookups else 0
        client = self.base_client(exchanges)
        return Conversation(client, role, brief.limits.reply_tokens, self.lookups.answer, lookups)

    def brief(self, units: Sequence[Unit]) -> Brief:
        """Of as many of them as fit."""
        return next(briefs_for(self.plan, units, self.guides))

    def subject(self, unit: Unit, failures: TestFailures | None = None) -> Subject:
        failure, focus = (failures.first, failures.focus) if failures else ("", frozenset[int]())
        return Subject(unit, self.plan.change.description, failure, self.guides.for_path(unit.path), focus)

    def function(self, unit: Unit) -> FunctionUnderTest | None:
        """It runs code, so it is for the thread that runs the tests."""
        if unit not in self._functions:
            self._functions[unit] = open_function(unit, self.verifier, self.policy.probes.inputs)
        return self._functions[unit]
