#!/bin/sh
# Runs one test binary for Cargo. An abort, an exit or a stack overflow ends a binary, so then each of its
# tests gets a process of its own.
unset "$CUPPER_RUNNER"
case $1 in */deps/* | */examples/*) ;; *) exec "$@" ;; esac # a documentation test

log=$(mktemp) || exit
trap 'rm "$log"' EXIT
"$@" >"$log" 2>&1
status=$?
cat "$log"
# A harness of the project's own may not know --list.
grep -Eaq '^running [0-9]+ tests?$' "$log" || exit $status
[ $(grep -Eac '^running [0-9]+ tests?$' "$log") -gt $(grep -ac 'test result: ' "$log") ] || exit $status

"$@" --list | sed -n 's/: test$//p' >"$log"
binary=$1 ignored=
for argument; do case $argument in --ignored | --include-ignored) ignored=$argument ;; esac; done
while read -r name; do
  printf '\ncupper: alone: %s\n' "$name"
  "$binary" --exact $ignored "$name" </dev/null 2>&1
done <"$log"
printf '\ncupper: every test ran\n'
exit $status
