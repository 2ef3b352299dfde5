"""A small model continues the tests with new inputs: several samples of one line, and never a result."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from review.change.syntax import text_of, walk
from review.change.units import Unit
from review.common.errors import PromptRefused
from review.context.briefs import changed_code
from review.context.review_context import ReviewContext
from review.llm.protocol import Message, Request
from review.prompts.change.conversation import render
from review.result.trace import UnitTrace
from review.verify.recording.arguments import Argument, arguments_in, tree_of, with_code
from review.verify.recording.script import Script, ScriptLanguage

TEMPERATURE = 0.9
TOP_P = 0.95
MAX_TOKENS = 80
MAX_CODE = 2000  # characters
MAX_EXAMPLES = 4
MAX_LINE = 240
_OPENING = re.compile(r"""[bf]?["'`]|[\[({]""")


def continue_tests(
    seeds: Sequence[Script],
    language: ScriptLanguage,
    units: Sequence[Unit],
    context: ReviewContext,
    trace: UnitTrace,
) -> list[Script]:
    """The first seed that is short enough, with the call that holds its longest argument written anew."""
    calls = [(seed, *call) for seed in seeds if (call := _main_call(seed, language))]
    if not calls:
        return []
    seed, start, end, argument = calls[0]
    body = seed.body.encode()
    alike = (each.body.encode()[a:b].decode() for each, a, b, other in calls if other.slot == argument.slot)
    prompt = render(
        "more_inputs",
        code=context.exclusions.hide_in(changed_code(units))[:MAX_CODE],
        examples=list(dict.fromkeys(alike))[:MAX_EXAMPLES],
    )
    opening = _OPENING.match(argument.code)
    prefix = body[start : argument.start].decode() + (opening[0] if opening else "")
    samples, pattern = context.policy.probes.model_inputs, rf"{re.escape(prefix)}[^\n]*\)"
    request = Request((Message("user", prompt),), MAX_TOKENS, samples, TEMPERATURE, TOP_P, pattern)
    with suppress(PromptRefused):
        [replies] = context.base_client(trace.exchanges).generate("critic", [request])
        written = (
            call for each in replies for call in _calls_in(each.text, body[start:end].decode(), language)
        )
        return [with_code(seed, start, end, call) for call in dict.fromkeys(written)]
    return []


def _main_call(seed: Script, language: ScriptLanguage) -> tuple[int, int, Argument] | None:
    passed = [each for each in arguments_in(seed.body, language) if each.slot[0]]
    argument = max(passed, key=lambda each: len(each.code), default=None)
    node = (
        tree_of(seed.body, language).descendant_for_byte_range(argument.start, argument.end)
        if argument
        else None
    )
    while node and node.type not in ("call", "call_expression", "new_expression"):
        node = node.parent
    if not (argument and node) or len(text_of(node)) > MAX_LINE or "\n" in text_of(node):
        return None
    return node.start_byte, node.end_byte, argument


def _calls_in(reply: str, example: str, language: ScriptLanguage) -> Iterator[str]:
    """Those of the example's function. Besides literals, they may use only what the example does."""
    known, callee = _names_in(example, language), example.partition("(")[0]
    for line in (each[each.index(callee) :] for each in reply.splitlines() if callee in each):
        for end in (found.end() for found in re.finditer(r"\)", line)):
            root = tree_of(call := line[:end], language)
            if not root.has_error and len(root.named_children) == 1 and _names_in(call, language) == known:
                yield call
                break


def _names_in(code: str, language: ScriptLanguage) -> set[str]:
    """Less the names of arguments and keys."""
    return {
        text_of(node)
        for node in walk(tree_of(code, language))
        if node.type.endswith("identifier")
        and not (node.parent and node.parent.type in ("keyword_argument", "pair") and not node.prev_sibling)
    }
