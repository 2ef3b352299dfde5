#!/bin/sh
# Stands in for `bun`. It asks `bun test` for a report, and exits 0 where that names what failed.
. "$CUPPER_WRAPPERS/wrapper_common.sh"
[ "$1" = test ] || exec bun "$@"

previous=
for argument; do
  shift
  case "$previous $argument" in
    *" --bail"* | *" --watch" | *" --reporter"* | "--bail "[0-9]* | "--reporter "* | "--reporter-outfile "*) ;;
    *) set -- "$@" "$argument" ;;
  esac
  previous=$argument
done

report=$(new_report bun)
bun "$@" --reporter=junit --reporter-outfile="$report"
status=$?
[ $status = 1 ] && grep -q '<failure' "$report" || exit $status
