"""JavaScript's calls, and which of them reach a changed line."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from review.change.source import Source
from review.sandbox.scripts import script
from review.verify.calls.languages import Language, javascript
from review.verify.guards.protected import is_test_case_file
from review.verify.recording.javascript_tests import ParsedTests, parse_tests, scripts_in
from review.verify.recording.screening import screen
from review.verify.recording.script import Recording, Script, read_scripts

SUFFIX = ".ts"
VALUES: Language = javascript
ITERATOR = ""
MAX_FILES = 3  # each takes a process of its own
MAX_SCRIPTS = 400  # of one file
_ENOUGH = 10  # scripts that reach the change, to spare a second run
_GLOBALS = ("describe", "context", "it", "test", "expect", "before", "after", "jest", "vi")
_HOOKS = ("beforeEach", "beforeAll", "afterEach", "afterAll")


def record(recording: Recording) -> list[Script]:
    """Read from the tests, for calls that build an object, and from a run of them, for tables and loops."""
    runner, seconds, read = recording.runner, recording.seconds / MAX_FILES, list[Script]()
    files: list[ParsedTests] = []
    for path in [each for each in recording.tests if is_test_case_file(each)][:MAX_FILES]:
        source = Source(path, runner.subject.tree.read(path) or b"")
        if tests := parse_tests(source, runner.environment.directory):
            files.append(tests)
            found = dict.fromkeys(scripts_in(tests, recording.own.get(path, {})))
            read += sorted(found, key=lambda each: not each.is_own)[:MAX_SCRIPTS]
    traced = runner.language.traced(runner.subject, runner.changed)
    outcomes = screen(read, screening_scripts, runner, traced, seconds)
    scripts = [
        replace(e, reaches=bool(seen and seen.reaches)) for e, seen in zip(read, outcomes, strict=True)
    ]
    if files and sum(each.reaches for each in scripts) < _ENOUGH:
        results = runner.run([_recorder_for(each, seconds) for each in files], traced)
        for tests, result in zip(files, results, strict=True):
            scripts += (replace(each, imports=tests.header) for each in read_scripts(result.output))
    return scripts


def _recorder_for(tests: ParsedTests, seconds: float) -> str:
    # A name that the file declares again cannot be a parameter, so its body is a block of its own.
    project = sorted(tests.project_names)
    framework = sorted({*tests.framework_names, *_GLOBALS, *_HOOKS} - tests.project_names)
    values = ", ".join(f"{name}: typeof {name} === 'undefined' ? null : {name}" for name in project)
    body = f"async ({', '.join([*project, *framework])}) => {{{{\n{tests.body}\n}}}}"
    call = f"await cupperRecord({{{values}}}, {json.dumps(framework)}, {seconds}, {body});"
    return f"{tests.header}\n{script('node_recorder.mjs').decode()}\n{call}\n"


def screening_scripts(scripts: Sequence[Script], seconds: float, tree: str) -> list[tuple[str, list[int]]]:
    """One for each file of tests, as the names that two import may clash."""
    by_file = defaultdict[str, list[int]](list)
    for number, each in enumerate(scripts):
        by_file[each.imports].append(number)
    probes = []
    for imports, numbers in by_file.items():
        bodies = ",\n".join(f"async () => {{\n{scripts[number].body}\n}}" for number in numbers)
        call = f"await cupperScreen([{bodies}], {seconds / len(by_file)});"
        probes.append((f"{imports}\n{script('node_screen.mjs').decode()}\n{call}\n", numbers))
    return probes
