"""The account of one review: what was found, what was finished, and why the rest was not."""

from collections.abc import Collection
from dataclasses import dataclass, field

from review.change.plan import Plan, PlannedFile
from review.change.units import Unit
from review.finding import NOTHING_NEW, FileOutcome, Finding, Review, Status, best_first, strength
from review.models.protocol import Usage
from review.reproducing import Event, Found, Note, Problem
from review.stack.prompts import prompt_version
from review.taste import Filter
from review.trace import Trace
from review.unit_review import UnitReview

MAX_LISTED_UNITS = 5


@dataclass
class Ledger:
    plan: Plan
    trace: Trace
    findings: list[Finding] = field(default_factory=list)
    held: list[Finding] = field(default_factory=list)
    finished: set[Unit] = field(default_factory=set)
    unfinished: dict[Unit, str] = field(default_factory=dict)
    repeats: set[Unit] = field(default_factory=set)  # an earlier review covered these
    seen: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reproduced: dict[str, Finding] = field(default_factory=dict)  # by their scripts
    unprobed: list[Unit] = field(default_factory=list)  # until the probing has ended
    due: list[Unit] = field(default_factory=list)  # probing them failed, so the next review tries again
    stopped_by: str | None = None
    ran_out_of_time: bool = False

    @classmethod
    def open(cls, plan: Plan, model: str | None = None) -> "Ledger":
        return cls(plan, Trace(plan.change.head.tree, prompt_version(), model))

    def enter(self, work: UnitReview, failures: Collection[str]) -> None:
        self.trace.units.append(work.caller.trace)
        if work.finding:
            self.findings.append(work.finding)
        if work.shortfalls:
            self.unfinished[work.unit] = "; ".join(work.shortfalls)
        elif work.is_finished:
            self.finished.add(work.unit)
            self.seen |= {work.unit.digest(failures), work.unit.digest()}

    def record(self, event: Event) -> None:
        match event:
            case Found(key, finding):
                self.reproduced[key] = finding
            case Note(text):
                self.notes.append(text)
            case Problem(text, units):
                self.problems.append(text)
                self.due += units
            case _:
                self.trace.probing.append(event)

    def has_reproduced(self, other: Finding) -> bool:
        places = ((finding.path, finding.definition) for finding in self.reproduced.values())
        return (other.path, other.definition) in places

    def repeat(self, unit: Unit, failures: Collection[str]) -> None:
        self.repeats.add(unit)
        self.seen |= {unit.digest(failures), unit.digest()}

    def hold_back(self, taste: Filter) -> None:
        self.held = list(filter(taste.holds, self.findings))
        self.findings = [finding for finding in self.findings if not taste.holds(finding)]
        self.notes += taste.notes
        if self.held:
            self.notes.append(
                f"Opinions held back, as they are like ones that were rejected: {len(self.held)}"
            )

    def cap_opinions(self, limit: int, taste: Filter) -> None:
        """What a failing test shows is never dropped."""
        ranked = sorted(best_first(self.findings), key=lambda each: (strength(each)[0], taste.against(each)))
        shown = max(limit, sum(finding.verdict.label in ("proven", "reproduced") for finding in ranked))
        self.findings = ranked[:shown]
        if len(ranked) > shown:
            self.notes.append(
                f"{len(ranked) - shown} lesser findings are left out, as review.max_findings is {limit}"
            )

    def close(self, usage: Usage, seconds: float) -> Review:
        problems = self._all_problems()
        status: Status = "complete"
        if problems:
            has_result = (
                self.finished or self.repeats or self.findings or self.ran_out_of_time or not self.plan.units
            )
            status = "partial" if has_result else "failed"
        change = self.plan.change
        return Review(
            status=status,
            base=change.base,
            head=change.head.commit,
            model=self.trace.model,
            files=tuple(map(self._outcome, self.plan.files)),
            findings=tuple(best_first(self.findings)),
            problems=tuple(problems),
            notes=tuple(self.notes),
            usage=usage,
            seconds=seconds,
            trace=self.trace,
            seen=frozenset(self.seen),
            held=tuple(self.held),
        )

    def _all_problems(self) -> list[str]:
        problems = [*filter(None, [self.stopped_by]), *dict.fromkeys(self.problems)]
        unfinished = [f"{unit.title}: {reason}" for unit, reason in self.unfinished.items()]
        problems += unfinished[:MAX_LISTED_UNITS]
        if len(unfinished) > MAX_LISTED_UNITS:
            problems.append(f"{len(unfinished) - MAX_LISTED_UNITS} more units were not finished")
        if self.plan.files_over_limit:
            problems.append(f"{self.plan.files_over_limit:,} files are past the limit for one review")
        return problems

    def _outcome(self, file: PlannedFile) -> FileOutcome:
        left = [unit for unit in file.units if unit not in self.finished]
        reasons = [file.reason, *map(self._why_left, left)]
        reason = "; ".join(dict.fromkeys(filter(None, reasons))) or None
        units = tuple((unit.name, unit.start, unit.end) for unit in file.units)
        return FileOutcome(file.path, len(left) < len(file.units), reason, file.changed_lines, units)

    def _why_left(self, unit: Unit) -> str | None:
        return NOTHING_NEW if unit in self.repeats else self.unfinished.get(unit, self.stopped_by)


def preview(plan: Plan) -> Review:
    """The plan as a review's account: `reviewed` marks the files that would be."""
    ledger = Ledger.open(plan)
    ledger.finished.update(plan.units)
    return ledger.close(Usage(), 0.0)


def failure(plan: Plan, model: str | None, reason: str, ran_out_of_time: bool = False) -> Review:
    """The account of a review that could not begin."""
    ledger = Ledger.open(plan, model)
    ledger.stopped_by, ledger.ran_out_of_time = reason, ran_out_of_time
    return ledger.close(Usage(), 0.0)
