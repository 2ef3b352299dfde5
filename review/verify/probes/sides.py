"""The changed code as the base and head have it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from review.verify.guards.protected import is_test_case_file
from review.verify.suite import Files

SIDE_FILE = ".cupper-side.json"  # makes a run blind


@dataclass(frozen=True)
class Sides:
    base_files: Files  # as edits to head
    read_head: Callable[[str], bytes | None]
    is_source: Callable[[str], bool]
    hidden: Collection[str]

    @cached_property
    def base(self) -> dict[str, bytes | None]:
        """The changed code, less the tests."""
        paths = (path for path in self.base_files if self.is_source(path) and not is_test_case_file(path))
        return {path: self.base_files[path] for path in paths if path not in self.hidden}

    @cached_property
    def head(self) -> dict[str, bytes | None]:
        return {path: self.read_head(path) for path in self.base}

    @cached_property
    def private_names(self) -> set[str]:
        """Those that only one side has."""
        return {name for name in _words(self.head) ^ _words(self.base) if re.match(r"_(?!_.*__$).", name)}

    @cached_property
    def new_names(self) -> set[str]:
        return _words(self.head) - _words(self.base)


def _words(files: Files) -> set[str]:
    texts = (f"{path} {code.decode('latin-1')}" for path, code in files.items() if code is not None)
    return {word for text in texts for word in re.findall(r"\w+", text, re.ASCII)}
