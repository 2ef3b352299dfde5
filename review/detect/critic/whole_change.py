"""The critic on a change as a whole, one bundle of neighbouring files at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from review.change.units import Unit
from review.common.categories import PREFERENCES, SEVERITIES, Preference
from review.common.errors import PromptRefused
from review.context.briefs import briefs_for
from review.context.review_context import ReviewContext
from review.detect.critic.conversation import Critic, CriticReport, read_for_opinions
from review.detect.probe_site import Probe, can_be_probed, site_for
from review.prompts.change.brief import LARGE_CONTEXT, SMALL_CONTEXT, Brief
from review.prompts.change.conversation import Conversation
from review.prompts.change.replies import Claim, Opinion, overview_in
from review.prompts.unit.replies import Feedback, Unusable
from review.result.events import Problem, Reviewed, ReviewEvent, Traced, Unfinished
from review.result.review import Overview
from review.result.suspicion import Suspicion
from review.result.trace import Scored, UnitTrace
from review.toolchains.project import SetupError
from review.verify.probes import probe_language_for
from review.verify.reproduction import Reproduction
from review.wording import notes
from review.wording.notes import Note

Events = Iterator[Suspicion | ReviewEvent]
MAX_OPINIONS = 30  # of one bundle, as each must be judged


def read_change(
    units: Sequence[Unit], context: ReviewContext, known: list[str], unread: list[Unit] | None
) -> Events:
    """What cannot be probed is only read. `known` describes the faults that have been reported, and grows.

    Tests and documentation leave `unread` as the critic is shown them. None there asks for no opinions.
    """
    by_suite = defaultdict[object, list[Unit]](list)
    for unit in units:
        if can_be_probed(unit, context):
            by_suite[context.verifier.suite_of(unit.path), probe_language_for(unit.path)].append(unit)
    limit = context.policy.probes.bundles
    briefs = [brief for own in by_suite.values() for brief in briefs_for(context.plan, own, context.guides)]

    yield from _each_bundle(briefs[:limit], context, lambda brief: _probe(brief, context, known, unread))
    if left := sum(len(brief.units) for brief in briefs[limit:]):
        yield notes.partly_probed(left, len(units), limit)
    if unread is not None:
        probed = {unit for brief in briefs[:limit] for unit in brief.units}
        rest = briefs_for(context.plan, [unit for unit in units if unit not in probed], context.guides)
        yield from _each_bundle(
            rest, context, lambda brief: _read(brief, context, known, is_supporting=False)
        )


def read_tests_and_docs(units: Sequence[Unit], context: ReviewContext, known: Sequence[str]) -> Events:
    """One request for each bundle, with no look-ups."""
    briefs = briefs_for(context.plan, units, context.guides)
    return _each_bundle(briefs, context, lambda brief: _read(brief, context, known, is_supporting=True))


def _each_bundle(briefs: Iterable[Brief], context: ReviewContext, work: Callable[[Brief], Events]) -> Events:
    """A bundle that the model's context cannot hold is cut into smaller ones."""
    for brief in briefs:
        try:
            yield from work(brief)
        except PromptRefused as error:
            if brief.limits == LARGE_CONTEXT:
                smaller = briefs_for(context.plan, brief.units, context.guides, SMALL_CONTEXT)
                yield from _each_bundle(smaller, context, work)
            else:
                yield from (Unfinished(unit, str(error)) for unit in brief.units)
        except Unusable as error:
            yield from (Unfinished(unit, f"the critic's reply was {error}") for unit in brief.units)
        except SetupError as error:
            yield Problem(notes.no_script_ran(error), brief.units)


def _probe(brief: Brief, context: ReviewContext, known: list[str], unread: list[Unit] | None) -> Events:
    context.progress(f"Probing {_title(brief)}")
    yield Traced(trace := UnitTrace.of(brief.units[0]), is_of_one_unit=False)
    supporting = [unit for unit in unread or () if unit in brief.context_units]
    read = [*brief.units, *supporting]
    conversation, site = (
        context.conversation("critic", brief, trace.exchanges),
        site_for(brief.units, context),
    )
    report = Critic(brief, conversation, site, context.lookups, context.progress).probe(
        context.policy.probes.rounds, known, [] if unread is None else _kinds(read, context), bool(supporting)
    )
    yield from _overview(conversation, brief)
    yield from _summary_of(report.probes)
    trace.probes = [each.as_run for each in report.probes]
    for claim, objection in report.unproven.items():
        yield Traced(_unproven(claim, objection, report, brief, context), is_of_one_unit=False)
    worst_first = sorted(report.reproduced, key=lambda each: SEVERITIES.index(each[0].severity))
    for number, (claim, seen) in enumerate(worst_first):
        known.append(claim.text)  # one fault can show through the code of several bundles
        # Each is judged and reported. A fix costs requests and test runs, so those are capped.
        yield replace(_reproduced(claim, seen, brief), wants_fix=number < context.policy.review.max_findings)
    if unread is not None:
        unread[:] = [unit for unit in unread if unit not in supporting]
        yield from _opinions(report.opinions, read, brief, context)


def _read(brief: Brief, context: ReviewContext, known: Sequence[str], is_supporting: bool) -> Events:
    opinions: Sequence[Opinion] = ()
    if kinds := _kinds(brief.units, context):
        context.progress(f"Reading {_title(brief)}")
        yield Traced(trace := UnitTrace.of(brief.units[0]), is_of_one_unit=False)
        conversation = context.conversation("critic", brief, trace.exchanges)
        opinions = read_for_opinions(brief, conversation, kinds, known, is_supporting)
        yield from () if is_supporting else _overview(conversation, brief)
    yield from _opinions(opinions, brief.units, brief, context)


def _overview(conversation: Conversation, brief: Brief) -> Iterator[Overview]:
    """From the first reply that has one. A review does without, rather than ask again."""
    for summary, risk in map(overview_in, conversation.replies):
        if summary:
            yield Overview(tuple(dict.fromkeys(unit.path for unit in brief.units)), summary, risk)
            return


def _kinds(units: Sequence[Unit], context: ReviewContext) -> list[Preference]:
    """Those that the team wants in any of these files."""
    wanted = {kind for path in {u.path for u in units} for kind in context.guides.for_path(path).kinds}
    return [kind for kind in PREFERENCES if kind in wanted]


def _title(brief: Brief) -> str:
    others = len(brief.units) - 1
    return brief.units[0].title + (f" and {others} more" if others else "")


def _nearest_change(path: str, line: int, units: Sequence[Unit]) -> tuple[Unit, int] | None:
    places = ((unit, changed) for unit in units if unit.path == path for changed in unit.changed)
    return min(places, key=lambda place: abs(place[1] - line), default=None)


def _reproduced(claim: Claim, seen: Reproduction, brief: Brief) -> Suspicion:
    place = _nearest_change(claim.path, claim.line, brief.units)
    assert place is not None  # a claim about another file is not accepted
    unit, line = place
    trace = UnitTrace(claim.path, claim.line, claim.line, definition=unit.name)
    return Suspicion((unit,), line, line, trace, seen, claim.text, severity=claim.severity, brief=brief)


def _unproven(
    claim: Claim, objection: str, report: CriticReport, brief: Brief, context: ReviewContext
) -> UnitTrace:
    """Where another probe shows a fault in the same unit, the claim may be right and its probe poor."""
    probe = next((each for each in report.probes if each.name == claim.probe), None)
    scored = Scored(claim.text, 0, False, reason=objection, probe=probe.as_run if probe else None)
    trace = UnitTrace(claim.path, claim.line, claim.line, feedback=[scored])
    if probe and probe.shows_nothing and (place := _nearest_change(claim.path, claim.line, brief.units)):
        unit, line = place
        shown = (_nearest_change(each.path, each.line, brief.units) for each, _ in report.reproduced)
        if all(each[0] != unit for each in shown if each):
            trace.feedback, trace.definition = [replace(scored, outcome="refuted")], unit.name
            comment = Feedback(line, line, claim.severity, "correctness", claim.text)
            trace.add_comment(context.subject(unit), comment)
    return trace


def _opinions(
    opinions: Sequence[Opinion], units: Sequence[Unit], brief: Brief, context: ReviewContext
) -> Events:
    """One about lines that the model was not asked to review is dropped."""
    for opinion in opinions[:MAX_OPINIONS]:
        comment = opinion.comment
        unit, _ = _nearest_change(opinion.path, comment.start, units) or (None, 0)
        is_wanted = unit and comment.preference in context.guides.for_path(unit.path).kinds
        if unit and is_wanted and comment.start <= unit.end and unit.start <= comment.end:
            inside = replace(comment, start=max(comment.start, unit.start), end=min(comment.end, unit.end))
            suspicion = Suspicion.of_comment(unit, inside, comment.text, UnitTrace.of(unit))
            yield replace(suspicion, brief=brief) if context.has_strong_model else suspicion
    yield from (Reviewed(unit, context.tests.failing_in(unit)) for unit in units)


def _summary_of(probes: Sequence[Probe]) -> Iterator[Note]:
    ran = [probe for probe in probes if not probe.refusal]
    if counted := [probe for probe in ran if not probe.flaw]:
        differing = sum(probe.differs for probe in counted)
        yield notes.scripts_ran(len(counted), differing)
    elif ran:
        unloaded = (probe for probe in ran if not probe.differs and probe.head.fails_to_import)
        cause = next(
            (probe.on_head[probe.on_head.rfind("raises ") :].partition("\n")[0] for probe in unloaded), ""
        )
        yield notes.scripts_missed(len(ran), cause)
