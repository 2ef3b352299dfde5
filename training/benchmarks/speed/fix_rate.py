"""Whether speed costs fixes: HumanEvalPack's faulty Python, reviewed as new code with a failing test."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from review.models.protocol import Model
from training.benchmarks.humanevalpack import LAYOUTS, TIMEOUT, read_tasks
from training.benchmarks.speed.changes import branch_of
from training.benchmarks.speed.runs import Bench, Row


def fix_rate_rows(
    bench: Bench, model: Model, data: Path, limit: int | None, with_plain: bool
) -> Iterator[Row]:
    for task in islice(read_tasks(data, "python"), limit):
        layout = LAYOUTS["python"](task, task.buggy_solution)
        # The base has all but the function's body, so the function is the one unit.
        base = {**layout.other_files, layout.path: task.prompt}
        each = replace(bench, policy=bench.policy.with_tests(timeout=TIMEOUT))
        with branch_of(base, {layout.path: layout.solution}) as folder:
            yield each.cupper(f"cupper {task.task_id}", folder, model, {})
            if with_plain:
                yield replace(each.plain(folder, model), name=f"plain {task.task_id}")
