#!/bin/sh
# Stands in for `cargo`. It keeps the output of `cargo test`, and exits 0 where that names what failed.
. "$CUPPER_WRAPPERS/wrapper_common.sh"

subcommand= previous=
for argument; do
  case $previous in --config | --color | -Z | -C) ;; *)
    case $argument in -* | +*) ;; *) subcommand=$argument && break ;; esac ;;
  esac
  previous=$argument
done
case "$subcommand $* " in "test "*" --no-run "* | *" --list "*) exec cargo "$@" ;; "test "* | "t "*) ;; *) exec cargo "$@" ;; esac

# Without the options that stop early, or change the form of the output.
separator=-- skips=
for argument; do
  shift
  [ "$skips" ] && skips= && continue
  case $argument in
    -q | --quiet | -v | -vv | --verbose | --nocapture | --no-capture | --fail-fast | --no-fail-fast) ;;
    --color=* | --format=*) ;;
    --color | --format) skips=yes ;;
    "$subcommand") set -- "$@" "$argument" --no-fail-fast && subcommand=--color ;;
    --exact) [ "$CUPPER_ONLY" ] || set -- "$@" --exact ;;
    --) set -- "$@" -- && separator= ;;
    *) set -- "$@" "$argument" ;;
  esac
done
[ "$CUPPER_ONLY" ] && set -- "$@" $separator --exact $CUPPER_ONLY

report=$(new_report cargo)
export CUPPER_RUNNER="CARGO_TARGET_$(cargo -vV | sed -n 's/^host: //p' | tr a-z.- A-Z__)_RUNNER"
export CARGO_TERM_QUIET=false CARGO_TERM_VERBOSE=false CARGO_TERM_COLOR=never RUST_TEST_NOCAPTURE=0
# Cargo splits this variable at spaces, so the script is found by name.
env "$CUPPER_RUNNER=cargo_binary.sh" PATH="$PATH:$CUPPER_WRAPPERS" cargo "$@" >>"$report" 2>&1
status=$?
cat "$report"
[ $status = 101 ] && grep -Eaq '^error: [0-9]+ targets? failed' "$report" || exit $status
