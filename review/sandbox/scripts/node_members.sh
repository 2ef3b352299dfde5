# shellcheck shell=sh
# Runs a workspace's own tests and then each member's, whatever became of the others.
# Its arguments are the outputs folder, and then the number and the folder of each member.
here=${0%/*} outputs=$1 setsid=$(command -v setsid)
shift

sh "$here/root.sh"
status=$?
cat "$outputs"/*-[0-9]* >"$TMPDIR/cupper-root" 2>/dev/null

while [ $# -gt 0 ]; do
    number=$1 folder=$2 files=$here/$1.files
    shift 2
    # The root's runner may have run all of this member's test files.
    [ -s "$files" ] && [ "$(grep -aoFf "$files" "$TMPDIR/cupper-root" | sort -u | wc -l)" = "$(wc -l <"$files")" ] && continue
    [ -d "$folder" ] || continue # as on a base that lacks it
    (
        # shellcheck disable=SC2016
        cd "$folder" && CUPPER_MEMBER=$number PATH=$folder/node_modules/.bin:$PATH \
            ${setsid:+"$setsid"} sh -c 'echo $$ >"$TMPDIR/cupper-group"; exec sh "$0"' "$here/$number.sh"
    ) >"$TMPDIR/cupper-member" 2>&1
    code=$?
    # A runner that crashes may leave its workers spinning.
    [ -z "$setsid" ] || kill -s KILL -- "-$(cat "$TMPDIR/cupper-group")" 2>/dev/null
    cat "$TMPDIR/cupper-member"
    if [ "$code" = 0 ]; then
        continue
    elif grep -qs assertionResults "$outputs"/*-in-"$number"; then
        status=$code
    else
        tail -c 20000 "$TMPDIR/cupper-member" >"$outputs/unloaded-$number"
    fi
done
exit "$status"
