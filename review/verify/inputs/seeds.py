"""Calls that people wrote: in a function's documentation, and in the tests."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from review.change.source import Source
from review.sandbox.scripts import script
from review.toolchains.project import Tree
from review.verify.calls.call import Call, Function
from review.verify.calls.examples import calls_in, documented_in
from review.verify.calls.languages import Language, language_for, python
from review.verify.guards.protected import is_test_file
from review.verify.inputs.variation import distinct
from review.verify.suite import Suite

MAX_SEEDS = 40
_MAX_FILES = 5
_MAX_RECEIVERS = 2


def tests_of(target: Function, tree: Tree) -> list[Source]:
    """Files of tests that name it, or its class."""
    language = language_for(target.source.path)
    paths = tree.files_matching(target.owner or target.name, is_literal=True)
    tests = [path for path in paths if is_test_file(path) and language_for(path) is language]
    stem = re.sub(r".*/|\..*", "", target.source.path)
    nearest = sorted(tests, key=lambda path: stem not in path)[:_MAX_FILES]
    return [Source(path, tree.read(path) or b"") for path in nearest]


def callees_of(target: Function, tests: Sequence[Source], language: Language) -> list[str]:
    if not target.owner:
        return [target.name]
    text = "\n".join([target.doc, *(line for source in tests for line in source.lines)])
    made = [*(call for call, _, _ in calls_in(text, target.owner, language)), Call(target.owner)]
    receivers = list(dict.fromkeys(map(language.construct, made)))[:_MAX_RECEIVERS]
    is_static = re.search(r"@(static|class)method|^\s*(public )?static ", target.code)
    return [f"{receiver}.{target.name}" for receiver in ([target.owner] if is_static else receivers)]


def written_calls(target: Function, tests: Sequence[Source], language: Language) -> list[Call]:
    calls = [step.call for step in documented_in(target, language).steps if step.call]
    for text in (target.doc, *("\n".join(source.lines) for source in tests)):
        calls += [call for call, _, _ in calls_in(text, target.name, language)][:MAX_SEEDS]
    callees = callees_of(target, tests, language)
    return distinct([replace(call, callee=callee) for call in calls for callee in callees])[: 2 * MAX_SEEDS]


def recorded_calls(target: Function, suite: Suite, only: Sequence[str], timeout: float) -> list[Call]:
    """What these tests really pass to a Python function, from tables and fixtures too."""
    log = suite.workspace.places.outputs / "calls"
    wrapping = f"{target.name} = _cupper_record({target.name}, {str(log)!r})\n".encode()
    files = {target.source.path: b"\n\n".join([target.source.content, script("cupper_record.py"), wrapping])}
    _, outputs = suite.run_for_outputs(files, only if suite.runner.can_select else None, timeout=timeout)
    calls = []
    for line in outputs.get(log.name, b"").decode(errors="replace").splitlines():
        with suppress(ValueError, TypeError):
            arguments, keywords = python.read_value(line)
            if all(str(name).isidentifier() for name in keywords):
                calls.append(Call(target.name, tuple(arguments), dict(keywords)))
    return distinct(calls)[:MAX_SEEDS]
