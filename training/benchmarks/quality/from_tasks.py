"""Cases from HumanEvalFix's Python. Its example tests are the visible ones, and its full tests are hidden."""

import random
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from review.change.mutants import slips
from review.change.revisions import find_head
from review.change.source import Source
from review.common.deadline import Deadline
from review.policy import ChecksPolicy
from review.verify.sandbox_config import SandboxConfig
from review.verify.suite import Suite
from review.verify.verifier import Verifier
from training.benchmarks.humanevalpack import Task, python_tests
from training.benchmarks.quality.cases import KINDS, TASKS, Case, Kind, span_of_fault
from training.benchmarks.quality.rewriting import (
    REFACTORING_TITLES,
    lines_of_function,
    refactored,
    without_lines,
)
from training.scratch import repository_of

_CODE, _TESTS = "solution.py", "test_solution.py"
_MAX_MUTANTS = 10
_SECONDS = 3


def task_cases(
    tasks: list[Task], is_wanted: Callable[[Kind], bool], sandbox_config: SandboxConfig
) -> Iterator[Case]:
    """The tasks are shuffled, as they run from easy to hard."""
    with repository_of({_CODE: "", _TESTS: ""}) as repository:
        verifier = Verifier(
            repository, find_head(repository).tree, None, ChecksPolicy(), sandbox_config, Deadline()
        )
        suite = verifier.baselines_for(_CODE)[0].suite
        for task in random.Random(0).sample(tasks, len(tasks)):
            yield from _TaskCases(task, suite).of(is_wanted)


class _TaskCases:
    def __init__(self, task: Task, suite: Suite) -> None:
        self._task, self._suite, self._name = task, suite, task.entry_point
        self._right, self._buggy = task.prompt + task.canonical_solution, task.prompt + task.buggy_solution
        self._full, self._examples = python_tests(task, task.test), python_tests(task, task.example_test)
        self._nothing = f"import solution\n\n\ndef test_it_loads():\n    assert solution.{self._name}\n"
        self._title = REFACTORING_TITLES[task.number // 2 % len(REFACTORING_TITLES)].format(self._name)

    def of(self, is_wanted: Callable[[Kind], bool]) -> Iterator[Case]:
        right, buggy, examples = self._right, self._buggy, self._examples
        if not self._task.example_test.strip() or not any(map(is_wanted, KINDS)):
            return
        if is_wanted("failing"):
            yield self._new_code("failing", buggy, examples if self._examples_show_it else self._full)
        if is_wanted("example") and self._examples_show_it:
            yield self._new_code("example", buggy, self._nothing)
        if is_wanted("hidden") and self._survivor:
            yield self._new_code("hidden", self._survivor, examples)
        if is_wanted("refactoring") and self._survivor and (head := refactored(self._survivor, self._name)):
            fault = span_of_fault(head, refactored(right, self._name) or right)
            yield self._edit(
                "refactoring", right, head, self._title, fault=fault, source=self._source_of(self._survivor)
            )
        if is_wanted("new-code") and self._is_sound(right):
            yield self._new_code("new-code", right, examples)
        if (
            is_wanted("sound-refactoring")
            and (head := refactored(right, self._name))
            and self._is_sound(head)
        ):
            yield self._edit("sound-refactoring", right, head, self._title, source="none")
        if is_wanted("bug-fix") and self._is_sound(right):
            base = {_CODE: buggy, _TESTS: self._nothing}
            yield self._edit("bug-fix", buggy, right, f"Fix {self._name}", base=base, source="hand-made")

    @cached_property
    def _examples_show_it(self) -> bool:
        return not self._passes(self._buggy, self._examples)

    @cached_property
    def _survivor(self) -> str | None:
        """Code that passes the example tests and fails the full ones."""
        if not self._examples_show_it:
            return self._buggy
        source, (first, last) = (
            Source(_CODE, self._right.encode()),
            lines_of_function(self._right, self._name),
        )
        mutants = slips(source, range(first + 1, last + 1))
        chosen = random.Random(self._task.number).sample(mutants, min(len(mutants), _MAX_MUTANTS))
        codes = (mutant.applied_to(source).decode() for mutant in chosen)
        return next(
            (c for c in codes if self._passes(c, self._examples) and not self._passes(c, self._full)), None
        )

    def _is_sound(self, code: str) -> bool:
        return self._passes(code, self._examples) and self._passes(code, self._full)

    def _passes(self, code: str, tests: str) -> bool:
        files = {_CODE: code.encode(), _TESTS: f"{tests}\ntest_{self._name}()\n".encode()}
        result = self._suite.shell(f"python {_TESTS}", files, timeout=_SECONDS)
        return not (result.exit_code or result.stopped)

    def _source_of(self, code: str) -> str:
        return {self._right: "none", self._buggy: "hand-made"}.get(code, "mutant")

    def _new_code(self, kind: Kind, code: str, tests: str) -> Case:
        return self._edit(
            kind,
            "",
            code,
            f"Add {self._name}",
            base={_CODE: without_lines(code, *lines_of_function(code, self._name))},
            head={_CODE: code, _TESTS: tests},
            source=self._source_of(code),
            fault=None if code == self._right else span_of_fault(code, self._right),
        )

    def _edit(self, kind: Kind, before: str, after: str, description: str, **details: Any) -> Case:
        files: dict[str, Any] = {
            "base": {_CODE: before, _TESTS: self._examples},
            "head": {_CODE: after, _TESTS: self._examples},
        }
        return Case(
            name=self._task.task_id,
            kind=kind,
            origin=TASKS,
            description=description,
            path=_CODE,
            function=lines_of_function(after, self._name),
            hidden={_TESTS: self._full},
            right=self._right,
            **files | details,
        )
