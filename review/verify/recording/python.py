"""Python's calls are recorded as its tests run."""

import json
from collections.abc import Sequence
from dataclasses import replace

from review.runners.pytest import PytestRunner
from review.sandbox.scripts import script
from review.verify.calls.conditions import conditions_of
from review.verify.calls.languages import Language, python
from review.verify.recording.script import Recording, Script, read_scripts

SUFFIX = ".py"
VALUES: Language = python
ITERATOR = "iter({})"
_PARTS = ("cupper_recorder.py", "cupper_recorded_calls.py", "cupper_recorded_steps.py")
_REPORT = "recorded.jsonl"
_MAX_FILES = 30  # of a slow suite, where even collecting them all is slow


def record(recording: Recording) -> list[Script]:
    baseline, changed, suite = recording.baseline, recording.runner.changed, recording.baseline.suite
    if not isinstance(suite.runner, PytestRunner) or baseline.head.exit_code_only:
        return []
    if (started := conditions_of(suite).python_runner) and started.kind != "pytest":
        return []  # the recorder is a plugin of pytest
    places = suite.workspace.places
    order = {
        "tree": str(places.tree),
        "changed": {path: sorted(lines) for path, lines in changed.in_functions.items()},
        "tests": list(recording.tests),
        "own": {path: sorted(set(names.values())) for path, names in recording.own.items()},
        "names": sorted(recording.names),
        "seconds": recording.seconds,
        "report": str(places.outputs / _REPORT),
    }
    files = {name: script(name) for name in _PARTS} | {"recording.json": json.dumps(order).encode()}
    passing = baseline.head.having("passed")
    if baseline.head.seconds > recording.seconds:
        nearest = tuple(f"/{path}" for path in recording.tests[:_MAX_FILES])
        passing = {t for t in passing if any(path.endswith(f"/{t.partition('::')[0]}") for path in nearest)}
    if not passing:
        return []
    recorder = replace(suite, runner=replace(suite.runner, plugin="cupper_recorder", plugin_files=files))
    # A test may pass on what it read from a file that no model may see.
    hidden = dict.fromkeys(recording.runner.hidden)
    _, outputs = recorder.run_for_outputs(
        hidden, baseline.select(passing), timeout=30 + 3 * recording.seconds
    )
    return list(read_scripts(outputs.get(_REPORT, b"").decode(errors="replace")))


def screening_scripts(scripts: Sequence[Script], seconds: float, tree: str) -> list[tuple[str, list[int]]]:
    imports = "\n".join(dict.fromkeys(line for each in scripts for line in each.imports.split("\n")))
    call = f"screen({imports!a}, {[each.text for each in scripts]!a}, {seconds}, {tree!a})"
    return [(f"{script('cupper_screen.py').decode()}\n{call}\n", list(range(len(scripts))))]
