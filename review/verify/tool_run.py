"""What a check that needs no model saw: a parser, a scanner, an installer, a type checker or a test run."""

from dataclasses import dataclass
from typing import Literal

CheckKind = Literal["weakened-test", "syntax", "policy", "installation", "secret", "reference", "types"]


@dataclass(frozen=True)
class ToolRun:
    kind: CheckKind
    summary: str = ""  # a sentence, with no full stop
    output: str = ""
    script: str = ""  # the code that ran, where the selector is to judge it
    hides_code: bool = False  # the lines at and around the finding may hold a secret

    def as_data(self) -> dict[str, object]:
        """The summary and the output travel as the finding's own reason and output."""
        return {"kind": self.kind, "hides_code": self.hides_code}

    def without_text(self) -> "ToolRun":
        return ToolRun(self.kind, hides_code=self.hides_code)
