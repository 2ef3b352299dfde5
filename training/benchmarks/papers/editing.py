"""Which link fails: the editor alone, with feedback from each source, and in each form of edit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from review.change.fix import FileEdit
from review.change.source import Source
from review.change.syntax import breaks_syntax
from review.llm.protocol import Role
from review.prompts.unit import critic
from review.prompts.unit.best_comment import choose_comment
from review.prompts.unit.editor import likeliest_edits
from review.prompts.unit.replies import Feedback, LineEdit
from review.prompts.unit.rewriter import function_of, likeliest_rewrites
from review.prompts.unit.selector import MIN_CONFIDENCE_TO_GUIDE
from review.prompts.unit.subject import Subject
from review.verify.sandbox_config import SandboxConfig
from training.benchmarks.humanevalpack import LAYOUTS, Task
from training.benchmarks.papers.results import Values
from training.benchmarks.papers.task_tests import buggy_unit, passing_edits
from training.context import LeftOut, TrainingContext

Form = Literal["lines", "function"]
FeedbackSource = Literal["none", "own", "selected", "teacher", "true"]


@dataclass(frozen=True)
class EditorBenchmark:
    context: TrainingContext
    adapters: Mapping[Role, str]
    sandbox_config: SandboxConfig
    form: Form
    sources: Sequence[FeedbackSource]
    teacher: str | None
    samples: int  # for the selector to choose from

    def score(self, language: str, task: Task) -> Values:
        """By the paper's protocol: no test is shown, and one greedy edit is made for each source."""
        subject = Subject(unit := buggy_unit(language, task))
        correct = LAYOUTS[language](task, task.canonical_solution).solution
        truth = true_description(FileEdit(unit.path, unit.source.content, correct.encode()))
        comments = {source: self._comment(source, subject, truth) for source in self.sources}
        edits = dict(zip(comments, self._edits(subject, list(comments.values())), strict=True))
        passing = passing_edits(language, task, edits.values(), self.sandbox_config)
        fixed = {source: float(edit in passing) for source, edit in edits.items()}
        values: Values = {f"fixed, {source}": each for source, each in fixed.items()}
        if (alone := fixed.pop("none", None)) is not None:
            values |= {f"fixed, {source} - none": each - alone for source, each in fixed.items()}
        for source, edit in edits.items():
            content = unit.source.replaced(edit.start, edit.end, edit.lines) if edit else unit.source.content
            values[f"no edit, {source}"] = float(content == unit.source.content)
            values[f"does not parse, {source}"] = float(
                breaks_syntax(unit.source, Source(unit.path, content))
            )
        return values

    def _comment(self, source: FeedbackSource, subject: Subject, truth: Feedback) -> Feedback | None:
        if source in ("none", "true"):
            return truth if source == "true" else None
        is_teacher = source == "teacher"
        client = self.context.client({}, self.teacher) if is_teacher else self.context.client(self.adapters)
        if source == "selected":
            return choose_comment(client, subject, self.samples, MIN_CONFIDENCE_TO_GUIDE).best
        return next(iter(critic.criticise(client, subject, 1).usable), None)

    def _edits(self, subject: Subject, comments: Sequence[Feedback | None]) -> list[LineEdit | None]:
        client, unit = self.context.client(self.adapters), subject.unit
        if self.form == "lines":
            return likeliest_edits(client, subject, comments)
        if (function := function_of(unit)) is None:
            raise LeftOut("the task does not define the function that it names")
        return likeliest_rewrites(client, subject, function, comments)


def true_description(fix: FileEdit) -> Feedback:
    """Every place where the correct solution differs, with the code that it has there."""
    lines, sentences, places = (fix.before or b"").splitlines(), [], []
    for each in fix.replacements:
        old, new = (
            " ".join(b" ".join(side).decode().split())
            for side in (lines[each.start - 1 : each.end], each.lines)
        )
        if old == new:
            continue
        places += [min(each.start, each.end), each.end]
        if old and new:
            sentences.append(f"`{old}` should be `{new}`.")
        else:
            sentences.append(
                f"`{old}` should be removed." if old else f"`{new}` is missing after line {each.end}."
            )
    if not places:
        raise LeftOut("the bug is in the spacing alone")
    return Feedback(min(places), max(places), "high", "correctness", " ".join(sentences))
