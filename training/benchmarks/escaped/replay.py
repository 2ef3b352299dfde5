"""A fix's tests, run on the source of earlier commits."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property, partial

from review.change.syntax import is_prose_file
from review.runners.results import CheckRun, group_of
from review.verify.guards.protected import protected_as
from review.verify.preparation.checkout import base_as_edits
from review.verify.reproduction import same_output
from review.verify.suite import Files, Suite
from review.verify.verifier import Verifier

_SECONDS_FOR_SOME_TESTS = 180  # the bug may be an endless loop
_PYTEST_ERROR = re.compile(r"^E  .*", re.MULTILINE)
_POSITION = re.compile(r"(?<=\w):\d+(:\d+)?\b")


@dataclass(frozen=True)
class Replay:
    """The tests and their helpers stay the fix's, and the installation stays, so only the source differs."""

    verifier: Verifier  # at the fix, or at another commit whose installation serves
    suite: Suite
    fix: str

    def on_fix(self, tests: Collection[str] | None, seed: int = 0) -> CheckRun:
        """`tests` are ids or files. None stands for the whole suite."""
        return self._run(self._fix_files, tests, seed)

    def on_source_of(self, commit: str, tests: Collection[str] | None, seed: int = 0) -> CheckRun:
        edits = base_as_edits(self.verifier.files, commit)
        source = {path: edits[path] for path in edits if _is_source(path)}
        rest = {path: content for path, content in self._fix_files.items() if not _is_source(path)}
        return self._run(source | rest, tests, seed)

    def with_files_of(self, commit: str, paths: Collection[str], tests: Collection[str] | None) -> CheckRun:
        read = partial(self.verifier.files.repository.read_file, commit)
        return self._run({**self._fix_files, **{path: read(path) for path in paths}}, tests)

    @cached_property
    def _fix_files(self) -> Files:
        return dict(base_as_edits(self.verifier.files, self.fix))

    def _run(self, files: Files, tests: Collection[str] | None, seed: int = 0) -> CheckRun:
        only, timeout = None, None
        if tests and self.suite.runner.can_select:
            # Some runners name a file from the suite's folder, and some from the repository's.
            paths = (each for each in tests if each == group_of(each))
            only = {*tests, *(posixpath.relpath(path, self.suite.directory or ".") for path in paths)}
            timeout = _SECONDS_FOR_SOME_TESTS
        return self.suite.run(files, only, timeout=timeout, seed=seed).with_crash_as_failure()


def _is_source(path: str) -> bool:
    return not (protected_as(path) or is_prose_file(path))


def fails_alike(test: str, one: CheckRun, other: CheckRun) -> bool:
    return (
        test in one.messages
        and test in other.messages
        and same_output(error_in(one.messages[test]), error_in(other.messages[test]))
    )


def error_in(message: str) -> str:
    """Less the way to it, which differs from one commit to another."""
    return _POSITION.sub("", "\n".join(_PYTEST_ERROR.findall(message)) or message)
