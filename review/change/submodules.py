"""Finding the repository that holds a submodule's commit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from review.change.git import GitError, Repository, repository_at, split_paths


@dataclass(frozen=True)
class Submodule:
    """Its name and URL come from the reviewed commit, and are not trusted."""

    path: str
    commit: str
    name: str
    url: str


def read_submodules(repository: Repository, tree: str, commits: dict[str, str]) -> list[Submodule]:
    """`commits` has the tree's gitlinks, by path."""
    settings: dict[str, str] = {}
    with suppress(GitError):  # there is no such file, or git cannot read it either
        listing = repository.git("config", "-z", "--list", "--no-includes", f"--blob={tree}:.gitmodules")
        settings = {key: value for key, _, value in (line.partition("\n") for line in split_paths(listing))}
    names = {
        value: key.removeprefix("submodule.").removesuffix(".path")
        for key, value in settings.items()
        if key.endswith(".path")
    }
    return [
        Submodule(path, commit, name := names.get(path, path), settings.get(f"submodule.{name}.url", ""))
        for path, commit in commits.items()
    ]


def find_submodule(submodule: Submodule, clones: Sequence[Repository]) -> Repository | None:
    for clone in clones:
        for git_dir, working_tree in _places(submodule, clone):
            with suppress(GitError):
                found = repository_at(git_dir, working_tree, clone.scratch)
                if found.commit(submodule.commit):
                    return found
    remote = clones[0].remote
    return remote.submodule(submodule.url, submodule.commit) if remote else None


def _places(submodule: Submodule, clone: Repository) -> Iterator[tuple[Path, Path | None]]:
    folder = clone.root / submodule.path
    if not clone.bare and _is_below(folder, clone.root) and (folder / ".git").exists():
        yield folder / ".git", folder
    # Git keeps it here while the current branch has no such submodule.
    modules = clone.common_dir / "modules"
    if _is_below(modules / submodule.name, modules) and (modules / submodule.name).is_dir():
        yield modules / submodule.name, None


def _is_below(path: Path, folder: Path) -> bool:
    return folder.resolve() in path.resolve().parents
