"""The critic on a change as a whole, one bundle of neighbouring files at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from review.change.units import Unit
from review.common.categories import PREFERENCES, Preference
from review.common.errors import PromptRefused
from review.context.briefs import briefs_for
from review.context.review_context import ReviewContext
from review.detect.critic.conversation import Critic, Probe, ProbeSite, read_for_opinions
from review.prompts.change.brief import LARGE_CONTEXT, SMALL_CONTEXT, Brief
from review.prompts.change.replies import Claim, Opinion
from review.prompts.unit.replies import Unusable
from review.result.events import Note, Problem, Reviewed, ReviewEvent, Traced, Unfinished
from review.result.suspicion import Suspicion
from review.result.trace import Scored, UnitTrace
from review.toolchains.project import SetupError
from review.verify.guards.refusals import is_protected
from review.verify.probe_runner import changed_lines
from review.verify.probes import probe_language_for
from review.verify.probes.protocol import Subject
from review.verify.probes.sides import Sides
from review.verify.reproduction import Reproduction

Events = Iterator[Suspicion | ReviewEvent]
MAX_OPINIONS = 30  # of one bundle, as each costs a request


def read_change(
    units: Sequence[Unit], context: ReviewContext, known: Sequence[str], with_opinions: bool
) -> Events:
    """What cannot be probed is only read. `known` describes the faults that other checks have reported."""
    by_suite = defaultdict[object, list[Unit]](list)
    for unit in units:
        if _can_be_probed(unit, context):
            by_suite[context.verifier.suite_of(unit.path), probe_language_for(unit.path)].append(unit)
    limit = context.policy.probes.bundles
    briefs = [brief for own in by_suite.values() for brief in briefs_for(context.plan, own, context.guides)]
    claims = list(known)  # one fault can show through the code of several bundles

    yield from _each_bundle(briefs[:limit], context, lambda b: _probe(b, context, with_opinions, claims))
    if left := sum(len(brief.units) for brief in briefs[limit:]):
        yield Note(f"{left:,} of {len(units):,} units were not probed, as probes.bundles is {limit}")
    if with_opinions:
        probed = {unit for brief in briefs[:limit] for unit in brief.units}
        rest = briefs_for(context.plan, [unit for unit in units if unit not in probed], context.guides)
        yield from _each_bundle(rest, context, lambda brief: _read(brief, context, is_supporting=False))


def read_tests_and_docs(units: Sequence[Unit], context: ReviewContext) -> Events:
    """One request for each bundle, with no look-ups."""
    briefs = briefs_for(context.plan, units, context.guides)
    return _each_bundle(briefs, context, lambda brief: _read(brief, context, is_supporting=True))


def _can_be_probed(unit: Unit, context: ReviewContext) -> bool:
    has_sandbox = context.verifier.sandbox_name not in (None, "none")
    language, tree = probe_language_for(unit.path), context.verifier.files
    if not (has_sandbox and language) or is_protected(unit, tree) or context.tests.is_broken(unit):
        return False
    return language.wording(Subject(tree, unit.path)) is not None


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
            yield Problem(f"no probe was run: {error}", brief.units)


def _probe(brief: Brief, context: ReviewContext, with_opinions: bool, claims: list[str]) -> Events:
    verifier, units, hidden = context.verifier, brief.units, context.exclusions.paths
    context.progress(f"Probing {_title(brief)}")
    yield Traced(trace := UnitTrace.of(units[0]), is_of_one_unit=False)
    language = probe_language_for(units[0].path)
    assert language is not None
    site = ProbeSite(
        lambda: verifier.probe_runner(units[0].path, hidden, changed_lines(units)),
        language,
        Subject(verifier.files, units[0].path),
        Sides(verifier.base_files() or {}, verifier.files.read, language.is_source, hidden),
        context.exclusions,
    )
    critic = Critic(
        brief, context.conversation("critic", brief, trace.exchanges), site, context.lookups, context.progress
    )
    report = critic.probe(
        context.policy.probes.rounds, claims, _kinds(brief, context) if with_opinions else []
    )
    yield from _summary_of(report.probes)
    for claim in report.unproven:
        refuted = UnitTrace(claim.path, claim.line, claim.line, feedback=[Scored(claim.text, 0, False)])
        yield Traced(refuted, is_of_one_unit=False)
    for claim, seen in report.reproduced[: context.policy.review.max_findings]:
        claims.append(claim.text)
        yield _reproduced(claim, seen, brief)
    if with_opinions:
        yield from _opinions(report.opinions, brief, context)


def _read(brief: Brief, context: ReviewContext, is_supporting: bool) -> Events:
    opinions: Sequence[Opinion] = ()
    if kinds := _kinds(brief, context):
        context.progress(f"Reading {_title(brief)}")
        yield Traced(trace := UnitTrace.of(brief.units[0]), is_of_one_unit=False)
        conversation = context.conversation("critic", brief, trace.exchanges)
        opinions = read_for_opinions(brief, conversation, kinds, is_supporting)
    yield from _opinions(opinions, brief, context)


def _kinds(brief: Brief, context: ReviewContext) -> list[Preference]:
    """Those that the team wants in any of these files."""
    wanted = {kind for path in {u.path for u in brief.units} for kind in context.guides.for_path(path).kinds}
    return [kind for kind in PREFERENCES if kind in wanted]


def _title(brief: Brief) -> str:
    others = len(brief.units) - 1
    return brief.units[0].title + (f" and {others} more" if others else "")


def _nearest_change(path: str, line: int, brief: Brief) -> tuple[Unit, int] | None:
    places = ((unit, changed) for unit in brief.units if unit.path == path for changed in unit.changed)
    return min(places, key=lambda place: abs(place[1] - line), default=None)


def _reproduced(claim: Claim, seen: Reproduction, brief: Brief) -> Suspicion:
    place = _nearest_change(claim.path, claim.line, brief)
    assert place is not None  # a claim about another file is not accepted
    (unit, line), trace = place, UnitTrace(claim.path, claim.line, claim.line)
    return Suspicion((unit,), line, line, trace, seen, claim.text, severity=claim.severity, brief=brief)


def _opinions(opinions: Sequence[Opinion], brief: Brief, context: ReviewContext) -> Events:
    """One about lines that the model was not asked to review is dropped."""
    for opinion in opinions[:MAX_OPINIONS]:
        comment = opinion.comment
        unit, _ = _nearest_change(opinion.path, comment.start, brief) or (None, 0)
        if unit and comment.start <= unit.end and unit.start <= comment.end:
            inside = replace(comment, start=max(comment.start, unit.start), end=min(comment.end, unit.end))
            yield Suspicion.of_comment(unit, inside, comment.text, UnitTrace.of(unit))
    yield from (Reviewed(unit, context.tests.failing_in(unit)) for unit in brief.units)


def _summary_of(probes: Sequence[Probe]) -> Iterator[Note]:
    ran = [probe for probe in probes if not probe.refusal]
    if counted := [probe for probe in ran if not probe.flaw]:
        differing = sum(probe.differs for probe in counted)
        yield Note(f"Ran {len(counted)} probes of the change; {differing} gave another result on the base")
    elif ran:
        unloaded = (probe for probe in ran if not probe.differs and probe.head.fails_to_import)
        cause = next(
            (probe.on_head[probe.on_head.rfind("raises ") :].partition("\n")[0] for probe in unloaded), ""
        )
        set_up = f", which is a fault of the set-up: on both sides one {cause}" if cause else ""
        yield Note(f"None of {len(ran)} probes reached the changed lines{set_up}")
