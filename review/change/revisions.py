"""From what the user asked for to two trees: the merge base and head."""

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from review.change.git import Repository, join_paths, split_paths
from review.change.lfs import large_file_entries, stage_pointers
from review.common.errors import InputError

MAX_UNTRACKED_BYTES = 20_000_000
_MAX_MESSAGES = 30
_ENVIRONMENT = "untracked virtual environment"
_EVERY_FILE = {"core.sparseCheckout": "false", "core.ignoreStat": "false"}
_USUAL_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop")


@dataclass(frozen=True)
class Head:
    tree: str
    commit: str | None = None  # None for the index and the working tree
    left_out: Mapping[str, str] = field(default_factory=dict)  # untracked paths, with the reason
    hidden_edits: frozenset[str] = frozenset()  # working files whose edits the user has told git to overlook


@dataclass(frozen=True)
class Change:
    repository: Repository
    base: str
    head: Head
    description: str = ""

    def stated_intent(self, path: str | None = None) -> str:
        """The description; without one, the messages of the commits, or of those that touch `path`.

        A unit's prompts get only the description, as each new commit would otherwise change them all.
        """
        return self.description or self.commit_messages(path)

    def commit_messages(self, path: str | None = None) -> str:
        commits = f"{self.base}..{self.head.commit or 'HEAD'}"
        options = (f"-{_MAX_MESSAGES}", "--no-merges", "--no-show-signature", "--format=%B")
        return (
            self.repository.ask("--literal-pathspecs", "log", *options, commits, "--", *filter(None, [path]))
            or ""
        )


def find_change(
    repository: Repository, base: str | None = None, head: str | None = None, staged: bool = False
) -> Change:
    snapshot = find_head(repository, head, staged)
    tip = repository.commits[snapshot.tree]
    if tip is None and base in (None, "HEAD"):
        # Nothing is committed yet, so all of it is new.
        return Change(repository, repository.text("hash-object", "-w", "-t", "tree", "--stdin"), snapshot)
    bases = [base] if base is not None else _default_branches(repository)
    commits = [_require_commit(repository, ref) for ref in bases]
    # Given several commits, git finds the nearest point at which `tip` left any of them.
    merge_base = repository.ask("merge-base", tip, *commits) if tip else None
    if merge_base is None:
        name = bases[0].removeprefix("refs/heads/").removeprefix("refs/remotes/")
        message = f"{name} and {head or 'HEAD'} have no common ancestor"
        raise InputError(message + _shallow_advice(repository))
    return Change(repository, merge_base, snapshot)


def find_head(repository: Repository, ref: str | None = None, staged: bool = False) -> Head:
    if ref is not None:
        commit = _require_commit(repository, ref)
        tree = repository.text("rev-parse", f"{commit}^{{tree}}")
        repository.commits[tree] = commit
        return Head(tree, commit)
    if repository.bare:
        raise InputError(f"{repository.root} is a bare repository with no working tree; pass --head")
    index = repository.new_index_path()
    users_index = repository.root / repository.text("rev-parse", "--git-path", "index")
    # In a hook, `git commit --all` and `git commit PATH` have staged into a temporary one beside it.
    if staged and (named := os.environ.get("GIT_INDEX_FILE")):
        is_beside = Path(named).resolve().parent == users_index.resolve().parent
        users_index = Path(named).resolve() if is_beside else users_index
    if users_index.exists():
        shutil.copy2(users_index, index)  # git compares this file's time with the working files'
    if conflicts := split_paths(repository.git("ls-files", "-z", "--unmerged", index=index)):
        path = conflicts[0].partition("\t")[2]
        raise InputError(f"{path} has unresolved conflicts; resolve them first, or pass --head")
    marked = {} if staged else _clear_marks(repository, index)
    left_out = {} if staged else _add_working_files(repository, index)
    tree = repository.text("write-tree", index=index)
    repository.commits[tree] = repository.commit("HEAD")
    repository.left_out[tree] = {path: why for path, why in left_out.items() if why != _ENVIRONMENT}
    entries = repository.list_entries(tree) if marked else {}
    edited = (path for path, blob in marked.items() if path in entries and entries[path].id != blob)
    return Head(tree, None, left_out, frozenset(edited))


def _clear_marks(repository: Repository, index: Path) -> dict[str, str]:
    """Makes git look at files marked assume-unchanged or skip-worktree. Gives the blobs of those so marked.

    A skip-worktree file that is absent lies outside a sparse checkout, and stays as it is.
    """
    listing = repository.git("ls-files", "-z", "-v", "--stage", index=index, settings=_EVERY_FILE)
    rows = [(row[0], row[2:], row.partition("\t")[2]) for row in split_paths(listing) if row[0] != "H"]
    rows = [row for row in rows if row[0] == "h" or os.path.lexists(repository.root / row[2])]
    if not rows:
        return {}
    entries = join_paths(entry for _, entry, _ in rows)
    repository.git("update-index", "-z", "--index-info", stdin=entries, index=index, settings=_EVERY_FILE)
    # With this setting git marks every file itself, so the mark says nothing about the file.
    marks_all = repository.ask("config", "--type=bool", "core.ignoreStat") == "true"
    return {path: entry.split()[1] for tag, entry, path in rows if tag != "h" or not marks_all}


def _add_working_files(repository: Repository, index: Path) -> dict[str, str]:
    large_files = large_file_entries(repository, index)
    if repository.git("ls-files", "-z", index=index):
        repository.git("add", "--update", index=index, settings=_EVERY_FILE)
    untracked = split_paths(repository.git("ls-files", "-z", "--others", "--exclude-standard", index=index))
    environments = tuple(
        path.removesuffix("pyvenv.cfg") for path in untracked if path.endswith("/pyvenv.cfg")
    )
    left_out = dict.fromkeys(environments, _ENVIRONMENT)
    added = []
    for path in untracked:
        if path.startswith(environments) or "__pycache__" in PurePosixPath(path).parts:
            continue
        if path.endswith("/"):
            left_out[path] = "nested git repository"
        elif (repository.root / path).lstat().st_size > MAX_UNTRACKED_BYTES:
            left_out[path] = f"untracked and larger than the limit of {MAX_UNTRACKED_BYTES:,} bytes"
        else:
            added.append(path)
    repository.git(
        "update-index", "--add", "--replace", "-z", "--stdin", stdin=join_paths(added), index=index
    )
    stage_pointers(repository, index, large_file_entries(repository, index) - large_files)
    return left_out


def _default_branches(repository: Repository) -> list[str]:
    """The default branch's remote and local refs: either may be the one that is up to date."""
    remote_head = repository.ask("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD")
    current = repository.ask("symbolic-ref", "--quiet", "HEAD")
    names = [
        remote_head and remote_head.removeprefix("refs/remotes/origin/"),
        repository.ask("config", "init.defaultBranch"),
        *_USUAL_DEFAULT_BRANCHES,
    ]
    for name in filter(None, names):
        refs = [
            ref for ref in (f"refs/remotes/origin/{name}", f"refs/heads/{name}") if repository.commit(ref)
        ]
        if refs:
            # On the default branch itself, commits that are not pushed yet belong to the change.
            return [ref for ref in refs if ref != current] or refs
    advice = _shallow_advice(repository)
    if not advice and repository.text("for-each-ref", "--format=%(refname)", "refs/heads") == current:
        return ["HEAD"]
    raise InputError(f"cannot tell which branch is the default; name one with --base{advice}")


def _require_commit(repository: Repository, ref: str) -> str:
    commit = repository.commit(ref)
    if commit is None:
        guess = f"; did you mean origin/{ref}?" if repository.commit(f"origin/{ref}") else ""
        raise InputError(f"unknown ref {ref!r}{guess or _shallow_advice(repository)}")
    return commit


def _shallow_advice(repository: Repository) -> str:
    if repository.text("rev-parse", "--is-shallow-repository") != "true":
        return ""
    return (
        " (this is a shallow clone: run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`,"
        " or check out with fetch-depth: 0)"
    )
