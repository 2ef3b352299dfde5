# Rust's part of run_compiled_probes.sh.
error_word=error
libraries=$(rustc --print target-libdir) # the tests of a procedural macro load these

# Several probes become the modules of one test. With --workspace, dependencies keep the features that they were
# built with for the project's tests.
build() {
  kind=test name=cupper_probe_$1
  grep -Eq '^autotests *= *false' Cargo.toml && kind=example
  place=${kind}s
  [ $# = 1 ] || name=cupper_probes place=$place/cupper_probes
  rm -rf tests/cupper_probe* examples/cupper_probe*
  mkdir -p $place
  for number; do
    cat "$here/$number.source" >"$place/cupper_probe_$number.rs"
    [ $# = 1 ] || echo "mod cupper_probe_$number;" >>$place/main.rs
  done
  cargo test --workspace --no-run --$kind $name --message-format json-render-diagnostics,json-diagnostic-short \
    >"$scratch/built" || return
  sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' "$scratch/built" | while IFS= read -r program; do
    case ${program##*/} in
      "$name"-*) cp "$program" "$work/$1" ;;
      *) cp "$program" "$work/program-${program##*/}" ;;
    esac
  done
  for number; do [ "$number" = "$1" ] || ln "$work/$1" "$work/$number"; done
}

start() {
  LD_LIBRARY_PATH=$libraries RUST_BACKTRACE=0 limited "$work/$1" "cupper_start_$1_" --quiet --nocapture
}
