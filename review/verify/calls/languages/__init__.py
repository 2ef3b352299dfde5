"""What probing needs of a language. Each has a module here, and a script that runs in the sandbox."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Protocol

from review.change.source import Source
from review.change.syntax import language_of
from review.verify.calls.call import Call, CallResult, Function, Value
from review.verify.calls.languages import javascript, python


class Language(Protocol):
    PROGRAM: str
    HARMLESS: str  # a function that takes any one value

    def targets(self, source: Source) -> list[Function]:
        """The functions and methods that can be called from the file's top level."""

    def read_value(self, code: str) -> Value:
        """Raises ValueError unless it is a literal."""

    def read_call(self, callee: str, arguments: str) -> Call:
        """Raises ValueError unless the text is a list of arguments."""

    def show_arguments(self, call: Call) -> str: ...

    def show_value(self, value: Value) -> str: ...

    def construct(self, call: Call) -> str: ...

    def scripts(self) -> Mapping[str, bytes]:
        """By file name. The first is the one to start."""

    def regression_test(
        self, target: Function, module: str, call: Call, head: CallResult, base: CallResult | None
    ) -> str: ...


def language_for(path: str) -> Language | None:
    name = language_of(path)
    if PurePosixPath(path).suffix == ".pyi" or path.endswith(".d.ts"):
        return None
    if name == "python":
        return python
    return javascript if name in ("javascript", "typescript", "tsx") else None


def show_call(language: Language, call: Call) -> str:
    return f"{call.callee}({language.show_arguments(call)})"
