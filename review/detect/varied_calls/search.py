"""Among variations of the recorded calls, the search for faults that need no judgement."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from review.change.source import Source
from review.change.syntax import code_tokens, is_prose, lines_of, outline, parse, text_of, walk
from review.change.units import Unit
from review.common.categories import Oracle, Severity
from review.context.review_context import ReviewContext
from review.detect.probe_site import ProbeSite
from review.verify.recording.screening import HANG, Outcome, screen
from review.verify.recording.script import Script, ScriptLanguage
from review.verify.recording.variants import Variant, Variants, simpler, without_unused_imports
from review.verify.reproduction import ProbeResult, Reproduction, why_no_fault, why_not_confirmed

SECONDS = 3  # for one side's variants
MAX_CANDIDATES = 4
MAX_FAULTS = 2
_SHRINKING_ROUNDS = 4
_MAX_SHRINKS = 150
_MAX_WORD = 30


@dataclass(frozen=True)
class Fault:
    reproduction: Reproduction
    severity: Severity
    raised_at: str


@dataclass(frozen=True)
class _Candidate:
    script: Script
    head: Outcome
    base: Outcome

    @property
    def oracle(self) -> Oracle:
        return "crash" if self.head.is_accident else "base"

    @property
    def order(self) -> tuple[bool, bool, int]:
        return bool(self.base.error), self.head == HANG, len(self.script.body)


class VariantSearch:
    def __init__(
        self,
        language: ScriptLanguage,
        site: ProbeSite,
        recorded: Sequence[Script],
        units: Sequence[Unit],
        context: ReviewContext,
    ) -> None:
        self._language, self._site, self._units, self._context = language, site, units, context
        self._variants = Variants(language, recorded, list(dict.fromkeys(_strings_in(units))))
        self.seeds, self.tried = self._variants.seeds, 0

    def find(self, proposed: Sequence[Script] = ()) -> list[Fault]:
        """At most one for each place where head fails."""
        is_typed = not self._units[0].path.endswith((".py", ".js", ".mjs", ".cjs", ".jsx"))
        variants = self._variants.make(self._context.policy.probes.variants, is_typed, proposed)
        by_place: dict[tuple[str, int], _Candidate] = {}
        for each in sorted(self._candidates(variants), key=lambda each: each.order):
            by_place.setdefault((each.head.error, each.head.place), each)
        faults: dict[str, Fault] = {}
        for candidate in list(by_place.values())[:MAX_CANDIDATES]:
            if len(faults) < MAX_FAULTS and (fault := self._confirmed(self._shrunk(candidate))):
                faults.setdefault(fault.raised_at, fault)
        return list(faults.values())

    def _candidates(self, variants: Sequence[Variant]) -> Iterator[_Candidate]:
        head = self._on_head([*self.seeds, *(each.script for each in variants)])
        self.tried += sum(each.script in head for each in variants)
        # A test that passes and makes this happen expects it.
        expected = {(head[each].error, head[each].place) for each in self.seeds if each in head}
        suspect = [
            each
            for each in variants
            if (seen := head.get(each.script))
            and ((seen.is_accident and (seen.error, seen.place) not in expected) or self._strays(each, head))
        ]
        slots = {each.iterator_in for each in suspect} - {None}
        alike = [each for each in variants if each.iterator_in in slots]
        meant = (each.means for each in (*suspect, *alike) if each.means)
        base = self._on_base([*meant, *(each.script for each in (*suspect, *alike))])
        # Where the base gets one iterator wrong, it got another right only by luck.
        needing_lists = {each.iterator_in for each in alike if _differs_from_what_it_means(each, base)}
        for each in (each for each in suspect if each.script in base):
            on_head, on_base = head[each.script], base[each.script]
            if on_head.is_accident:
                # Where the base refuses an input, only one of the usual types is worth a mention.
                is_refused = on_base.place and not on_base.is_accident and each.keeps_types
                is_fault = bool(is_refused) or not on_base.error
            else:
                is_fault = each.means is not None and on_base == base.get(each.means) == head[each.means]
                is_fault &= each.iterator_in not in needing_lists
            if is_fault:
                yield _Candidate(each.script, on_head, on_base)

    def _strays(self, variant: Variant, head: dict[Script, Outcome]) -> bool:
        """Whether head treats the same input in another form differently, in a change not about that."""
        if not _differs_from_what_it_means(variant, head):
            return False
        edited = (line for unit in self._context.plan.units for line in (*_added(unit), *unit.removed))
        return not variant.keeps_types or not any("\\r" in line for line in edited)

    def _shrunk(self, candidate: _Candidate) -> _Candidate:
        for _ in range(_SHRINKING_ROUNDS if candidate.head.is_accident and candidate.head != HANG else 0):
            scripts = simpler(candidate.script, self._language)[:_MAX_SHRINKS]
            alike = [each for each, seen in self._on_head(scripts).items() if seen == candidate.head]
            base = self._on_base(alike)
            smaller = next((each for each in base if base[each].error == candidate.base.error), None)
            if smaller is None:
                break
            candidate = _Candidate(smaller, candidate.head, base[smaller])
        return candidate

    def _confirmed(self, candidate: _Candidate) -> Fault | None:
        """As a probe of its own, which is all that counts as evidence."""
        site, text = self._site, without_unused_imports(candidate.script, self._language).text
        if site.refusal_of(text):
            return None
        [(head, base)] = site.runner.run_on_both([text], site.sides)
        if why_no_fault(candidate.oracle, head, base) or base.lacks_a_name or base.hangs:
            return None
        if candidate.oracle == "crash" and not head.hangs and self._is_announced(head):
            return None
        if why_not_confirmed((head, base), site.runner.run_blind([text], site.sides, base.opened)[0]):
            return None
        severity: Severity = "low" if base.error else "high" if head.hangs else "medium"
        return Fault(site.reproduction(text, head, base, candidate.oracle), severity, head.raised_at)

    def _is_announced(self, head: ProbeResult) -> bool:
        """By a statement that raises it, or by the documentation of the function that it came from."""
        path, _, number = head.raised_at.rpartition(":")
        source, line = Source(path, self._site.subject.tree.read(path) or b""), int(number)
        root, kind = parse(source), (head.error or "").partition(":")[0]
        nodes = list(walk(root)) if root else []
        if any(
            re.fullmatch(r"(raise|throw|assert)_statement", e.type) and line in lines_of(e) for e in nodes
        ):
            return True
        around = [each for each in outline(source).definitions if each.start <= line <= each.end][-1:]
        prose = [
            text_of(node)
            for node in nodes
            if is_prose(node) and any(e.start - 1 <= lines_of(node)[-1] <= e.end for e in around)
        ]
        return any(kind in text for text in prose)

    def _on_head(self, scripts: Sequence[Script]) -> dict[Script, Outcome]:
        return self._screen(scripts, on_base=False)

    def _on_base(self, scripts: Sequence[Script]) -> dict[Script, Outcome]:
        return self._screen(scripts, on_base=True)

    def _screen(self, scripts: Sequence[Script], on_base: bool) -> dict[Script, Outcome]:
        scripts, files = list(dict.fromkeys(scripts)), self._site.sides.base_files if on_base else {}
        outcomes = screen(scripts, self._language.screening_scripts, self._site.runner, files, SECONDS)
        return {script: each for script, each in zip(scripts, outcomes, strict=True) if each}


def _differs_from_what_it_means(variant: Variant, outcomes: dict[Script, Outcome]) -> bool:
    usual = outcomes.get(variant.means) if variant.means else None
    return usual is not None and not usual.error and usual != outcomes.get(variant.script, usual)


def _added(unit: Unit) -> list[str]:
    return [line for number in unit.changed for line in unit.source.lines[number - 1 : number]]


def _strings_in(units: Sequence[Unit]) -> Iterator[str]:
    for unit in units:
        for source, lines in ((unit.source, unit.changed), (unit.old, unit.old_lines)):
            root = parse(source) if source else None
            for token in code_tokens(root) if root else ():
                is_string = token.type in ("string_content", "string_fragment")
                if is_string and lines_of(token)[0] in lines and len(text_of(token)) <= _MAX_WORD:
                    yield text_of(token).replace("\\n", "\n")
