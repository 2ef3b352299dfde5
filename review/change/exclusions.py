"""The files that no model may see: those that the policy excludes, credential files and encrypted ones."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from pathspec import GitIgnoreSpec

from review.change.credentials import is_credential_content, is_credential_path
from review.change.diff import SYMLINK_MODE, FileDiff, diff_files
from review.change.git import join_paths, split_paths
from review.change.revisions import Change
from review.change.source import Source
from review.policy import Policy
from review.redaction import keep_secret, secret_spans

EXCLUDED = "[excluded]"
HOLDS_SECRETS = "may hold secrets"
MAX_SEARCHED_BYTES = 20_000_000  # of files that a test's output names, and as much again of the others
MAX_CREDENTIAL_BYTES = 64_000
MIN_QUOTED_LINE = 8  # a shorter line counts only where nothing else stands beside it
_PLAIN_FILTERS = ("unspecified", "unset", "set", "lfs", "nbstripout")
_GUTTER = re.compile(r"\s*(?:[E>+-]\s+)?(?:\d+\s*[|:]\s*)?")


class Exclusions:
    def __init__(self, change: Change, policy: Policy) -> None:
        self._change, self._repository = change, change.repository
        self._spec = GitIgnoreSpec.from_lines(policy.review.exclude)

    def reason(self, path: str) -> str | None:
        """Why the file at this path is kept from models, if it is."""
        return self._own_reason(path) or self._aliases.get(path)

    def reason_for(self, source: Source) -> str | None:
        return self.reason(source.path) or (HOLDS_SECRETS if is_credential_content(source) else None)

    def hide_in(self, output: str, shown: Iterable[str] = ()) -> str:
        """A test's output without the lines of these files, save those that the model is `shown` anyway."""
        if not output.strip() or not self._hidden:
            return output
        named = [(blob, size) for path, blob, size in self._hidden if posixpath.basename(path) in output]
        lines = self._searched_lines | self._lines_of(named, but=self._searched)
        public = {line.strip() for line in shown}
        quoted = (line for line in lines if len(line) >= MIN_QUOTED_LINE and line in output)
        for line in sorted(set(quoted) - public, key=len, reverse=True):
            output = output.replace(line, EXCLUDED)

        def without_short_line(row: str) -> str:
            gutter = _GUTTER.match(row)
            code = row[gutter.end() if gutter else 0 :].strip()
            return row.replace(code, EXCLUDED) if code in lines and code not in public else row

        return "\n".join(map(without_short_line, output.split("\n")))

    def remember_local_secrets(self) -> None:
        """A test may print a value from the working tree's `.env` with nothing beside it to know it by."""
        if self._change.head.commit:
            return
        blobs = [
            blob
            for path, blob, size in self._hidden
            if size <= MAX_CREDENTIAL_BYTES and (is_credential_path(path) or path in self._filters)
        ]
        for content in self._repository.read_blobs(blobs).values() if blobs else ():
            text = "\n".join(Source("", content).lines)
            values = (text[start:end] for start, end in secret_spans(text))
            # A plain word, such as `postgres`, would be blanked out of ordinary code too.
            keep_secret(*(value for value in values if not value.isalpha() or len(value) >= 16))

    def _own_reason(self, path: str) -> str | None:
        if self._spec.match_file(path):
            return "excluded by .cupper.toml"
        if is_credential_path(path):
            return HOLDS_SECRETS
        if driver := self._filters.get(path):
            return f"git stores it through the filter {driver}, which may encrypt it"
        return None

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str, int]]:
        """Each file's mode, blob and size."""
        listing = self._repository.git("ls-tree", "-r", "-z", "--long", self._change.head.tree)
        rows = (entry.partition("\t") for entry in split_paths(listing))
        fields = ((path, about.split()) for about, _, path in rows)
        return {path: (mode, blob, int(size)) for path, (mode, _, blob, size) in fields if size.isdecimal()}

    @cached_property
    def _changed(self) -> list[FileDiff]:
        return diff_files(self._repository, self._change.base, self._change.head.tree)

    @cached_property
    def _filters(self) -> dict[str, str]:
        """Cupper runs no filter, so it reads from a working tree what git would have stored encrypted."""
        if self._change.head.commit or self._repository.bare:
            return {}
        paths = join_paths([*self._entries, *(file.old_path for file in self._changed)])
        fields = split_paths(self._repository.git("check-attr", "-z", "--stdin", "filter", stdin=paths))
        pairs = zip(fields[::3], fields[2::3], strict=True)
        return {path: driver for path, driver in pairs if driver not in _PLAIN_FILTERS}

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Other paths to the same content: where the change moved it, and symbolic links."""
        aliases = {
            file.path: f"moved from {file.old_path} ({reason})"
            for file in self._changed
            if file.old_path != file.path and (reason := self._own_reason(file.old_path))
        }
        links = {path: blob for path, (mode, blob, _) in self._entries.items() if mode == SYMLINK_MODE}
        targets = self._repository.read_blobs(links.values()) if links else {}
        for path, blob in links.items():
            target = posixpath.join(posixpath.dirname(path), *split_paths(targets[blob] + b"\0")[:1])
            if reason := self._own_reason(posixpath.normpath(target)):
                aliases[path] = f"a link to {posixpath.normpath(target)} ({reason})"
        return aliases

    @cached_property
    def _hidden(self) -> list[tuple[str, str, int]]:
        """Each one's path, blob and size."""
        return [(path, blob, size) for path, (_, blob, size) in self._entries.items() if self.reason(path)]

    @cached_property
    def _searched(self) -> set[str]:
        return _smallest([(blob, size) for _, blob, size in self._hidden])

    @cached_property
    def _searched_lines(self) -> set[str]:
        return self._lines_of([(blob, size) for _, blob, size in self._hidden], but=set())

    def _lines_of(self, files: list[tuple[str, int]], but: set[str]) -> set[str]:
        blobs = _smallest([(blob, size) for blob, size in files if blob not in but])
        contents = self._repository.read_blobs(blobs).values() if blobs else ()
        sources = (Source("", content) for content in contents if b"\0" not in content[:8000])
        return {line.strip() for source in sources for line in source.lines if re.search(r"\w", line)}


def _smallest(files: list[tuple[str, int]]) -> set[str]:
    chosen, total = set(), 0
    for blob, size in sorted(files, key=lambda file: file[1]):
        if (total := total + size) <= MAX_SEARCHED_BYTES:
            chosen.add(blob)
    return chosen
