"""A new `.git` that holds one commit's history and tags, and nothing else of the repository it came from."""

import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from review.change.git import Repository
from review.change.git_command import WITHOUT_HOST_SETTINGS

# A larger repository keeps all its commits and tags, but the files of only the newest.
MAX_WHOLE_HISTORY_BYTES = 256 << 20
RECENT_COMMITS = 100

# A job sees the files under other inode numbers and owners than those in the index.
_CONFIG = """\
[core]
\trepositoryformatversion = {version}
\tcheckStat = minimal
[gc]
\tauto = 0
[submodule]
\tactive = .
"""


@dataclass(frozen=True)
class History:
    store: Repository  # its folder is the `.git` to copy; no job sees this one
    base: str | None  # the ancestor to which it can be wound back
    rewind: Mapping[str, bytes | None]  # the edits to `.git` that do so, and remove every later object


def export_history(repository: Repository, tree: str, tip: str | None, base: str | None = None) -> History:
    """`tree` need not be committed yet. `tip` is None before the first commit."""
    if base != tip and not (tip and base and repository.ask("merge-base", tip, base) == base):
        base = None
    store = _new_store(repository, tree)
    refs = _refs_up_to(repository, tip) if tip else {}
    # The current branch comes first.
    branch = next((name for name in refs if name.startswith("refs/heads/") and refs[name] == tip), None)
    tags = {name: target for name, target in refs.items() if name.startswith("refs/tags/")}
    is_large = _size(repository) > MAX_WHOLE_HISTORY_BYTES

    earlier = _objects(repository, [base], [], is_large) if base else {}
    _pack(repository, earlier, store)
    kept = set(store.root.glob("objects/pack/*"))
    # In a large repository `earlier` has gaps, so git must not take an ancestor's objects for present.
    objects = _objects(
        repository, [tip] if tip else [], [tree, f"^{base}"] if base and not is_large else [tree], is_large
    )
    _pack(repository, {name: line for name, line in objects.items() if name not in earlier}, store)

    for name, content in _ref_files(tip, branch, tags).items():
        (store.root / name).parent.mkdir(parents=True, exist_ok=True)
        (store.root / name).write_bytes(content)
    if (repository.common_dir / "shallow").exists():
        boundary = (repository.common_dir / "shallow").read_bytes().split()
        if lines := [commit + b"\n" for commit in boundary if commit in earlier or commit in objects]:
            (store.root / "shallow").write_bytes(b"".join(lines))
    if base is None:
        return History(store, None, {})
    old_tags = {name: tags[name] for name in _refs_up_to(repository, base) if name in tags} if tags else {}
    later = [str(path.relative_to(store.root)) for path in set(store.root.glob("objects/pack/*")) - kept]
    return History(store, base, {**_ref_files(base, branch, old_tags), **dict.fromkeys(later)})


def _new_store(repository: Repository, tree: str) -> Repository:
    folder = Path(tempfile.mkdtemp(dir=repository.scratch), "history.git")
    for name in ("objects/pack", "refs/heads", "refs/tags", "info"):
        (folder / name).mkdir(parents=True)
    is_sha256 = len(tree) == 64
    extensions = "[extensions]\n\tobjectFormat = sha256\n" if is_sha256 else ""
    (folder / "config").write_text(_CONFIG.format(version=int(is_sha256)) + extensions)
    variables = WITHOUT_HOST_SETTINGS | {"GIT_DIR": str(folder)}
    return Repository(folder, True, repository.scratch, {"core.fsync": "none"}, variables, folder)


def _refs_up_to(repository: Repository, commit: str) -> dict[str, str]:
    options = (f"--merged={commit}", "--sort=-HEAD", "--format=%(refname) %(objectname)")
    listing = repository.git("for-each-ref", *options, "refs/heads", "refs/tags")
    return {os.fsdecode(name): target.decode() for name, target in map(bytes.split, listing.splitlines())}


def _ref_files(commit: str | None, branch: str | None, tags: Mapping[str, str]) -> dict[str, bytes]:
    files = {"packed-refs": "".join(f"{target} {name}\n" for name, target in tags.items())}
    if commit and branch:
        files |= {"HEAD": f"ref: {branch}\n", branch: f"{commit}\n"}
    else:
        files["HEAD"] = f"{commit or 'ref: refs/heads/main'}\n"
    return {name: os.fsencode(text) for name, text in files.items()}


def _size(repository: Repository) -> int:
    return sum(pack.stat().st_size for pack in repository.common_dir.glob("objects/pack/*.pack"))


def _objects(
    repository: Repository, commits: list[str], more: list[str], is_large: bool
) -> dict[bytes, bytes]:
    """Lines for `pack-objects`, by object. What a partial clone lacks of older commits is left out."""
    limit = [f"--max-count={RECENT_COMMITS}"] if is_large else []
    settings = {"core.useReplaceRefs": "false"}
    listing = repository.git(
        "rev-list", "--objects", "--missing=allow-any", *limit, *commits, *more, "--", settings=settings
    )
    if is_large and commits:
        listing += repository.git("rev-list", *commits, "--", settings=settings)
    return {line.partition(b" ")[0]: line for line in listing.split(b"\n") if line}


def _pack(repository: Repository, objects: Mapping[bytes, bytes], store: Repository) -> None:
    if objects:
        # With no window, git copies the deltas that it has and looks for no more.
        options = ("-q", "--window=0", "--delta-base-offset", "--compression=1", "--include-tag")
        repository.git(
            *("pack-objects", *options, str(store.root / "objects/pack/pack")),
            stdin=b"".join(line + b"\n" for line in objects.values()),
            settings={"core.fsync": "none"},
        )
