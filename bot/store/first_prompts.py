"""Recovers a prompt's inputs from its text, which is all that 0.1.0 logged. Nothing here is ever served.

A fence is longer than any run of backticks that it holds, so a text can be read in only one way.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from review.common.categories import PREFERENCES
from review.common.fences import fence_for
from review.llm.protocol import Message, Role
from review.prompts.unit.inputs import PromptInputs, SubjectInputs, TaskInputs
from review.result.trace import UnitTrace


def _fenced(name: str, language: str = r"[^`\n]*") -> str:
    return rf"(?>(?P<_{name}>`{{3,}}+){language}\n(?P<{name}>.*?)\n(?P=_{name})\n)"


_LINES = r"lines? [-\d, ]*"
_SUBJECT = re.compile(
    rf"(?:The project's rules say:\n{_fenced('rules')}\n)?"
    rf"(?:The author describes the change like this:\n{_fenced('description')}\n)?"
    rf"(?:The file imports:\n{_fenced('imports')}\n)?"
    rf"(?:The change removed these lines:\n{_fenced('removed')}\n)?"
    rf"This is a part of (?P<path>.*?) after the change, which touched (?P<changed>{_LINES}):\n"
    + _fenced("numbered_code", r"(?P<language>[^`\n]*)")
    + rf"\n(?:A test fails:\n{_fenced('failure')}(?:The failure points to (?P<focus>{_LINES})\.\n)?\n)?",
    re.DOTALL,
)
_COMMENT = rf"A reviewer comments on (?P<lines>{_LINES}):\n{_fenced('comment')}\n"
_TASKS: dict[Role, re.Pattern[str]] = {
    "critic": re.compile(
        r"Name the most important problem .*? KIND is one of: (?P<kinds>[^\n]*)\n"
        r"(?:Write the sentences in (?P<tongue>[^\n]*), and keep the form's own words in English\.\n)?",
        re.DOTALL,
    ),
    "selector": re.compile(rf"{_COMMENT}Is this comment true of the code", re.DOTALL),
    "editor": re.compile(
        rf"(?:{_COMMENT})?Make the smallest edit that (?:deals with|corrects) .*\n(?P<fence>`+)\Z", re.DOTALL
    ),
}


def recover_prompt(role: Role, prompt: Sequence[Message] | str) -> tuple[SubjectInputs, TaskInputs] | None:
    """None for any prompt but the three that are trained on."""
    text = "" if isinstance(prompt, str) or len(prompt) != 2 else prompt[1].content
    if not ((head := _SUBJECT.match(text)) and (tail := _TASKS[role].match(text, head.end()))):
        return None
    found: dict[str, Any] = {"fence": fence_for(head["numbered_code"])} | head.groupdict("")
    found |= tail.groupdict("")
    if "kinds" in found:
        listed = re.sub(r" \(.*?\)", "", found["kinds"]).removesuffix(".").split(", ")
        found["kinds"] = tuple(kind for kind in PREFERENCES if kind in listed)
    task = TaskInputs(role, found.pop("comment", ""), found.pop("lines", ""))
    return SubjectInputs(**{name: found[name] for name in found if not name.startswith("_")}), task


def recover_inputs(trace: UnitTrace) -> list[PromptInputs]:
    """Of the prompts that a vote or a test can label."""
    groups = defaultdict[SubjectInputs, list[tuple[SubjectInputs, TaskInputs]]](list)
    for subject, task in _tasks_in(trace):
        groups[replace(subject, kinds=(), tongue="", fence="")].append((subject, task))
    recovered = []
    for group in groups.values():
        # Only the critic's prompt shows the kinds and the tongue, and only the editor's the fence.
        subjects = {task.role: subject for subject, task in group}
        whole = subjects.get("critic", group[0][0])
        whole = replace(whole, fence=subjects.get("editor", whole).fence)
        recovered.append(PromptInputs(whole, list(dict.fromkeys(task for _, task in group))))
    return recovered


def _tasks_in(trace: UnitTrace) -> Iterator[tuple[SubjectInputs, TaskInputs]]:
    chosen = [each.feedback for each in trace.feedback if each.chosen and each.feedback]
    for exchange in trace.exchanges if chosen else ():
        prompt, replies = exchange.request.prompt, [each.text.strip() for each in exchange.replies]
        if exchange.role == "selector" and (found := recover_prompt("selector", prompt)):
            yield from [found] if found[1].comment in chosen else []
        elif exchange.role == "critic" and (found := recover_prompt("critic", prompt)):
            written = ((text, reply) for reply in replies for text in chosen if reply.endswith(text))
            yield from ((found[0], TaskInputs("critic", text, reply=reply)) for text, reply in written)
    yield from filter(None, (recover_prompt("editor", each) for each in trace.editor_prompts.values()))
