#!/bin/sh
# Stands in for `go`. It keeps the events of `go test`, and exits 0 where they name what failed.
. "$CUPPER_WRAPPERS/wrapper_common.sh"

# -C must come first, before or after the subcommand.
enter() { case $1 in -C | --C) cd "$2" && taken=2 || exit ;; -C=* | --C=*) cd "${1#*=}" && taken=1 || exit ;; *) taken=0 ;; esac }
enter "$@" && shift $taken
[ "$1" = test ] || exec go "$@"
shift
enter "$@" && shift $taken
for argument; do
  case $argument in -c | -n | -h | -help | -list | -list=*) exec go test "$@" ;; esac
done
for argument; do
  shift
  case $argument in -failfast* | --failfast* | -test.failfast*) ;; *) set -- "$@" "$argument" ;; esac
done

report=$(new_report go)
go test -json -count=1 -failfast=false -exec "sh '$CUPPER_WRAPPERS/go_binary.sh'" \
  ${CUPPER_ONLY:+"-run=^($CUPPER_ONLY)\$"} "$@" >>"$report" 2>&1
status=$?
cat "$report"
[ $status = 1 ] || [ $status = 2 ] || exit $status
grep -Eq '"Action":"fail","Package":"[^"]*","Elapsed"|\[(build|setup) failed\]' "$report" || exit $status
