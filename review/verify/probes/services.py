"""Shell lines that keep one probe from leaving state in the services for the next."""

from review.verify.suite import Suite

_SAVED = '"$CUPPER_TOOLS/saved"'


def can_restore(suite: Suite) -> bool:
    """Not a service that the project starts by its own command, whose state may lie anywhere."""
    return None not in suite.recipe.service_stops.values()


def saving(suite: Suite) -> str:
    return _while_stopped(suite, f'rm -rf {_SAVED}-NAME && cp -a "$CUPPER_TOOLS/NAME" {_SAVED}-NAME')


def restoring(suite: Suite) -> str:
    return _while_stopped(suite, f'rm -rf "$CUPPER_TOOLS/NAME" && cp -a {_SAVED}-NAME "$CUPPER_TOOLS/NAME"')


def _while_stopped(suite: Suite, line: str) -> str:
    stops = suite.recipe.service_stops
    if not (stops and can_restore(suite)):
        return ""
    copies = (
        f'[ ! -e "$CUPPER_TOOLS/NAME" ] || {{ {line}; }} || exit'.replace("NAME", name) for name in stops
    )
    return "\n".join([*filter(None, stops.values()), *copies, *suite.preamble])
