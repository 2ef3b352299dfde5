"""Which functions each test calls, as one run of a Python suite saw it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from pydantic import BaseModel, ValidationError

EVERYONE = ""  # the owner of a call whose effects any test may depend on


class CallMap(BaseModel, frozen=True):
    """An owner is a test less its parameters, a file of tests, or EVERYONE. Each is given by its position."""

    owners: list[str]
    calls: dict[str, list[int]]  # by `path::function`
    opaque: list[int]  # these may have run code unseen, as in a process of their own

    def callers_of(self, function: str) -> set[str]:
        return {self.owners[number] for number in self.calls.get(function, ())}

    @property
    def opaque_owners(self) -> set[str]:
        return {self.owners[number] for number in self.opaque}


def joined(maps: Iterable[CallMap]) -> CallMap:
    numbers: dict[str, int] = {}
    calls, opaque = defaultdict[str, set[int]](set), set[int]()
    for each in maps:
        own = [numbers.setdefault(owner, len(numbers)) for owner in each.owners]
        opaque.update(own[number] for number in each.opaque)
        for function, callers in each.calls.items():
            calls[function].update(own[number] for number in callers)
    listed = {function: sorted(callers) for function, callers in calls.items()}
    return CallMap(owners=list(numbers), calls=listed, opaque=sorted(opaque))


def read_calls(outputs: Mapping[str, bytes]) -> CallMap | None:
    """Each process leaves a file."""
    try:
        maps = [
            CallMap.model_validate_json(text) for name, text in outputs.items() if name.startswith("calls-")
        ]
        return joined(maps) if maps else None
    except (ValidationError, IndexError):
        return None
