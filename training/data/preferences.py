"""From traces and what people decided to rows in TRL's formats and CodeUltraFeedback's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice, product
from typing import Any

from review.common.fences import fence_for
from review.llm.protocol import Message, Role
from review.result.trace import Attempt, UnitTrace

Row = dict[str, Any]
_MOST_PAIRS = 4  # of one prompt; mutations can fail by the dozen


@dataclass(frozen=True)
class Judgement:
    """What became of one finding."""

    outcome: str
    is_accepted: bool
    preference: str
    sampled: str = ""
    patch: str = ""
    version: Sequence[str] | None = None  # the lines that a person wrote in place of the fix's
    is_fix_changed: bool = False
    people: Sequence[str] = ()
    deciders: Sequence[str] = ()  # those of them whose vote or action decided the outcome


@dataclass(frozen=True)
class Answer:
    role: Role
    prompt: tuple[Message, ...]
    text: str
    is_good: bool
    basis: str  # people or tests
    reason: str
    preference: str = "correctness"
    people: Sequence[str] = ()
    unit: str = ""
    model: str = ""
    is_rebuilt: bool = False
    deciders: Sequence[str] = ()

    @property
    def rating(self) -> int:
        return 3 + (1 if self.is_good else -1) * (2 if self.basis == "people" else 1)


def answers_in(trace: UnitTrace, judgements: Iterable[Judgement]) -> list[Answer]:
    """People's come after the tests', and overrule them."""
    followed = {each.feedback or "" for each in trace.attempts if each.reply}
    prompts = {text: prompt for text in followed for prompt, _ in trace.prompts_for("editor", text)}
    tried = [each for each in trace.attempts if each.reply and (each.feedback or "") in prompts]
    fixable = {test for each in tried if each.label == "proven" and each.checks for test in each.checks.fixed}

    def edit(attempt: Attempt, is_good: bool, basis: str, reason: str) -> Answer:
        return Answer("editor", prompts[attempt.feedback or ""], attempt.reply, is_good, basis, reason)

    def fails(attempt: Attempt) -> bool:
        return attempt.label == "rejected" or bool(attempt.checks and fixable & {*attempt.checks.failing})

    # That existing tests still pass does not say that an edit is right.
    answers = [
        edit(each, each.label == "proven", "tests", each.reason)
        for each in tried
        if (each.label == "proven" or fails(each)) and each.origin != "rebuilt"
    ]
    for judged in judgements:
        own = list(_of_the_comment(trace, judged))
        for attempt in (each for each in tried if each.patch == judged.patch):
            is_good = judged.is_accepted and not judged.is_fix_changed
            own.append(edit(attempt, is_good, "people", judged.outcome))
            if judged.version is not None:
                own.append(
                    replace(
                        own[-1], text=_with_lines(attempt.reply, judged.version), is_good=True, model="person"
                    )
                )
        answers += [
            replace(each, preference=judged.preference, people=judged.people, deciders=judged.deciders)
            for each in own
        ]
    return answers


def rows_of(name: str, answers: Iterable[Answer]) -> Iterator[Row]:
    by_prompt = defaultdict[tuple[Message, ...], dict[str, Answer]](dict)
    for answer in sorted(answers, key=lambda each: each.basis == "people"):
        if (answer.role == "selector") == (name == "selector"):
            by_prompt[answer.prompt][answer.text] = answer
    for group in by_prompt.values():
        yield from FORMATS[name](sorted(group.values(), key=lambda each: each.basis != "people"))


def _of_the_comment(trace: UnitTrace, judged: Judgement) -> Iterator[Answer]:
    verdict = judged.is_accepted, "people", judged.outcome
    for prompt, task in trace.prompts_for("critic", judged.sampled):
        yield Answer("critic", prompt, task.reply, *verdict)
    for prompt, _ in trace.prompts_for("selector", judged.sampled):
        yield Answer("selector", prompt, "Yes" if judged.is_accepted else "No", *verdict)


def _with_lines(reply: str, lines: Sequence[str]) -> str:
    place, opening = reply.split("\n")[:2]
    fence = max(opening[: opening.count("`")], fence_for("\n".join(lines)), key=len)
    return "\n".join([place, fence + opening.lstrip("`"), *lines, fence])


def _chat(text: str) -> list[Row]:
    return [asdict(Message("assistant", text))]


def _about(*answers: Answer) -> Row:
    """TRL ignores these columns."""
    return {
        "role": answers[0].role,
        "basis": "people" if any(each.basis == "people" for each in answers) else "tests",
        "rebuilt": any(each.is_rebuilt for each in answers),
        "people": sorted({login for each in answers for login in each.people}),
        "deciders": sorted({login for each in answers for login in each.deciders}),
        "unit": answers[0].unit,
    }


def _completion(answer: Answer) -> Row:
    return {"prompt": list(map(asdict, answer.prompt)), "completion": _chat(answer.text)}


def _sft(group: Sequence[Answer]) -> Iterator[Row]:
    return (_completion(each) | _about(each) for each in group if each.is_good)


def _selector(group: Sequence[Answer]) -> Iterator[Row]:
    return (_completion(each) | _about(each) for each in group)


def _kto(group: Sequence[Answer]) -> Iterator[Row]:
    good, bad = [each for each in group if each.is_good], [each for each in group if not each.is_good]
    kept = [each for n, each in enumerate(bad) if each.basis == "people" or n < _MOST_PAIRS]
    return (_completion(each) | {"label": each.is_good} | _about(each) for each in (*good, *kept))


def _dpo(group: Sequence[Answer]) -> Iterator[Row]:
    pairs = product((each for each in group if each.is_good), [each for each in group if not each.is_good])
    for good, bad in islice(pairs, _MOST_PAIRS):
        sides = {"chosen": _chat(good.text), "rejected": _chat(bad.text)}
        yield {"prompt": list(map(asdict, good.prompt)), **sides, **_about(good, bad)}


def _ultra_feedback(group: Sequence[Answer]) -> Iterator[Row]:
    names = [f"{each.model or 'unknown'} #{number}" for number, each in enumerate(group, 1)]
    named = list(zip(names, group, strict=True))
    yield {
        "instruction": group[0].prompt[-1].content,
        "preference": group[0].preference,
        "models": names,
        "responses": [{"model": name, "response": each.text} for name, each in named],
        "annotations": [
            {"model": name, "rating": str(each.rating), "rationale": each.reason} for name, each in named
        ],
        **_about(*group),
    }


FORMATS: dict[str, Callable[[Sequence[Answer]], Iterator[Row]]] = {
    "sft": _sft,
    "dpo": _dpo,
    "kto": _kto,
    "selector": _selector,
    "codeultrafeedback": _ultra_feedback,
}
