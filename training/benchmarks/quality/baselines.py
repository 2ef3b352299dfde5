"""What Cupper is compared with: asking the model to fix the function, and PR-Agent."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from review.change.patch import write_patch
from review.common.fences import fenced
from review.llm.protocol import Message, Reply, Request
from review.prompts.unit.editor import TEMPERATURE, TOP_P, room_for
from review.prompts.unit.replies import LineEdit
from review.prompts.unit.subject import steady_output
from training.benchmarks.quality.cases import passes_hidden_tests
from training.benchmarks.quality.results import Comment
from training.benchmarks.quality.systems import CaseRun
from training.benchmarks.speed.pr_agent import PrAgent
from training.scratch import branch_of


@dataclass(frozen=True)
class Allowance:
    """What Cupper spent on a case of this kind, on average."""

    tokens: float
    candidates: float


def ask_to_fix(case_run: CaseRun, allowance: Allowance) -> None:
    """Whole rewrites, at least one. The first that differs and passes the visible tests is posted."""
    unit, verifier, result = case_run.unit, case_run.context.verifier, case_run.result
    [baseline] = verifier.baselines_for(unit.path)
    code, failure = "\n".join(unit.lines), next(iter(baseline.head.messages.values()), "")
    prompt = f"Fix any bug in this function, and give all of it again.\n{fenced(code, 'python')}"
    prompt += f"\nA test fails:\n{fenced(steady_output(failure))}" if failure else ""
    request = Request(
        (Message("user", prompt),), room_for(unit), 1, TEMPERATURE, TOP_P, r"```python\n[^`]*```"
    )
    for reply in _replies_within(allowance, request, case_run):
        block = re.search(r"```\w*\n(.*?)```", reply.text, re.DOTALL)
        if block is None or block[1].split() == code.split():
            continue
        indent = re.split(r"\S", code)[0] if not block[1][:1].isspace() else ""
        lines = tuple(indent + line for line in block[1].rstrip().split("\n"))
        fix = LineEdit(unit.start, unit.end, lines).as_fix(verifier.tree, unit.source)
        run = baseline.suite.run(fix.files, timeout=baseline.patience)
        result.candidates += 1
        if not (run.exit_code or run.problem):
            passes = passes_hidden_tests(case_run.case, fix, verifier)
            is_right = case_run.case.fault is not None and (passes or bool(failure))
            label = "passes"
            result.comments.append(
                Comment(label=label, is_on_fault=is_right, passes_hidden=passes, text=write_patch(fix))
            )
            return


def _replies_within(allowance: Allowance, request: Request, case_run: CaseRun) -> Iterator[Reply]:
    """The last one may go past the allowance, so the baseline never gets less than Cupper did."""
    usage = case_run.context.model.usage
    before = usage.since()
    for _ in range(max(1, math.ceil(allowance.candidates))):
        client = replace(case_run.context, cache={}).client([])
        yield from client.generate("editor", [request])[0]
        if usage.since(before).computed_tokens >= allowance.tokens:
            return


def ask_pr_agent(case_run: CaseRun, peer: PrAgent) -> None:
    """`review` names no lines that can be read back, so any comment on a faulty change counts as right."""
    case, result = case_run.case, case_run.result
    repository, base = case_run.context.plan.change.repository, case_run.context.plan.change.base
    paths = [file.path for file in case_run.context.plan.files]
    before, after = (
        {
            p: content.decode(errors="replace")
            for p in paths
            if (content := repository.read_file(tree, p)) is not None
        }
        for tree in (base, case_run.context.verifier.tree)
    )
    with branch_of(before, after, case.description) as folder:
        said, failures = peer.comments(folder, result.model)
    result.comments += [
        Comment(label="unverified", is_on_fault=case.fault is not None, text=e.text) for e in said
    ]
    result.problem = "; ".join(failures) or None
