# Java's part of run_compiled_probes.sh. Maven or Gradle builds the project, and CupperProbes.java the probes.
error_word=error
quick='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData'

# Each of these two prints the module's language level, and then its tests' class path, one entry on each line.
with_maven() {
  program=mvn module=${1#"$suite"}
  command -v mvn >/dev/null || program='sh ./mvnw'
  # Only the debug log gives a class path without a plugin that would have to be fetched.
  $program -B --offline -X -Dmaven.test.skip=true -pl ".$module" -am test-compile >"$scratch/maven" ||
    { grep -a '^\[ERROR' "$scratch/maven" >&2; return 1; }
  setting() { sed -En "s/^\[DEBUG\] +\([fs]\) ($1) = \[?(.*[^]])\]?\$/\2/p" "$scratch/maven" | tail -n 1; }
  release=$(setting release)
  echo "${release:-$(setting source)}"
  setting 'testPath|classpathElements' | sed 's/, /\n/g'
}
with_gradle() {
  program=gradle
  [ -f gradlew ] && program='sh ./gradlew'
  CUPPER_CLASS_PATH=$scratch/gradle \
    $program --no-daemon --offline -q -I "$here/probe_class_path.gradle" -p "$1" cupperClassPath >&2 &&
    cat "$scratch/gradle"
}

build() {
  (cd "$suite" && with_$build_tool "$folder") >"$scratch/module" || return
  # Copies, as a probe can reach neither the checkout nor the tools.
  copies=$(mktemp -d "$private/XXXXXX") class_path= count=0
  {
    read -r level
    while IFS= read -r entry; do
      copy=$copies/$((count += 1))-${entry##*/}
      case $entry in */target/test-classes) continue ;; esac
      [ -e "$entry" ] && cp -RL "$entry" "$copy" && class_path=$class_path$copy:
    done
  } <"$scratch/module"
  [ -d "$work/starter" ] || { mkdir "$work/starter" &&
    javac -J-XX:TieredStopAtLevel=1 -proc:none -d "$work/starter" "$here/CupperProbes.java"; } || return
  for number; do
    mkdir -p "$private/cupper_probe_$number"
    cat "$here/$number.source" >"$private/cupper_probe_$number/CupperProbeTest.java"
    echo "$class_path$private/cupper_probe_$number" >"$private/$number"
  done
  java $quick -cp "$work/starter" CupperProbes build "$level" "${class_path%:}" "$private" "$work" "$@"
}

# The class path goes by a pipe, where the probe cannot find it.
start() {
  cat "$private/$1" | limited java $quick -ea -Xmx1g -Djava.io.tmpdir="$HOME" -Duser.home="$HOME" \
    -cp "$work/starter" CupperProbes run "$(cat "$here/$1.class")" "$run/failure"
}
