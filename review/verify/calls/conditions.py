"""What the project's test command sets up for its tests. It is learnt by starting that command."""

import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Lock
from typing import Literal
from weakref import WeakKeyDictionary

from pydantic import BaseModel, ValidationError

from review.runners.node import with_node_options
from review.sandbox.protocol import Workspace
from review.sandbox.scripts import script
from review.verify.calls.languages import javascript, python
from review.verify.suite import Suite

_JOB_SECONDS = 60
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
# The shell's, the test runner's and Cupper's own.
_NOT_SETTINGS = re.compile(r"_|(OLD)?PWD|SHLVL|NODE_TEST_\w+|(CUPPER|PYTEST|COV_CORE|npm)_\w+")


class Doctests(BaseModel):
    options: list[str] = []
    files: list[str] = []  # whose doctests the suite runs


class PythonRunner(BaseModel):
    """How the command starts the program that loads Python's tests. Paths are the sandbox's."""

    kind: Literal["pytest", "unittest"]
    directory: str
    arguments: list[str] = []
    program: str = ""  # of unittest's cases: a script such as manage.py, or a module
    is_module: bool = False
    uses_django: bool = False


@dataclass(frozen=True)
class Conditions:
    variables: dict[str, str] = field(default_factory=dict)
    doctests: Doctests = field(default_factory=Doctests)
    python_runner: PythonRunner | None = None

    @property
    def exports(self) -> list[str]:
        return [f"export {name}={shlex.quote(value)}" for name, value in self.variables.items()]


_known: WeakKeyDictionary[Workspace, Conditions] = WeakKeyDictionary()
_observing = Lock()


def conditions_of(suite: Suite) -> Conditions:
    if suite.command in (python.PROGRAM, javascript.PROGRAM):  # the project has no tests
        return Conditions(suite.recipe.settings_variables)
    with _observing:
        if suite.workspace not in _known:
            _known[suite.workspace] = _observe(suite)
        return _known[suite.workspace]


def _observe(suite: Suite) -> Conditions:
    """A known test runner is stopped where its first test would start. Any other command runs to its end."""
    places = suite.workspace.places
    folder = places.inputs / "conditions"
    preload = f"--require {json.dumps(str(folder / 'node_conditions.cjs'))}"
    lines = [
        *suite.preamble,
        f"export CUPPER_WRAPPERS={shlex.quote(str(folder))}",
        f"export CUPPER_OUTPUTS={shlex.quote(str(places.outputs))}",
        'env -0 >"$CUPPER_OUTPUTS/before"',
        'export PATH="$CUPPER_WRAPPERS:$PATH" PYTHONPATH="$PYTHONPATH:$CUPPER_WRAPPERS"',
        "export PYTEST_PLUGINS=cupper_conditions",
        with_node_options(preload, suite.command),
    ]
    names = ("wrapper_common.sh", "node_conditions.cjs", "cupper_conditions.py", "cupper_fixtures.py")
    scripts = {name: name for name in (*names, "cupper_unittest_loading.py")}
    scripts |= dict.fromkeys(("python", "python3", "pytest"), "python_wrapper.sh")
    scripts["sitecustomize.py"] = "cupper_unittest_conditions.py"
    inputs = {f"conditions/{name}": script(file) for name, file in scripts.items()}
    outputs = suite.shell("\n".join(lines), {}, inputs, _JOB_SECONDS).outputs

    before = _variables(outputs.get("before", b""))
    seen = _variables(outputs.get("in-tests") or outputs.get("in-last-program", b""))
    for name, ours in (("PATH", f"{folder}:"), ("PYTHONPATH", f":{folder}"), ("NODE_OPTIONS", f" {preload}")):
        if name in seen:
            seen[name] = seen[name].replace(ours, "")
    if "PYTHONPATH" in seen:  # the probe script lacks the working folder that `python -m` puts on the path
        folders = f"{seen['PYTHONPATH']}:{before.get('PYTHONPATH', '')}".split(":")
        seen["PYTHONPATH"] = ":".join(dict.fromkeys(filter(None, folders)))
    changed = {name: value for name, value in seen.items() if value != before.get(name, "")}
    doctests, runner = Doctests(), None
    with suppress(ValidationError):
        doctests = Doctests.model_validate_json(outputs.get("doctests", b""))
    with suppress(ValidationError):
        runner = PythonRunner.model_validate_json(outputs.get("runner", b""))
    return Conditions(suite.recipe.settings_variables | changed, doctests, runner)


def _variables(listing: bytes) -> dict[str, str]:
    pairs = (os.fsdecode(entry).partition("=") for entry in listing.split(b"\0"))
    return {
        name: value for name, _, value in pairs if _NAME.fullmatch(name) and not _NOT_SETTINGS.fullmatch(name)
    }
