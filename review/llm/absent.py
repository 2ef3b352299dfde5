from collections.abc import Sequence

from review.common.deadline import Deadline
from review.common.errors import ModelError
from review.llm.protocol import ModelCall, Reply, Request, Token, Usage

_ABSENT = "no model was opened for this review"


class NoModel:
    """For `--no-model`, and for a change with no lines to read, such as a deletion."""

    name = identity = ""
    concurrency = 1

    def __init__(self) -> None:
        self.usage = Usage()

    def generate(self, call: ModelCall, requests: Sequence[Request]) -> list[list[Reply]]:
        raise ModelError(_ABSENT)

    def load(self, adapter: str, deadline: Deadline) -> None:
        raise ModelError(_ABSENT)

    def read(self, call: ModelCall, text: str) -> list[Token]:
        raise ModelError(_ABSENT)
