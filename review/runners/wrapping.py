"""Standing in for a test program, so that it is seen under make or a script as well as in the command."""

import re
import shlex
from collections.abc import Collection, Mapping

from review.runners.protocol import Invocation, Order
from review.sandbox.scripts import script

_MAX_SELECTION = 100_000  # characters; Linux refuses a longer argument or variable


def wrapped(
    program: str, order: Order, variables: Mapping[str, str] | None = None, helpers: Collection[str] = ()
) -> Invocation:
    """The command, with the script `PROGRAM_wrapper.sh` in the program's place."""
    folder = order.places.inputs / "wrappers"
    exported = {
        "CUPPER_WRAPPERS": str(folder),
        "CUPPER_OUTPUTS": str(order.places.outputs),
        **(variables or {}),
    }
    lines = [f"export {name}={shlex.quote(value)}" for name, value in exported.items()]
    # PATH alone would miss a command that gives the program's path, or sets a PATH of its own.
    named = rf"(?<![\w$./~-])(?:[\w$./~-]*/)?{program}(?= test\b)"
    lines += [
        'export PATH="$CUPPER_WRAPPERS:$PATH"',
        re.sub(named, f'"$CUPPER_WRAPPERS"/{program}', order.command),
    ]
    scripts = {program: f"{program}_wrapper.sh", **{name: name for name in ("wrapper_common.sh", *helpers)}}
    return Invocation("\n".join(lines), {f"wrappers/{name}": script(file) for name, file in scripts.items()})


def selection(names: Collection[str], separator: str) -> str:
    """Empty, which runs every test, where one has no name or there are too many to pass on."""
    joined = separator.join(sorted(names))
    return joined if all(names) and len(joined) < _MAX_SELECTION else ""
