"""Whether passing tests execute the lines that a fix changes."""

from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from review.change.fix import Fix
from review.change.source import Source
from review.change.syntax import is_prose_file
from review.verify.markers import Unmarkable, mark
from review.verify.results import CheckRun
from review.verify.suite import Files, Suite


def find_unreached(suite: Suite, fix: Fix, with_fix: CheckRun, flaky: frozenset[str]) -> str | None:
    """None if they do; otherwise the reason for doubt."""
    edits = [edit for edit in fix.edits if not is_prose_file(edit.path)]
    if not edits:
        return "the fix changes no code that a test could execute"
    passing = with_fix.having("passed") - flaky
    only = None if len(passing) == len(with_fix.outcomes) or not suite.runner.can_select else passing
    written = {
        Source(edit.path, edit.after or b""): {line for each in edit.replacements for line in each.new_lines}
        for edit in edits
    }
    # A deleted line can only be seen to run on head.
    deleted = {
        Source(edit.path, edit.before or b""): {
            line for each in edit.replacements if not each.lines for line in range(each.start, each.end + 1)
        }
        for edit in edits
    }
    return _first_unreached(suite, fix.files, written, only) or _first_unreached(suite, {}, deleted, only)


def _first_unreached(
    suite: Suite, files: Files, wanted: Mapping[Source, set[int]], only: Iterable[str] | None
) -> str | None:
    try:
        missed = unreached_lines(suite, files, wanted, only)
    except Unmarkable as error:
        return str(error)
    return next(
        (f"no passing test executes {path}:{lines[0]}" for path, lines in missed.items() if lines), None
    )


def unreached_lines(
    suite: Suite,
    files: Files,
    wanted: Mapping[Source, set[int]],
    only: Iterable[str] | None,
    timeout: float | None = None,
) -> dict[str, list[int]]:
    """The first line of each wanted statement that does not run. Raises Unmarkable where it cannot tell."""
    outputs = suite.workspace.places.outputs
    marked = {
        source.path: mark(source, lines, str(outputs / f"reached-{number}"))
        for number, (source, lines) in enumerate(wanted.items())
        if lines
    }
    if not marked:
        return {}
    contents = {path: each.content for path, each in marked.items()}
    run, left = suite.run_for_outputs({**files, **contents}, None if only is None else set(only), (), timeout)
    if run.problem or run.unloaded or run.having("failed"):
        raise Unmarkable("coverage could not be measured, as that takes a run in which no test fails")
    if not any(each.lines for each in marked.values()):
        raise Unmarkable("the fix changes no code that a test could execute")
    return {
        path: sorted({line for marker, line in each.lines.items() if PurePosixPath(marker).name not in left})
        for path, each in marked.items()
    }
