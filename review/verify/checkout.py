"""The trees that tests run on."""

from pathlib import PurePosixPath

from review.change.diff import SUBMODULE_MODE, SYMLINK_MODE, diff_files
from review.change.patch import fix_from_diff
from review.verify.suite import Files
from review.verify.toolchains.project import Tree


def base_as_edits(tree: Tree, base: str) -> Files:
    """The base as edits to head, so that it needs no second checkout."""
    special = {SYMLINK_MODE, SUBMODULE_MODE}
    files = diff_files(tree.repository, tree.id, base, renames=False)
    links = [PurePosixPath(file.path) for file in files if special & {file.old_mode, file.new_mode}]
    plain = [file for file in files if not any(map(PurePosixPath(file.path).is_relative_to, links))]
    return fix_from_diff(tree.repository, tree.id, plain).files
