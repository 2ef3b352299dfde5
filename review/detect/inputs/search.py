"""The search for an input on which a changed function crashes, hangs, or differs from the base."""

from collections.abc import Sequence
from dataclasses import dataclass

from review.verify.calls.call import Call, CallResult
from review.verify.calls.driver import PATIENT_SECONDS
from review.verify.inputs.function import FunctionUnderTest
from review.verify.inputs.variation import simpler, size_of

# Other errors, such as ValueError and KeyError, are how code usually says that its input is wrong.
_ACCIDENTS = {
    "IndexError",
    "ZeroDivisionError",
    "UnboundLocalError",
    "NameError",
    "ReferenceError",
    "RecursionError",
    "RangeError",
    "StopIteration",
}
_ACCIDENTS_OF_TYPE = {"TypeError", "AttributeError"}
_SHRINKING_ROUNDS = 6
_MAX_SHRINKS = 60
_MAX_CONFIRMED = 3
_REPEATS = 5


@dataclass(frozen=True)
class Fault:
    call: Call
    head: CallResult
    base: CallResult | None  # None where the function is new


class FaultSearch:
    def __init__(self, function: FunctionUnderTest, compares: bool = False) -> None:
        """Without `compares`, only for crashes and hangs, which need no judgement of what is meant."""
        self._function, self._compares = function, compares

    def find(self) -> Fault | None:
        """The simplest that holds steady."""
        faults = self._among(self._function.inputs)
        faults.sort(key=lambda fault: (fault.head.kind == "hang", size_of(fault.call)))
        return next(filter(None, (self._confirmed(self._shrunk(f)) for f in faults[:_MAX_CONFIRMED])), None)

    def _among(self, calls: Sequence[Call]) -> list[Fault]:
        heads = self._function.on_head(calls)
        if self._function.old is None:
            faults = [Fault(call, head, None) for call, head in zip(calls, heads, strict=True)]
        else:
            pairs = [
                (call, head)
                for call, head in zip(calls, heads, strict=True)
                if head.kind != "unusable" and (self._compares or self._is_accident(call, head))
            ]
            bases = self._function.on_base([call for call, _ in pairs])
            faults = [Fault(call, head, base) for (call, head), base in zip(pairs, bases, strict=True)]
        return [fault for fault in faults if self._is_fault(fault)]

    def _is_fault(self, fault: Fault) -> bool:
        head, base = fault.head, fault.base
        if base is None:
            return self._is_accident(fault.call, head)
        if base.kind != "value" or head.kind == "unusable":
            return False
        if not self._compares:
            return self._is_accident(fault.call, head)
        if head.kind != "value":
            return True
        # To stop changing its arguments is no loss, unless that was all that the function did.
        is_procedure = base.text in ("None", "undefined")
        is_altered = head.arguments_after != base.arguments_after and (
            is_procedure or not base.arguments_after
        )
        return head.key != base.key or is_altered

    def _is_accident(self, call: Call, head: CallResult) -> bool:
        """A private function's callers may rule the input out, and nothing here can tell."""
        function = self._function
        if not (function.target.is_public and function.preconditions.is_usual(call)):
            return False
        if head.kind != "error":
            return head.kind == "hang"
        if head.is_deliberate or head.key in function.target.doc or call in function.written:
            return False  # a test that passes and makes this call expects the error
        return head.key in _ACCIDENTS or (head.key in _ACCIDENTS_OF_TYPE and function.has_known_types(call))

    def _shrunk(self, fault: Fault) -> Fault:
        for _ in range(_SHRINKING_ROUNDS):
            calls = [call for call in simpler(fault.call) if self._function.preconditions.allow(call)]
            alike = (
                each
                for each in self._among(calls[:_MAX_SHRINKS])
                if (each.head.kind, each.head.line) == (fault.head.kind, fault.head.line)
            )
            if (smaller := next(alike, None)) is None:
                break
            fault = smaller
        return fault

    def _confirmed(self, fault: Fault) -> Fault | None:
        """Alone, again and again, and with the base on both sides of head: chance and clocks then show."""
        calls = [fault.call] * (1 if fault.head.kind == "hang" else _REPEATS)
        heads = self._function.driver.run(calls, {}, PATIENT_SECONDS)
        bases = [fault.base, *self._function.on_base(calls)] if fault.base else []
        is_steady = all(
            len({(each.kind, each.key, each.arguments_after) for each in outcomes}) <= 1
            for outcomes in ([fault.head, *heads], bases)
        )
        return (
            Fault(fault.call, heads[0].model_copy(update={"reached": fault.head.reached}), fault.base)
            if is_steady
            else None
        )
