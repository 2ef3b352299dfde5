"""Examples for the editor whose truth comes from running: a mutant that fails its test, and the edit back."""

import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files

from review.change.revisions import find_head
from review.change.source import Source
from review.change.units import unit_around
from review.deadline import Deadline
from review.models.protocol import Message
from review.policy import ChecksPolicy, Limits
from review.probes.mutants import slips
from review.stack.editor import editor_prompt
from review.stack.prompts import Subject
from review.stack.replies import LineEdit, show_edit
from review.verify.lab import Lab
from review.verify.verifier import Verifier
from training.benchmarks.trials import repository_of

_CODE, _TESTS = "tools.py", "test_tools.py"


@dataclass(frozen=True)
class Example:
    prompt: tuple[Message, ...]
    reply: str


def editor_examples(seed: int, lab: Lab) -> Iterator[Example]:
    exercises = tomllib.loads(files(__package__).joinpath("exercises.toml").read_text("utf-8"))["exercise"]
    tested = [(Source(_CODE, each["code"].encode()), each["checks"]) for each in exercises]
    drafts = [(s, checks, mutant) for s, checks in tested for mutant in slips(s, range(1, len(s.lines) + 1))]
    with repository_of({_CODE: "", _TESTS: ""}) as repository:
        verifier = Verifier(
            repository, find_head(repository).tree, None, ChecksPolicy(timeout=20), lab, Deadline()
        )
        [baseline] = verifier.baselines_for(_CODE)
        for right, checks, mutant in random.Random(seed).sample(drafts, len(drafts)):
            faulty = Source(_CODE, mutant.applied_to(right))
            tests = "from tools import *\n\n\ndef test_it():\n" + "".join(f"    assert {c}\n" for c in checks)
            run = baseline.suite.run({_CODE: faulty.content, _TESTS: tests.encode()})
            for test in () if run.problem or run.unloaded else run.having("failed"):
                unit = unit_around(faulty, 1, len(faulty.lines), Limits().unit_lines)
                prompt = editor_prompt(Subject(unit, failure=f"{test}\n{run.messages[test]}"))
                edit = LineEdit(mutant.line, mutant.line, (right.lines[mutant.line - 1],))
                yield Example(prompt, show_edit(edit, unit))
