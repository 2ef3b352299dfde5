"""Fitting a project's rule files into a prompt. Their words are not judged, so any language will do."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from markdown_it import MarkdownIt

from review.common.redaction import redact

MAX_RULES = 1500  # characters from files; more context makes a model less accurate
MAX_READ = 200_000
_BLOCKS = {"list_item_open": 0, "paragraph_open": 1, "blockquote_open": 1, "heading_open": 2}


@dataclass(frozen=True)
class Fitted:
    text: str
    left_out: dict[str, set[int]]  # each file's lines


def rule_lines(text: str) -> list[str]:
    """Without secrets and hidden comments, which leave the lines' numbers as they were."""
    text = re.sub(r"\r\n?", "\n", text)
    read = redact(text[: 2 * MAX_READ])[:MAX_READ]
    read = re.sub(r"<!--.*?(-->|\Z)", lambda found: "\n" * found[0].count("\n"), read, flags=re.DOTALL)
    return [line.rstrip() for line in read.split("\n")]


def fit(files: Mapping[str, list[str]]) -> Fitted:
    """Whole files first. Then, of the others, list items before paragraphs, and those before examples."""
    room, kept = MAX_RULES, {path: set[int]() for path in files}

    def take(path: str, span: range) -> bool:
        nonlocal room
        size = sum(len(files[path][index]) + 1 for index in span if files[path][index])
        if size > room:
            return False
        room -= size
        kept[path].update(span)
        return True

    for path in [path for path, lines in files.items() if not take(path, range(len(lines)))]:
        for span in _blocks(files[path]):
            take(path, span)
    texts = ("\n".join(files[path][index] for index in sorted(kept[path])) for path in files)
    left_out = {
        path: {index + 1 for index, line in enumerate(lines) if line and index not in kept[path]}
        for path, lines in files.items()
    }
    return Fitted("\n".join(filter(None, (text.strip() for text in texts))), left_out)


def _blocks(lines: list[str]) -> Iterator[range]:
    blocks = [
        (_BLOCKS.get(token.type, 3), *token.map)
        for token in MarkdownIt().parse("\n".join(lines))
        if token.map
        and token.level == (1 if token.type == "list_item_open" else 0)
        and not token.type.endswith("list_open")
    ]
    for _, start, end in sorted(blocks):
        if sum(map(len, lines[start:end])) > MAX_RULES:  # such as one rule on each line, with no gaps
            yield from (range(index, index + 1) for index in range(start, end))
        else:
            yield range(start, end)
