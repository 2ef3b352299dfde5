"""Reviews of real changes that passed their tests and shipped a bug, scored by execution.

A hit is a reproduction that the project's own later fix makes go away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from review.change.git import Repository, open_repository
from review.change.plan import Plan
from review.change.revisions import Change, find_head
from review.common.deadline import Deadline
from review.common.errors import InputError
from review.pipeline import review
from review.policy import Policy
from review.report.markdown import located_finding
from review.result.finding import Finding
from review.result.review import Review
from review.toolchains.project import SetupError
from review.verify.reproduction import same_output
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from training.benchmarks.contexts import OpenContext
from training.benchmarks.quality.scores import Figure, share


class EscapedCase(BaseModel):
    id: str
    kind: Literal["regression", "new-code", "sound"]
    base: str
    head: str
    fix: str | None = None  # the later commit that fixed it
    path: str = ""
    lines: tuple[int, int] = (0, 0)
    date: str = ""


class EscapedComment(BaseModel):
    label: str
    is_hit: bool = False
    changes_with_fix: bool = False  # its output does, whether or not that satisfies its oracle
    has_tested_fix: bool = False
    has_regression_test: bool = False
    text: str = ""


class EscapedResult(BaseModel):
    case: str
    model: str
    is_suspected: bool = False
    comments: list[EscapedComment] = []
    problems: list[str] = []
    notes: list[str] = []
    requests: int = 0
    tokens: int = 0
    seconds: float = 0.0

    @property
    def hits(self) -> list[EscapedComment]:
        return [comment for comment in self.comments if comment.is_hit]


def clones_for(cases: Sequence[EscapedCase], clones: Sequence[Path]) -> dict[str, Path]:
    """By case: the first clone that has its commits."""
    found: dict[str, Path] = {}
    for clone in clones:
        with open_repository(clone) as repository:
            for case in (each for each in cases if each.id not in found):
                if all(map(repository.commit, filter(None, (case.head, case.base, case.fix)))):
                    found[case.id] = clone
    if not found:
        raise InputError("none of the cases' commits is in the clones that --project names")
    return found


@dataclass(frozen=True)
class EscapedBench:
    open_context: OpenContext
    sandbox_config: SandboxConfig
    policy: Policy
    budget: float
    deadline: Deadline

    def run(self, case: EscapedCase, clone: Path) -> EscapedResult:
        """The tested copy and every look-up end at `head`, so nothing later can be seen."""
        deadline = Deadline(self.budget, self.deadline)
        with open_repository(clone) as repository:
            context = self.open_context(_change(repository, case.base, case.head), self.policy, deadline)
            done = review(context)
            comments = self._score(case, done.findings, repository)
        exchanges = (each for trace in (*done.trace.units, *done.trace.probing) for each in trace.exchanges)
        return EscapedResult(
            case=case.id,
            model=context.model.name,
            is_suspected=any(each.is_hit for each in comments) or _is_suspected(case, done, context.plan),
            comments=comments,
            problems=list(done.problems),
            notes=list(done.notes),
            requests=sum(not each.cached for each in exchanges),
            tokens=done.usage.prompt_tokens + done.usage.completion_tokens,
            seconds=round(done.seconds, 1),
        )

    def _score(
        self, case: EscapedCase, findings: Sequence[Finding], repository: Repository
    ) -> list[EscapedComment]:
        comments = [
            EscapedComment(
                label=finding.verdict.label,
                has_tested_fix=bool(finding.fix and finding.backing.backs_fix),
                has_regression_test=bool(finding.regression_test_path),
                text=located_finding(finding),
            )
            for finding in findings
        ]
        shown = [
            (seen, comment) for f, comment in zip(findings, comments, strict=True) if (seen := f.reproduction)
        ]
        if case.fix and shown:
            # Against the fix's own parent, so that no other commit since `head` gets the credit.
            later = _change(repository, f"{case.fix}^", case.fix)
            verifier = Verifier.for_change(later, self.policy.tests, self.sandbox_config, self.deadline)
            try:
                runner = verifier.probe_runner(case.path, ())
            except SetupError as error:
                raise InputError(f"{case.id} cannot be scored at its fix: {error}") from error
            scripts = [seen.script for seen, _ in shown]
            sides = (runner.run(scripts, files) for files in (verifier.base_files() or {}, {}))
            for (seen, comment), before, after in zip(shown, *sides, strict=True):
                comment.is_hit = before.ran and not seen.is_gone_in(before) and seen.is_gone_in(after)
                comment.changes_with_fix = not same_output(before.shown, after.shown)
        return comments


def _change(repository: Repository, base: str, head: str) -> Change:
    return Change(repository, find_head(repository, base).commit or "", find_head(repository, head))


def _is_suspected(case: EscapedCase, done: Review, plan: Plan) -> bool:
    """Whether a claim of a bug, shown or not, lies in a unit that holds the faulty lines."""
    first, last = case.lines
    units = [
        unit for unit in plan.units if unit.path == case.path and unit.start <= last and first <= unit.end
    ]
    claims = [(each.path, each.start_line) for each in done.trace.probing if each.feedback]
    claims += [(each.path, each.start_line) for each in done.findings if each.preference == "correctness"]
    return any(
        unit.path == path and unit.start <= line <= unit.end for unit in units for path, line in claims
    )


def escaped_figures(scored: Sequence[tuple[EscapedCase, EscapedResult]]) -> Iterator[Figure]:
    bugs = [result for case, result in scored if case.kind != "sound"]
    recent = [result for case, result in scored if case.kind != "sound" and case.date >= "2025"]
    controls = [result for case, result in scored if case.kind == "sound"]
    yield from share("Bugs suspected", [each.is_suspected for each in bugs])
    yield from share("Bugs reproduced", [bool(each.hits) for each in bugs])
    yield from share("Bugs reproduced, of those from 2025 on", [bool(each.hits) for each in recent])
    yield from share(
        "Bugs with a probe whose output the later fix changes",
        [any(comment.changes_with_fix for comment in each.comments) for each in bugs],
    )
    yield from share("Bugs with a tested fix", [any(hit.has_tested_fix for hit in e.hits) for e in bugs])
    yield from share(
        "Bugs with a regression test", [any(h.has_regression_test for h in e.hits) for e in bugs]
    )
    yield from share("Bugs' changes with another finding", [len(e.comments) > len(e.hits) for e in bugs])
    yield from share("Controls with a comment", [bool(each.comments) for each in controls])
    yield from share("Reviews that were not complete", [bool(result.problems) for _, result in scored])
