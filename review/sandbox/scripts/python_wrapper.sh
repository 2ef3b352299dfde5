#!/bin/sh
# Stands in for `python` and `pytest`, to note the variables that the test command gives them.
. "$CUPPER_WRAPPERS/wrapper_common.sh"
env -0 >"$CUPPER_OUTPUTS/in-last-program"
export PYTHONPATH="$PYTHONPATH:$CUPPER_WRAPPERS:$CUPPER_TOOLS/lent" # the command may have set its own
exec "${0##*/}" "$@"
