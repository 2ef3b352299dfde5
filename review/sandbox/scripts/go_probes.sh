# Go's part of run_compiled_probes.sh.
error_word=

build() {
  rm -f ./*_test.go # the package's own tests cost time, and differ between the sides
  for number; do cat "$here/$number.source" >"cupper_probe_${number}_test.go"; done
  go test -c -vet=off -ldflags='-s -w' -o "$work/$1" . || return
  for number; do [ "$number" = "$1" ] || ln "$work/$1" "$work/$number"; done
}

start() { GOTRACEBACK=single limited "$work/$1" -test.run "^TestCupperProbe$1\$"; }
