"""What verifying a candidate costs beyond the test runs that it takes, in a large repository."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from review.change.fix import FileEdit, Fix
from review.change.revisions import find_head
from review.common.deadline import Deadline
from review.common.errors import CupperError
from review.policy import ChecksPolicy
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from training.scratch import repository_of

REPEATS = 9
_FAULTY = "def add(a, b):\n    return a - b\n"
_TEST = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
_COMMAND = [sys.executable, "-m", "pytest", "test_calc.py"]


@dataclass(frozen=True)
class Overhead:
    """Medians in seconds, all from one run."""

    files: int
    once: float  # the checkout and the baseline
    bare_run: float
    wrong_candidate: float  # takes one test run
    proven_candidate: float
    runs_to_prove: int


def measure_overhead(files: int, reruns: int, sandbox_config: SandboxConfig) -> Overhead:
    filler = {f"data/{number // 500}/{number}.txt": f"{number}\n" for number in range(files)}
    with repository_of({"calc.py": _FAULTY, "test_calc.py": _TEST, **filler}) as repository:
        tree, policy = find_head(repository).tree, ChecksPolicy(command=" ".join(_COMMAND), reruns=reruns)
        verifier = Verifier(repository, tree, None, policy, sandbox_config, Deadline())

        def verify(operator: str, number: int) -> None:
            after = _FAULTY.replace("a - b", f"a {operator} b  # {number}")
            fix = Fix(tree, (FileEdit("calc.py", _FAULTY.encode(), after.encode()),))
            verdict = verifier.verify(fix, aimed_at=["test_calc.py::test_add"])
            if verdict.backs_fix != (operator == "+"):
                raise CupperError(f"the overhead was not measured: {verdict.reason}")

        environment = {"PATH": os.defpath}
        bare = partial(subprocess.run, _COMMAND, cwd=repository.root, env=environment, capture_output=True)
        once = _seconds(partial(verify, "+", -1))
        bare()
        # Interleaved, so that a slow spell of the machine falls on all three alike.
        rounds = [
            [_seconds(work) for work in (bare, partial(verify, "*", number), partial(verify, "+", number))]
            for number in range(REPEATS)
        ]
    bare_run, wrong, proven = (round(statistics.median(column), 3) for column in zip(*rounds, strict=True))
    return Overhead(files, round(once - proven, 1), bare_run, wrong, proven, runs_to_prove=2 + reruns)


def _seconds(work: Callable[[], object]) -> float:
    started = time.monotonic()
    work()
    return time.monotonic() - started
