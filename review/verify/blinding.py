"""The second run of a probe, in which only the code's behaviour differs between the sides.

Both get the same files. Each side's changed code comes in one more file, which the script in the sandbox
loads into memory and deletes before any probe starts.
"""

import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from review.verify.guards.protected import is_test_case_file
from review.verify.probe_runner import SIDE_FILE, ProbeRunner
from review.verify.reproduction import ProbeResult
from review.verify.suite import Files


@dataclass(frozen=True)
class Sides:
    base_files: Files  # as edits to head
    read_head: Callable[[str], bytes | None]
    is_code: Callable[[str], bool]
    hidden: Collection[str]

    @cached_property
    def private_names(self) -> set[str]:
        """Those that only one side has."""
        return {name for name in _words(self._head) ^ _words(self._base) if re.match(r"_(?!_.*__$).", name)}

    @cached_property
    def new_names(self) -> set[str]:
        return _words(self._head) - _words(self._base)

    def run_blind(
        self, runner: ProbeRunner, scripts: Sequence[str], opened: Collection[str]
    ) -> list[tuple[ProbeResult, ProbeResult]]:
        """On head and on the base, on another hash seed. The base keeps the data that its code `opened`."""
        shared = {path: self._base[path] for path, content in self._head.items() if content is None}
        data = {path: self.base_files[path] for path in opened if path in self.base_files}
        head = {SIDE_FILE: self._side(self._head, self._base, ())}
        base = {**data, SIDE_FILE: self._side(self._base, self._head, self.new_names)}
        on_head, on_base = (runner.run(scripts, shared | each, seed=1) for each in (head, base))
        if all(each.lacks_a_dependency for each in on_base):  # one that the change drops
            on_base = runner.run(scripts, self.base_files, seed=1)
        return list(zip(on_head, on_base, strict=True))

    @cached_property
    def _base(self) -> dict[str, bytes | None]:
        paths = (path for path in self.base_files if self.is_code(path) and path not in self.hidden)
        return {path: self.base_files[path] for path in paths}

    @cached_property
    def _head(self) -> dict[str, bytes | None]:
        return {path: self.read_head(path) for path in self._base}

    def _side(self, own: Files, other: Files, lacking: Collection[str]) -> bytes:
        names = {"private": sorted(self.private_names), "lacking": sorted(lacking)}
        return json.dumps({"own": _as_text(own), "other": _as_text(other), **names}).encode()


def _as_text(files: Files) -> Mapping[str, str | None]:
    """One character for each byte, whatever the encoding."""
    return {path: None if content is None else content.decode("latin-1") for path, content in files.items()}


def _words(files: Files) -> set[str]:
    texts = (
        f"{path} {text}" for path, text in _as_text(files).items() if text and not is_test_case_file(path)
    )
    return {word for text in texts for word in re.findall(r"\w+", text, re.ASCII)}
