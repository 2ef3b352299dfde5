"""What a model may look up: committed text on base or head, less what no model may see."""

import re
from collections.abc import Iterator
from itertools import islice

from review.change.disclosure import redacted_lines
from review.change.exclusions import Exclusions
from review.change.git import GitError, split_paths
from review.change.revisions import Change
from review.change.source import Source
from review.change.syntax import language_of, outline
from review.common.texts import is_binary
from review.prompts.change.replies import Lookup

MAX_LINES = 250
MAX_MATCHES = 40
_MAX_FILES = 60
_MAX_DEFINITIONS = 3
_MAX_LINE = 300
_MAX_BYTES = 2_000_000


class Lookups:
    def __init__(self, change: Change, exclusions: Exclusions) -> None:
        self._change, self._exclusions = change, exclusions

    def answer(self, lookup: Lookup) -> str:
        tree, subject = self._change.base if lookup.on_base else self._change.head.tree, lookup.subject
        if lookup.verb == "read":
            return self._read(tree, subject)
        name = subject.rpartition(".")[2].removesuffix("()")
        if lookup.verb == "definition":
            found = list(islice(self._definitions(tree, name, subject), _MAX_DEFINITIONS))
            return "\n\n".join(found) or "No function or class has that name."
        text = subject if lookup.verb == "search" else name
        pattern = re.escape(text) if lookup.verb == "search" else rf"\b{re.escape(text)}\("
        matches = list(islice(self._matches(tree, text, re.compile(pattern)), MAX_MATCHES + 1))
        more = ["(there are more)"] * (len(matches) > MAX_MATCHES)
        return "\n".join([*matches[:MAX_MATCHES], *more]) or "Nothing was found."

    def holds(self, quote: str) -> bool:
        """Whether a file on head has these words, however they are wrapped."""
        words = quote.split()
        sources = self._containing(self._change.head.tree, max(words, key=len), limit=None) if words else ()
        return any(" ".join(words) in _unwrapped(source) for source in sources)

    def source(self, tree: str, path: str) -> Source | None:
        """None where there is no such file, or it may not be shown."""
        parts = path.split("/")
        if {"", ".", ".."} & set(parts) or "\0" in path or self._exclusions.reason(path):
            return None
        content = self._change.repository.read_file(tree, path)
        if content is None or len(content) > _MAX_BYTES or is_binary(content):
            return None
        return None if self._exclusions.reason_for(source := Source(path, content)) else source

    def _read(self, tree: str, subject: str) -> str:
        found = re.fullmatch(r"(.*?)(?::(\d{1,9})(?:-(\d{1,9}))?)?", subject.removeprefix("./"))
        source = found and self.source(tree, found[1])
        if not (found and source):
            return "There is no such file that can be shown."
        first = max(int(found[2] or 1), 1)
        return _numbered(source, first, int(found[3] or len(source.lines)))

    def _definitions(self, tree: str, name: str, qualified: str) -> Iterator[str]:
        owner = qualified.rpartition(".")[0].rpartition(".")[2]
        for source in self._containing(tree, name):
            definitions = outline(source).definitions if language_of(source.path) else ()
            named = [each for each in definitions if each.name == name]
            owners = [each for each in definitions if each.name == owner]
            inside = [each for each in named if any(o.start <= each.start <= o.end for o in owners)]
            yield from (_numbered(source, each.start, each.end) for each in inside or named)

    def _matches(self, tree: str, text: str, pattern: re.Pattern[str]) -> Iterator[str]:
        for source in self._containing(tree, text):
            for number, line in enumerate(redacted_lines(source), 1):
                if pattern.search(line):
                    yield f"{source.path}:{number}: {line.strip()[:_MAX_LINE]}"

    def _containing(self, tree: str, text: str, limit: int | None = _MAX_FILES) -> Iterator[Source]:
        if not text or "\0" in text:
            return
        try:
            listed = self._change.repository.git("grep", "-lzIF", "--no-color", "-e", text, tree)
        except GitError:  # grep fails when nothing matches
            return
        paths = [each.removeprefix(f"{tree}:") for each in split_paths(listed)]
        paths.sort(key=lambda path: (not language_of(path), "test" in path))
        yield from filter(None, (self.source(tree, path) for path in paths[:limit]))


def _numbered(source: Source, first: int, last: int) -> str:
    lines = redacted_lines(source)[first - 1 : min(last, first + MAX_LINES - 1)]
    rows = (f"{number:>5}  {line[:_MAX_LINE]}" for number, line in enumerate(lines, first))
    return "\n".join([f"File {source.path} ({len(source.lines)} lines)", *rows])


def _unwrapped(source: Source) -> str:
    return " ".join(word for line in source.lines for word in line.lstrip().lstrip("#").split())
