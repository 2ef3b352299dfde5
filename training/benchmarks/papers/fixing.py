"""HumanEvalFix pass@1. The paper's protocol shows no test; ours is a review of a change whose test fails."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from review.common.errors import CupperError
from review.context.calibration import Calibration
from review.context.tuning import Tuning
from review.fix.proposers import guesses
from review.llm.protocol import Role
from review.pipeline import review
from review.policy import Policy
from review.prompts.unit import critic, selector
from review.prompts.unit.editor import likeliest_edits
from review.prompts.unit.replies import Feedback
from review.prompts.unit.selector import MIN_CONFIDENCE_TO_GUIDE
from review.prompts.unit.subject import Subject
from review.verify.sandbox_config import SandboxConfig
from training.benchmarks.humanevalpack import LAYOUTS, TIMEOUT, Task, python_tests
from training.benchmarks.papers.results import Values
from training.benchmarks.papers.task_tests import buggy_unit, passing_edits
from training.context import TrainingContext

_NO_OPINIONS = Calibration(threshold=None, precision=0, bar=0, opinions=0, cases=0, prompt_version="")


@dataclass(frozen=True)
class FixBenchmark:
    context: TrainingContext
    adapters: Mapping[Role, str]
    sandbox_config: SandboxConfig
    samples: int
    resamples: bool

    def as_in_the_paper(self, language: str, task: Task) -> Values:
        """One edit for each comment and for none. The tests judge them, and guide nothing."""
        subject, client = Subject(buggy_unit(language, task)), self.context.client(self.adapters)
        sampled = critic.criticise(client, subject, self.samples) if self.samples else None
        drawn = [*sampled.usable, *[None] * len(sampled.faults)] if sampled else []
        comments = list(dict.fromkeys(filter(None, drawn)))
        scored = selector.score(client, subject, comments).usable
        sure = [pair for pair in scored if pair[1] >= MIN_CONFIDENCE_TO_GUIDE]
        chosen = max(sure, key=lambda pair: pair[1])[0] if sure else None
        options = [None, *comments]
        edits = dict(zip(options, likeliest_edits(client, subject, options), strict=True))
        passing = passing_edits(language, task, edits.values(), self.sandbox_config)

        def fixed(feedback: Feedback | None) -> float:
            return float(edits[feedback] in passing)

        values = {"no feedback": fixed(None)}
        if drawn:
            at_random = fmean(map(fixed, drawn))
            values |= {"random feedback": at_random, "selected feedback": fixed(chosen)}
            values |= {
                "selected - random": fixed(chosen) - at_random,
                "selected - none": fixed(chosen) - fixed(None),
            }
        return {f"{language}, {name}": value for name, value in values.items()}

    def as_served(self, language: str, task: Task) -> Values:
        layout = LAYOUTS[language](task, task.buggy_solution)
        if language == "python" and task.entry_point:
            layout = replace(layout, other_files={"test_solution.py": python_tests(task, task.test)})
        passing_edits(language, task, [], self.sandbox_config)  # leaves out a task that cannot run here
        policy = Policy().with_tests(command=layout.command, timeout=TIMEOUT, reruns=1, examples=False)
        policy = policy.with_values("probes", mutants=0).with_values("sampling", critics=max(self.samples, 1))
        if not self.resamples:
            policy = policy.with_values("sampling", unlikely_places=0, swaps_first=0, mutations=0)
        files = {layout.path: layout.solution, **layout.other_files}
        with self.context.review_of(files, policy, Tuning(self.adapters, _NO_OPINIONS)) as served:
            done = review(served)
        is_proven = any(each.verdict.label == "proven" for each in done.findings)
        if done.status == "failed" and not is_proven:
            raise CupperError(f"{task.task_id}: {done.problems[0]}")
        attempts = [each for unit in done.trace.units for each in unit.attempts]
        origins = [each.origin for each in attempts if each.label == "proven"]
        return {
            f"{language}, proven": float(is_proven),
            f"{language}, of those by the editor": origins[-1] not in guesses.ORIGINS if origins else None,
            f"{language}, edits tested": len(attempts),
            f"{language}, unfinished": float(bool(done.problems)),
        }
