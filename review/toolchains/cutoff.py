"""The date as of which an old commit's dependencies are resolved, where no lock file says what they were."""

import shlex
from datetime import UTC, datetime, timedelta

from review.toolchains.project import Tree

NOT_DATED = "some dependencies are today's, as they could not be installed as of the commit's date"
_OLD_AFTER = timedelta(days=30)
_COMMITS_COMPARED = 10
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "*requirements*", "package.json")


def find_cutoff(tree: Tree) -> datetime | None:
    """None for a recent commit, and for uncommitted work that edits a manifest.

    It is the start of the commit's month, so that a stretch of history shares one installation; or the last
    edit of a manifest since, which may ask for what had only just been released.
    """
    repository = tree.repository
    commit = repository.commits.get(tree.id) or tree.ancestor

    def times(*arguments: str) -> list[int]:
        listed = repository.ask("log", "--no-show-signature", "--format=%ct", commit, *arguments)
        return [int(word) for word in (listed or "").split()]

    # No commit is older than its ancestors, whatever its author's clock said.
    newest = max(times(f"-{_COMMITS_COMPARED}", "--"), default=None)
    if newest is None or newest > (datetime.now(UTC) - _OLD_AFTER).timestamp():
        return None
    patterns = [f":(top,glob)**/{name}" for name in (*_MANIFESTS, "requirements/*")]
    # A tree that Cupper put together, such as a merge, is known only by an ancestor and has no date.
    compared = patterns if tree.id in repository.commits else []
    if repository.ask("diff-tree", "-r", "--name-only", commit, tree.id, "--", *compared):
        return None
    month = datetime.fromtimestamp(newest, UTC).replace(day=1, hour=0, minute=0, second=0)
    edits = times("-1", "--first-parent", f"--since={month.isoformat()}", "--", *patterns)
    return max([month, *(datetime.fromtimestamp(min(edit, newest), UTC) for edit in edits)])


def dated_or_latest(variables: str, script: str) -> str:
    """Shell that tries `script` with these assignments first. Some indexes do not say what is how old."""
    dated = f"(export {variables}; {script}) >/dev/null 2>&1"
    return f"({dated} || {{ ({script}) && echo {shlex.quote(NOT_DATED)}; }})"


def cutoff_caveat(cutoff: datetime) -> str:
    return f"with dependencies as of {cutoff:%Y-%m-%d}"
