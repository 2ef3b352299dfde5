# Read by each wrapper first. From here on its name means the real program, also to the tests that start it.
case $PATH in *"$CUPPER_WRAPPERS":*) PATH=${PATH%%"$CUPPER_WRAPPERS":*}${PATH#*"$CUPPER_WRAPPERS":} ;; esac

# A new file for this run's report. The names sort in the order of the runs.
new_report() {
  number=1000
  until (set -C && : >"$CUPPER_OUTPUTS/$1-$number") 2>/dev/null || [ $number = 9999 ]; do
    number=$((number + 1))
  done
  echo "$CUPPER_OUTPUTS/$1-$number"
}
