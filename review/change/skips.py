"""Why a changed file is not reviewed."""

import codecs
from collections.abc import Sequence

from pathspec import GitIgnoreSpec

from review.change.banners import has_generated_banner
from review.change.diff import SUBMODULE_MODE, SYMLINK_MODE, FileDiff
from review.change.exclusions import Exclusions
from review.change.git import join_paths, split_paths
from review.change.revisions import Change
from review.common.texts import is_binary

VENDORED = "vendored"
_PATTERNS = {
    "lock file": """
        *.lock *.lockb *.lockfile package-lock.json npm-shrinkwrap.json pnpm-lock.yaml go.sum pylock*.toml
    """,
    VENDORED: "vendor/ _vendor/ vendored/ third_party/ third-party/ node_modules/ site-packages/",
    "generated": """
        *.min.js *.min.css *.js.map *.css.map *_pb2.py *_pb2.pyi *_pb2_grpc.py *.pb.go *.snap /dist/
    """,
}
_SPECS = {reason: GitIgnoreSpec.from_lines(patterns.split()) for reason, patterns in _PATTERNS.items()}
_ATTRIBUTES = {"linguist-generated": "generated", "linguist-vendored": VENDORED}


def reason_from_entry(file: FileDiff, exclusions: Exclusions) -> str | None:
    if SUBMODULE_MODE in (file.old_mode, file.new_mode):
        return "submodule"
    if file.deleted:
        return "deleted"
    if file.new_mode == SYMLINK_MODE:
        return "symbolic link"
    if file.old_blob == file.new_blob:
        return "only the mode changed" if file.path == file.old_path else "renamed, with no other change"
    if reason := exclusions.reason(file.path):
        return reason
    return next((reason for reason, spec in _SPECS.items() if spec.match_file(file.path)), None)


def reason_from_content(content: bytes, old: bytes | None = None) -> str | None:
    if content in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "empty"
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "UTF-16 text, which git treats as binary"
    if is_binary(content):
        return "binary"
    if is_lfs_pointer(content):
        return "stored in Git LFS"
    # A change cannot excuse a hand-written file from review by adding a banner to it.
    if has_generated_banner(content) and (not old or has_generated_banner(old)):
        return "generated"
    return None


def is_lfs_pointer(content: bytes) -> bool:
    return content.startswith(b"version https://git-lfs.")


def reasons_from_attributes(change: Change, paths: Sequence[str]) -> dict[str, str]:
    """Read from the base, so that a change cannot excuse its own files from review."""
    repository = change.repository
    fields = split_paths(
        repository.git(
            *("check-attr", "--cached", "-z", "--stdin", *_ATTRIBUTES),
            stdin=join_paths(paths),
            index=repository.index_of(change.base),
        )
    )
    return {
        path: f"{_ATTRIBUTES[attribute]}, by .gitattributes"
        for path, attribute, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True)
        if value in ("set", "true")
    }
