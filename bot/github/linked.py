"""The issues that a pull request says it closes, which are part of its description."""

import re
from contextlib import suppress

from bot.github.faults import Refused
from bot.github.pull import Pull
from review.change.description import visible
from review.prompts.unit.subject import MAX_DESCRIPTION

_MAX_ISSUES = 2


def description_of(pull: Pull) -> str:
    """A long body's end comes last, where a prompt would cut it."""
    own = "\n\n".join(filter(None, [pull.request.title, pull.request.body]))
    issues = list(
        filter(None, (_read(pull, number) for number in _numbers(pull, visible(own))[:_MAX_ISSUES]))
    )
    if not issues:
        return own
    own, half = visible(own), MAX_DESCRIPTION // 2
    return "\n\n".join([own[:half], *(text[: half // len(issues)] for text in issues), own[half:]]).strip()


def _numbers(pull: Pull, text: str) -> list[int]:
    """Of this repository only: another's could be private, and a comment might repeat it."""
    name = re.escape(pull.name)
    link = rf"\b(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?):? +(?:(?:{name})?#|https?://[^/\s]+/{name}/issues/)(\d{{1,10}})\b"
    return [
        each for each in dict.fromkeys(map(int, re.findall(link, text, re.IGNORECASE))) if each != pull.number
    ]


def _read(pull: Pull, number: int) -> str | None:
    """None for one that is gone, or that the token may not read."""
    with suppress(Refused):
        issue = pull.call("read a linked issue", "GET", f"issues/{number}")
        if issue.get("number") == number and issue["repository_url"].lower().endswith(
            f"/{pull.name.lower()}"
        ):
            return f"Issue {number}: {visible(issue['title'])}\n{visible(issue.get('body') or '')}"
    return None
