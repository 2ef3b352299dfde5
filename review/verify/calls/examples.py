"""Finding examples in documentation: a call, and the result that a person wrote beside it."""

import doctest
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from review.verify.calls.call import Call, Function, Value, Verbatim
from review.verify.calls.languages import Language, python, show_call

MAX_TEXT = 20_000
_MAX_LITERAL = 1000
_ARROW = r"(?:={1,3}>?|-+>|[→⇒➞➔⟶])"
_VERB = (
    r"(?:(?:should|must|will|now)\s+(?:now\s+)?(?:return|give|be)|returns?|gives|yields|evaluates to|equals)"
)
_CONNECTOR = re.compile(rf"[`;,]*\s*(?:#|//)?[ \t]*(?:{_ARROW}|{_VERB}:?)[ \t]*`?", re.IGNORECASE)
_REMARK = re.compile(r";?[ \t]*(?:#|//)[ \t]*")
_AFTER_A_RESULT = re.compile(r"[ \t]*(?:$|\n|#|//|\(|`|[.,;](?!\d)|(?:since|because|as|and|but)\b)")
_INPUT = re.compile(r"\b(?:Input\s*:|[Ff]or(?= \w+ ?=)|[Gg]iven(?= \w+ ?=))\s*")
_OUTPUT = re.compile(
    rf"[^\n]{{0,80}}?\s*\b(?:(?:output|result|answer)\s*(?:should be|is|:|=)|{_VERB})\s*`?", re.IGNORECASE
)
_DIRECTIVE = re.compile(r"#[ \t]*doctest:([^\n'\"]*)$", re.MULTILINE)
_UNKNOWN_OPTION = "# its result is not compared"
_OF_THE_PAST = re.compile(
    r"\b(before|currently|previously|formerly|used to|wrong(ly)?|actual|old|not)\b", re.I
)


@dataclass(frozen=True)
class Step:
    code: str
    expected: str | None = None  # None for a step that only prepares the next
    raises: str = ""
    call: Call | None = None  # where all its arguments are literals
    is_exact: bool = False  # a transcript, as opposed to prose


@dataclass(frozen=True)
class Session:
    """Steps that share their names."""

    target: Function
    steps: tuple[Step, ...]
    is_from_description: bool = False


def documented_in(target: Function, language: Language) -> Session:
    text = target.doc[:MAX_TEXT]
    transcript = list(_transcript(text)) if language is python else []
    shown = {step.code for step in transcript if step.expected is not None}
    informal = [step for step in _informal(text, target, language) if step.code not in shown]
    return Session(target, (*transcript, *informal))


def described_in(description: str, target: Function, language: Language) -> Session:
    """A description also tells what used to happen, and is about more than one function."""
    text = "\n".join(line for line in description[:MAX_TEXT].split("\n") if not _OF_THE_PAST.search(line))
    return Session(target, tuple(_calls_with_results(text, target, language)), is_from_description=True)


def calls_in(text: str, name: str, language: Language) -> Iterator[tuple[Call, int, int]]:
    """Each with its start and end."""
    for found in re.finditer(rf"(?<![\w$]){re.escape(name)}\(", text):
        if (end := _end_of_literal(text, found.end() - 1)) is not None:
            with suppress(ValueError):
                yield language.read_call(name, text[found.end() : end - 1]), found.start(), end


def _transcript(text: str) -> Iterator[Step]:
    try:
        examples = doctest.DocTestParser().get_examples(_DIRECTIVE.sub(_known_or_marked, text))
    except ValueError:
        return
    for example in examples:
        code = example.source.strip() if example.source.count("\n") == 1 else example.source
        if not example.options.get(doctest.SKIP):
            raises = re.split(r"[:\s]", example.exc_msg or "")[0]
            is_assertion = code.startswith("assert ")
            expected = example.want or ("None" if is_assertion else None)
            yield Step(code, None if _UNKNOWN_OPTION in code else expected, raises, is_exact=True)


def _known_or_marked(directive: re.Match[str]) -> str:
    """The parser gives up on a whole docstring at a plugin's option, such as pytest's NUMBER."""
    options = re.findall(r"\w+", directive[1])
    if all(option in doctest.__all__ for option in options):
        return directive[0]
    return "# doctest: +SKIP" if "SKIP" in options else _UNKNOWN_OPTION


def _informal(text: str, target: Function, language: Language) -> Iterator[Step]:
    yield from _calls_with_results(text, target, language)
    for found in _INPUT.finditer(text) if not target.owner else ():
        values, position = _named_values(text, found.end(), language)
        output = _OUTPUT.match(text, position)
        call = _as_call(values, target)
        if call and output and (result := _result_at(text, output.end(), language)):
            yield Step(show_call(language, call), result, call=call)


def _calls_with_results(text: str, target: Function, language: Language) -> Iterator[Step]:
    for call, start, end in calls_in(text, target.name, language) if not target.owner else ():
        lead = text[text.rfind("\n", 0, start) + 1 : start]
        # As part of a larger expression, the call is not what has the result.
        is_alone = not re.search(r"([(\[+*/%=)]|\bnot|\S -|\)\.)\s*$", lead.lstrip(" \t*-"))
        on_next_line = re.compile(r"[ \t]*\n\s*").match(text, end) if lead.strip() in (">>>", ">") else None
        connector = _CONNECTOR.match(text, end) or _REMARK.match(text, end) or on_next_line
        result = connector and _result_at(text, connector.end(), language)
        if result and is_alone and not any(isinstance(value, Verbatim) for value in call.values):
            yield Step(show_call(language, call), result, call=call)


def _result_at(text: str, start: int, language: Language) -> str | None:
    end = _end_of_literal(text, start)
    if end is not None and _AFTER_A_RESULT.match(text, end):
        with suppress(ValueError):
            return language.show_value(language.read_value(text[start:end]))
    return None


def _named_values(text: str, position: int, language: Language) -> tuple[list[tuple[str, Value]], int]:
    values: list[tuple[str, Value]] = []
    while lead := re.compile(r"(?:,|\s|and\b)*(?:(\w+)\s*[=:]\s*)?").match(text, position):
        end = _end_of_literal(text, lead.end())
        if end is None or (lead[1] or "").lower() in ("output", "result"):
            break
        try:
            values.append((lead[1] or "", language.read_value(text[lead.end() : end])))
        except ValueError:
            break
        position = end
    return values, position


def _as_call(values: list[tuple[str, Value]], target: Function) -> Call | None:
    names, given = [parameter.name for parameter in target.parameters][: len(values)], dict(values)
    if not values or len(values) < sum(parameter.default is None for parameter in target.parameters):
        return None
    if set(names) == given.keys():
        return Call(target.name, tuple(given[name] for name in names))
    is_unambiguous = len(values) == len(target.parameters) == 1 or not any(given)
    return Call(target.name, tuple(value for _, value in values)) if is_unambiguous else None


def _end_of_literal(text: str, start: int) -> int | None:
    """Of the word, number, string or bracketed group that begins here."""
    if word := re.compile(r"-?\w+(\.\d+)?(e-?\d+)?(?!['\"\w])").match(text, start):
        return word.end()
    depth = 0
    tokens = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[][(){}]""")
    for token in tokens.finditer(text, start, start + _MAX_LITERAL):
        if depth == 0 and token.start() > start + 1:
            return None
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth <= 0:
            return token.end() if depth == 0 else None
    return None
