"""One commit of exactly the tested bytes, on top of exactly the tested commit."""

import os
import re

from bot.github.faults import Refused, Unavailable
from bot.github.fetch import transport_settings
from bot.github.pull import Pull
from review.change.fix import Fix
from review.change.git import GitError
from review.change.revisions import Change

_NO_ANSWER = re.compile(
    r"error: (429|5\d\d)|HTTP (429|5\d\d)|hung up|disconnect|connect|timed? ?out|Empty reply|too slow"
)


def obstacle_to_pushing(pull: Pull) -> str | None:
    head, base = pull.request.head, pull.request.base
    if head.repo is None:
        return "the fork is gone"
    if head.ref == head.repo.default_branch:
        return "its branch is a default branch, which Cupper never pushes to"
    if head.repo.id != base.repo.id and not pull.request.maintainer_can_modify:
        return "the fork does not allow edits by maintainers"
    return None


def commit_fix(pull: Pull, change: Change, fix: Fix, message: str) -> str:
    repository = change.repository
    if fix.tree != change.head.tree:
        raise ValueError("the fix was made for another tree")
    index, entries = repository.index_of(fix.tree), b""
    for edit in fix.edits:
        listed = repository.text("--literal-pathspecs", "ls-tree", "-z", fix.tree, "--", edit.path)
        mode = listed.partition(" ")[0] or "100644"
        if mode not in ("100644", "100755"):
            raise ValueError("a pushed fix only writes ordinary files")
        if edit.after is None:
            entries += b"0 %b\t%b\0" % (b"0" * len(fix.tree), os.fsencode(edit.path))
            continue
        blob = repository.git("hash-object", "-w", "--no-filters", "--stdin", stdin=edit.after).strip()
        entries += b"%b %b\t%b\0" % (mode.encode(), blob, os.fsencode(edit.path))
    repository.git("update-index", "--add", "-z", "--index-info", stdin=entries, index=index)
    tree, login = repository.text("write-tree", index=index), pull.access.login
    identity = {"user.name": login, "user.email": f"{login}@users.noreply.github.com"}
    made = repository.git(
        "commit-tree", "--no-gpg-sign", "-p", pull.head, tree, stdin=message.encode(), settings=identity
    )
    return made.decode().strip()


def push(pull: Pull, change: Change, commit: str) -> None:
    """Raises Refused where GitHub says no, BranchMoved where someone else was first."""
    url, branch = pull.request.head.repo.clone_url, f"refs/heads/{pull.request.head.ref}"
    with pull.access.pushing() as token:
        pull.before_write()
        try:
            # The commit's parent is the lease, so this can only fast-forward. Without the lease,
            # git would also bring back a branch that was deleted or wound back meanwhile.
            change.repository.git(
                *(
                    "push",
                    f"--force-with-lease={branch}:{pull.head}",
                    "--end-of-options",
                    url,
                    f"{commit}:{branch}",
                ),
                settings=transport_settings(pull.access.settings, url, token),
            )
        except GitError as error:
            if _NO_ANSWER.search(error.detail):
                raise Unavailable(str(error)) from error
            pull.require_head(pull.head)
            raise Refused(str(error), 403) from error
