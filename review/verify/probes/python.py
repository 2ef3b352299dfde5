"""Probes in Python."""

import posixpath
import shlex

from review.runners.protocol import Invocation
from review.verify.probes import interpreted, python_tests
from review.verify.probes.protocol import ChangedLines, ProbeJob, Subject, Wording
from review.verify.probes.python_refusals import refusal_of_script, top_level_modules
from review.verify.probes.services import restoring, saving
from review.verify.probes.sides import Sides
from review.verify.suite import Files, Suite

_PARTS = ("blinding", "frames", "pytest", "servers", "unittest", "watcher")
_SCRIPTS = (
    "cupper_run_probes.py",
    *(f"cupper_probe_{part}.py" for part in _PARTS),
    "cupper_fixtures.py",
    "cupper_unittest_loading.py",
)

blind_files, results = interpreted.blind_files, interpreted.results


def is_source(path: str) -> bool:
    return path.endswith(".py")


def wording(subject: Subject) -> Wording:
    return Wording("Python", "python", "import ...\nprint(repr(...))", "It runs from the project's folder.")


def refusal(script: str, subject: Subject, sides: Sides) -> str | None:
    return refusal_of_script(script, top_level_modules(subject.tree.files), sides)


def traced(subject: Subject, changed: ChangedLines) -> Files:
    return {}  # Python has a tracer


def invocation(job: ProbeJob) -> Invocation:
    start = f"python {shlex.quote(str(job.folder / _SCRIPTS[0]))}"
    tests = {
        number: {"file": python_tests.path_of(script, job.subject), "names": names}
        for number, script in enumerate(job.scripts)
        if (names := python_tests.names_in(script))
    }
    inputs = interpreted.inputs_for(
        job,
        _SCRIPTS,
        tests=tests,
        runner=python_tests.runner_order(job) if tests else None,
        test_files=python_tests.test_code_in(job.subject.tree),
        save_services=saving(job.suite),
        restore_services=restoring(job.suite),
    )
    return Invocation(start, inputs)


def saved_as(script: str, subject: Subject, suite: Suite) -> tuple[str, str]:
    if python_tests.names_in(script):
        return python_tests.path_of(script, subject), python_tests.command_for(script, subject, suite)
    return posixpath.join(suite.directory, "reproduction.py"), "python reproduction.py"
