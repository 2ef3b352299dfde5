# Builds probes that are files of tests, and then runs each in a process of its own.
#
# settings.sh has this job's variables, and `build_all`, which calls `build_together` for each group of probes.
# language.sh has two functions:
#   build NUMBER...  runs in the group's folder. It leaves $work/NUMBER for each probe that it could build, and
#                    prints the compiler's errors, which start with a file that is named for the probe.
#   start NUMBER     runs one, through `limited`.
here=${0%/*} suite=$PWD
. "$here/settings.sh"
. "$here/language.sh"
MAX_OUTPUT=1000000
MAX_MEMORY=2147483648
MAX_FILE=268435456

mkdir "$work" && private=$(mktemp -d "$work/XXXXXXXXXXXX") || exit
scratch=$private/scratch run=$work/run
mkdir "$scratch"
[ -d "$tree/$untraced" ] && mv "$tree/$untraced" "$scratch/untraced" && is_traced=yes
[ -f "$tree/$side" ] && mv "$tree/$side" "$scratch/deleted" && (cd "$tree" && xargs -0 rm -rf -- <"$scratch/deleted")

# Those that the compiler blames are left out of the next try.
build_together() {
  folder=$tree/$1
  shift
  while [ $# != 0 ]; do
    (export TMPDIR="$scratch" && mkdir -p "$folder" && cd "$folder" && build "$@") >"$scratch/log" 2>&1
    left=
    for number; do
      [ -e "$work/$number" ] && continue
      grep -aE "cupper_probe_$number[^0-9][^ ]*:[0-9]+: $error_word" "$scratch/log" >"$out/$number.build" && continue
      left="$left $number"
    done
    if [ "$left" != " $*" ]; then
      set -- $left
    elif [ "$is_traced" ]; then # the markers may be to blame, as where a linter reads them
      cp -R "$scratch/untraced/." "$tree"
      is_traced=
    else
      for number; do
        { grep -aoE '\[ERROR.*|.*: error.*' "$scratch/log" || tail -n 12 "$scratch/log"; } >"$out/$number.build"
      done
      return
    fi
  done
}

# Processor time, so that a busy machine is not taken for a hang.
limited() {
  timeout -k 5 "$patience" prlimit --cpu="$seconds" --data=$MAX_MEMORY --fsize=$MAX_FILE "$@"
}

build_all
rm -rf "$scratch"

# A probe can read neither the checkout, nor what the build left, nor its own program.
find "$work" -maxdepth 1 -type f -exec chmod 111 {} +
mkdir "$run"
chmod 111 "$work"
cd /
for closed in "$suite" "$tree" "$CUPPER_TOOLS" "$HOME"; do
  [ -x "$closed" ] || continue
  reopen="chmod $(stat -c %a "$closed") \"\$closed_$((count += 1))\"; $reopen"
  eval "closed_$count=\$closed"
  chmod 0 "$closed" || exit
done
trap "$reopen chmod 700 \"\$work\"" EXIT

for number in $numbers; do
  if [ -e "$work/$number" ]; then
    find "$run" -mindepth 1 -delete
    mkdir "$run/home" "$run/reached"
    (cd "$run/home" && export HOME="$PWD" TMPDIR="$PWD" && start "$number") >"$run/output" 2>"$run/errors"
    code=$?
    rm -rf "$out/$number".* # whatever the probe wrote there
    echo $code >"$out/$number.code"
    head -c $MAX_OUTPUT "$run/output" >"$out/$number.output"
    tail -c $MAX_OUTPUT "$run/errors" >"$out/$number.errors"
    [ -f "$run/failure" ] && head -c $MAX_OUTPUT "$run/failure" >"$out/$number.failure"
    [ "$is_traced" ] && [ -z "$(ls "$run/reached")" ] && : >"$out/$number.missed"
  fi
  printf %s "$tree" >"$out/$number.tree"
  cat "$here/$number.script" >"$out/$number.script"
done
