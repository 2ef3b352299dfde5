"""Code that still uses what a change took away, and the search for files that may hold such code."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from tree_sitter import Node

from review.change.git import GitError, split_paths
from review.context.review_context import ReviewContext
from review.detect.tool_runs import is_sample
from review.verify.guards.protected import is_test_case_file

MAX_USERS = 500


@dataclass(frozen=True)
class StaleUse:
    path: str
    line: int
    name: str
    defined_in: str  # on the base
    message: str


def module_name(path: str) -> str:
    file = PurePosixPath(path)
    name = file.name.partition(".")[0]
    return file.parent.name if name in ("__init__", "index") and file.parent.name else name


def files_naming(words: Collection[str], endings: tuple[str, ...], context: ReviewContext) -> list[str]:
    """On head."""
    tree, patterns = context.verifier.files, "\n".join(filter(None, words)).encode(errors="replace")
    with suppress(GitError):  # grep fails when nothing matches
        arguments = ("-lzIFw", "--no-color", "-f", "-", tree.id, "--", *(f"*{each}" for each in endings))
        found = tree.repository.git("grep", *arguments, stdin=patterns) if patterns else b""
        return [name.removeprefix(f"{tree.id}:") for name in split_paths(found)]
    return []


def reportable(paths: Collection[str], context: ReviewContext) -> list[str]:
    """Tests are left to their own run, as they may well do on purpose what is wrong elsewhere."""
    wanted = (path for path in sorted(set(paths)) if not (is_sample(path) or is_test_case_file(path)))
    return [path for path in wanted if not context.exclusions.reason(path)][:MAX_USERS]


def ancestors(node: Node | None) -> Iterator[Node]:
    while node is not None:
        yield node
        node = node.parent
