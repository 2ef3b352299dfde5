"""An edit compared with the base and with head, by what it does on generated inputs."""

from review.change.fix import Fix
from review.verify.calls.call import Call, CallResult
from review.verify.inputs.function import FunctionUnderTest


def restored_by(function: FunctionUnderTest, fix: Fix) -> tuple[Call, CallResult, CallResult] | None:
    """If no input tells the fixed function from the base's: a call, and its results on base and head."""
    old, calls = function.old, function.inputs
    if old is None or len(old.parameters) != len(function.target.parameters):
        return None
    bases, fixed = function.on_base(calls), function.driver.run(calls, fix.files)
    if list(map(_essence, fixed)) != list(map(_essence, bases)):
        return None
    results = zip(calls, bases, function.on_head(calls), strict=True)
    return next(
        ((call, base, head) for call, base, head in results if _essence(base) != _essence(head)), None
    )


def change_of_behaviour(function: FunctionUnderTest, fix: Fix) -> str | None:
    """For an edit that should make none."""
    calls = function.inputs
    for call, head, edited in zip(
        calls, function.on_head(calls), function.driver.run(calls, fix.files), strict=True
    ):
        is_comparable = head.kind == "value" or head.is_deliberate
        if is_comparable and _essence(head) != _essence(edited):
            again = function.driver.run([call] * 3, {})
            if all(_essence(each) == _essence(head) for each in again):
                return (
                    f"it changes behaviour: {function.show(call)} {edited or 'fails'}, and without it {head}"
                )
    return None


def _essence(outcome: CallResult) -> tuple[str, str, str]:
    return outcome.kind, outcome.key, outcome.arguments_after
