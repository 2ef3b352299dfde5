"""The command in a comment. The App and the Action share this one parser."""

import re
from typing import Literal, cast, get_args

from markdown_it import MarkdownIt
from pydantic import BaseModel

from review.change.description import visible

Name = Literal["fix", "review", "dismiss", "pause", "resume", "help"]
MAX_ARGUMENT = 4000
_NAMES = "|".join(get_args(Name))
_COMMAND = re.compile(
    rf"[^\S\n]*/(?:cupper[^\S\n]+({_NAMES})|(?!help)({_NAMES})|cupper)[.!:,]?(?=\s|\Z)", re.I | re.A
)
_QUOTING_TAG = re.compile(r"<(/?)(?:blockquote|pre|code|details|del|s|q)\b", re.IGNORECASE)
_MARK = "\ue000"  # of private use, so Markdown gives it no meaning
_MARKED = re.compile(rf"{_MARK}(\d+)/")


class Command(BaseModel):
    name: Name
    argument: str = ""  # words, and never options: a comment configures nothing
    preamble: str = ""  # what the comment says before the command


def parse_command(body: str) -> Command | None:
    """The first line of the writer's own prose that begins with one. Quoted and fenced lines do nothing."""
    text = body.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ").replace(_MARK, "")
    lines = text.removeprefix("\ufeff").strip().split("\n")
    if not any(map(_COMMAND.match, lines)):
        return None
    marked = (
        line.replace("/", f"{_MARK}{number}/", 1) if _COMMAND.match(line) else line
        for number, line in enumerate(lines)
    )
    number = _first_mark_in_prose("\n".join(marked))
    if number is None or not (found := _COMMAND.match(rest := "\n".join(lines[number:]))):
        return None
    return Command(
        name=cast(Name, (found[1] or found[2] or "help").lower()),
        argument=visible(rest[found.end() :])[:MAX_ARGUMENT],
        preamble=visible("\n".join(lines[:number]))[:MAX_ARGUMENT],
    )


def _first_mark_in_prose(text: str) -> int | None:
    quotes = tags_open = 0
    for block in MarkdownIt().parse(text):
        for token in block.children or [block]:
            if token.type.startswith("blockquote"):
                quotes += token.nesting
            elif token.type.startswith("html"):
                tags = _QUOTING_TAG.findall(token.content)
                tags_open = max(0, tags_open + sum(-1 if closes else 1 for closes in tags))
            elif token.type == "text" and not quotes + tags_open and (found := _MARKED.match(token.content)):
                return int(found[1])
    return None
