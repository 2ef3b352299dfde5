"""Bugs that the tests miss: the critic suspects, a probe shows, the selector judges, the editor mends."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from review.briefing import Briefing
from review.change.units import Unit
from review.context.brief import Brief, briefs_for
from review.context.lookups import Lookups
from review.detect.critic import Critic, ProbeSite
from review.detect.patching import top_level_modules
from review.errors import PromptRefused
from review.finding import Finding
from review.fix.editor import Editor, TestedFix
from review.models.protocol import Role
from review.prompts.conversation import Conversation
from review.prompts.replies import Claim
from review.select.intent import THRESHOLD, IntentJudge
from review.stack.caller import Caller
from review.stack.replies import Unusable
from review.trace import Scored, UnitTrace
from review.verify.evidence import Evidence, judge
from review.verify.guards.refusals import is_protected
from review.verify.probe_runner import changed_lines
from review.verify.reproduction import Reproduction
from review.verify.toolchains.project import SetupError


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Problem:
    text: str
    units: Sequence[Unit]  # these are still due


@dataclass(frozen=True)
class Found:
    """A later event with the same key replaces it, as when it has gained a fix."""

    key: str
    finding: Finding


Event = Note | Problem | Found | UnitTrace


@dataclass(frozen=True)
class Room:
    characters: int  # of a brief
    tokens: int  # of a reply


MIN_PRECISION = 0.5
_AMPLE, _TIGHT = Room(48_000, 6000), Room(5000, 1024)  # the second fits a context of 4,096 tokens


def probeable(units: Sequence[Unit], briefing: Briefing) -> list[Unit]:
    """A model whose opinions were measured to be mostly wrong is not worth the tokens."""
    verifier, calibration = briefing.means.verifier, briefing.means.calibration
    is_weak = calibration is not None and calibration.precision < MIN_PRECISION
    if is_weak or not briefing.policy.probes.rounds or verifier.sandbox_name in (None, "none"):
        return []
    return [u for u in units if u.path.endswith(".py") and not is_protected(u, verifier.files)]


def reproduce(units: Sequence[Unit], briefing: Briefing) -> Iterator[Event]:
    if not units:
        return
    yield (trace := UnitTrace(units[0].path, units[0].start, units[0].end))
    # Asked first, as nothing that such a model's probes showed could be reported.
    if IntentJudge(_caller(briefing, trace)).is_able():
        yield from _reproduce(units, briefing, _AMPLE, [])
    else:
        yield Note("The change was not probed: this model cannot tell what a change means to do")


def _reproduce(units: Sequence[Unit], briefing: Briefing, room: Room, known: list[str]) -> Iterator[Event]:
    """`known` gathers the faults found so far, as one can show through the code of several bundles."""
    by_suite = defaultdict[object, list[Unit]](list)
    for unit in units:
        by_suite[briefing.means.verifier.suite_of(unit.path)].append(unit)
    briefs = [
        brief
        for own in by_suite.values()
        for brief in briefs_for(briefing.plan, own, briefing.guides, room.characters)
    ]
    limit = briefing.policy.probes.bundles
    for brief in briefs[:limit]:
        try:
            yield from _Reproducer(brief, briefing, room).events(known)
        except PromptRefused as error:
            if room is _TIGHT:
                yield Problem(f"the change was not probed: {error}", brief.units)
            else:
                yield from _reproduce(brief.units, briefing, _TIGHT, known)
        except Unusable as error:
            yield Problem(f"the change was not probed: the critic's reply was {error}", brief.units)
        except SetupError as error:
            yield Problem(f"no probe was run: {error}", brief.units)
    if left := [unit for brief in briefs[limit:] for unit in brief.units]:
        yield Note(f"{len(left):,} of {len(units):,} units were not probed, as probes.bundles is {limit}")


def fix_reproduced(
    seen: Reproduction, unit: Unit, line: int, claim: str, briefing: Briefing, trace: UnitTrace
) -> TestedFix | None:
    """For a finding of an earlier review."""
    brief = next(briefs_for(briefing.plan, [unit], briefing.guides, _AMPLE.characters))
    return _Reproducer(brief, briefing, _AMPLE).fix(seen, unit.path, line, claim, trace)


class _Reproducer:
    def __init__(self, brief: Brief, briefing: Briefing, room: Room) -> None:
        self._brief, self._room, self._briefing, self._means = brief, room, briefing, briefing.means
        self._policy, self._exclusions = briefing.policy, briefing.exclusions
        self._lookups = Lookups(briefing.change, briefing.exclusions)

    def events(self, known: list[str]) -> Iterator[Event]:
        first, progress = self._brief.units[0], self._means.progress
        progress(
            f"Probing {first.title}"
            + f" and {len(self._brief.units) - 1} more" * (len(self._brief.units) > 1)
        )
        yield (trace := UnitTrace(first.path, first.start, first.end))
        critic = Critic(
            self._brief, self._conversation("critic", trace), self._site(), self._lookups, progress
        )
        shown = critic.find(self._policy.probes.rounds, known)[: self._policy.review.max_findings]
        yield from _account_of(critic)
        borne_out = [claim for claim, _ in shown]
        yield from (_trace_of(claim) for claim in dict.fromkeys(critic.claims) if claim not in borne_out)

        faults = []
        for claim, seen in shown:
            yield (own := _trace_of(claim))
            probability = IntentJudge(_caller(self._briefing, own)).probability(self._brief, seen, claim.text)
            own.feedback = [Scored(claim.text, probability or 0, (probability or 0) >= THRESHOLD)]
            if probability is None:
                yield Problem(
                    "the selector's reply on a probe was not in the form asked for", self._brief.units
                )
            elif probability >= THRESHOLD:
                known.append(claim.text)
                own.found_after = self._means.deadline.elapsed
                faults.append((self._finding(claim, seen, probability), seen, own))
                yield Found(seen.script, faults[-1][0])
        for finding, seen, own in faults:
            progress(f"  editor: mending {finding.path}:{finding.start_line}")
            if tested := self.fix(seen, finding.path, finding.start_line, finding.explanation, own):
                yield Found(seen.script, _with_fix(finding, tested))

    def fix(self, seen: Reproduction, path: str, line: int, claim: str, trace: UnitTrace) -> TestedFix | None:
        if any(not each.head.having("passed") for each in self._means.verifier.baselines_for(path)):
            return None  # no edit could earn a label
        conversation = self._conversation("editor", trace)
        editor = Editor(self._brief, conversation, self._means.verifier, self._lookups, self._exclusions)
        try:
            return editor.fix(seen, path, line, claim)
        except (Unusable, PromptRefused):  # the finding stands without a fix
            return None

    def _site(self) -> ProbeSite:
        verifier, units = self._means.verifier, self._brief.units
        return ProbeSite(
            lambda: verifier.probe_runner(units[0].path, self._exclusions.paths, changed_lines(units)),
            verifier.base_files() or {},
            top_level_modules(verifier.files.files),
            self._exclusions,
        )

    def _finding(self, claim: Claim, seen: Reproduction, probability: float) -> Finding:
        places = (
            (unit, line) for unit in self._brief.units if unit.path == claim.path for line in unit.changed
        )
        unit, line = min(places, key=lambda place: abs(place[1] - claim.line))
        verdict = judge(Evidence(reproduction=seen))
        finding = Finding(
            unit.source, unit.name, line, line, "correctness", claim.severity, probability, verdict
        )
        return replace(finding, explanation=claim.text, reproduction=seen)

    def _conversation(self, role: Role, trace: UnitTrace) -> Conversation:
        lookups = self._policy.probes.lookups if self._room is _AMPLE else 0
        return Conversation(_caller(self._briefing, trace), role, self._room.tokens, self._lookups, lookups)


def _caller(briefing: Briefing, trace: UnitTrace) -> Caller:
    """With no adapter: those are trained on the prompts about one unit."""
    return replace(briefing.means.caller(trace), adapters={})


def _account_of(critic: Critic) -> Iterator[Note]:
    ran = [probe for probe in critic.probes.values() if not probe.refusal]
    if counted := [probe for probe in ran if not probe.flaw]:
        differing = sum(probe.differs for probe in counted)
        yield Note(f"Ran {len(counted)} probes of the change; {differing} gave another result on the base")
    elif ran:
        errors = (probe.on_head.rpartition("\n")[2] for probe in ran if not probe.differs)
        cause = next((each for each in errors if re.match(r"raises (Import|ModuleNotFound)Error", each)), "")
        set_up = f", which is a fault of the set-up: on both sides one {cause}" if cause else ""
        yield Note(f"None of {len(ran)} probes reached the changed lines{set_up}")


def _trace_of(claim: Claim) -> UnitTrace:
    return UnitTrace(claim.path, claim.line, claim.line, feedback=[Scored(claim.text, 0, False)])


def _with_fix(finding: Finding, tested: TestedFix) -> Finding:
    test = tested.regression_test
    return replace(
        finding.offering(tested.fix),
        fix_verdict=tested.verdict,
        regression_test=test.content.decode() if test else "",
        regression_test_path=test.path if test else "",
    )
