"""New scripts from recorded ones, and simpler scripts from one that shows a fault."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from review.change.syntax import text_of, walk
from review.verify.calls.call import Value
from review.verify.inputs.variation import smaller
from review.verify.recording.arguments import Argument, arguments_in, tree_of, with_code
from review.verify.recording.script import Script, ScriptLanguage
from review.verify.recording.values import Mixer, edges_of, loosely_typed

MAX_SEEDS = 60


@dataclass(frozen=True)
class Variant:
    script: Script
    means: Script | None = None  # a recorded script with the same input in another form
    keeps_types: bool = True
    iterator_in: tuple[str, str] | None = None  # the slot that gets one in place of a list


class Variants:
    def __init__(self, language: ScriptLanguage, recorded: Sequence[Script], words: Sequence[str]) -> None:
        self._language, self._mixer = language, Mixer(random.Random(0), words)
        reaching = [each for each in recorded if each.reaches and arguments_in(each.body, language)]
        self.seeds = _unlike_first(reaching)[:MAX_SEEDS]
        self._passed = defaultdict[tuple[str, str], list[Value]](list)
        for script in recorded:
            for argument in arguments_in(script.body, language):
                self._passed[argument.slot].append(argument.value)

    def make(self, count: int, is_typed: bool, proposed: Sequence[Script] = ()) -> list[Variant]:
        """In the order to try them. `is_typed` says that a compiler rules out other types."""
        seeds = [*proposed, *self.seeds]
        forms = _in_turn(self._other_forms(seed) for seed in self.seeds)[: count // 8]
        loose = [] if is_typed else _in_turn(self._loose(seed) for seed in self.seeds)[: count // 8]
        edges = _in_turn(self._edges(seed) for seed in seeds)[: count // 3]
        mixed = [Variant(self._mixed(seeds[n % len(seeds)])) for n in range(count if seeds else 0)]
        made = [
            *(Variant(each, keeps_types=False) for each in proposed),
            *_in_turn([forms, loose, edges, mixed]),
        ]
        known, distinct = set(self.seeds), dict[Script, Variant]()
        for each in made:
            if each.script not in known:
                distinct.setdefault(each.script, each)
        return list(distinct.values())[:count]

    def _other_forms(self, seed: Script) -> Iterator[Variant]:
        for argument in arguments_in(seed.body, self._language):
            value = argument.value
            if isinstance(value, str) and "\n" in value and "\r" not in value:
                yield Variant(self._with(seed, argument, value.replace("\n", "\r\n")), seed)
            is_passed = bool(argument.slot[0])  # one that is held in a variable may be used twice
            hint = seed.hint_for(argument.code)
            is_typed = hint and not re.search(r"\b(Iterable|Iterator)\b", hint)
            if isinstance(value, list | tuple) and self._language.ITERATOR and is_passed and not is_typed:
                code = self._language.ITERATOR.format(argument.code)
                yield Variant(with_code(seed, argument.start, argument.end, code), seed, False, argument.slot)

    def _loose(self, seed: Script) -> Iterator[Variant]:
        for argument in arguments_in(seed.body, self._language):
            if isinstance(argument.value, dict) or not seed.hint_for(argument.code):
                others = loosely_typed(argument.value)
                yield from (Variant(self._with(seed, argument, each), keeps_types=False) for each in others)

    def _edges(self, seed: Script) -> list[Variant]:
        return _in_turn(
            (Variant(self._with(seed, argument, each)) for each in edges_of(argument.value))
            for argument in arguments_in(seed.body, self._language)
        )

    def _mixed(self, script: Script) -> Script:
        dice = self._mixer.dice
        arguments = arguments_in(script.body, self._language)
        # The longest is most often the input, and the others its options.
        chosen = dice.choices(
            arguments, [min(len(each.code), 40) for each in arguments], k=dice.randint(1, 2)
        )
        for argument in sorted(set(chosen), key=lambda each: -each.start):
            value = argument.value
            for _ in range(dice.randint(1, 2)):
                value = self._mixer.mix(value, self._passed[argument.slot])
            script = self._with(script, argument, value)
        return script

    def _with(self, script: Script, argument: Argument, value: Value) -> Script:
        return with_code(script, argument.start, argument.end, self._language.VALUES.show_value(value))


def _unlike_first(scripts: Sequence[Script]) -> list[Script]:
    """The change's own, and then the others, each time one of every shape before a second of any."""
    shapes = defaultdict[tuple[bool, str], list[Script]](list)
    for script in sorted(scripts, key=lambda each: not each.is_own):
        shapes[script.is_own, re.sub(r"""(["'`])(\\.|(?!\1).)*\1|\d+""", "", script.body)].append(script)
    own, others = (_in_turn(shapes[key] for key in shapes if key[0] == is_own) for is_own in (True, False))
    return _in_turn([own, others])


def _in_turn(groups: Iterable[Iterable[Value]]) -> list[Value]:
    return [each for row in zip_longest(*groups) for each in row if each is not None]


def simpler(script: Script, language: ScriptLanguage) -> list[Script]:
    """Each lacks a statement or a named argument, or has a smaller literal. The shortest first."""
    root, found = tree_of(script.body, language), list[Script]()
    for statement in root.named_children:
        found += [
            with_code(script, statement.start_byte, end, "") for end in (statement.end_byte, root.end_byte)
        ]
    for node in walk(root):
        if node.type == "keyword_argument" and node.prev_named_sibling:
            found.append(with_code(script, node.prev_named_sibling.end_byte, node.end_byte, ""))
    for argument in arguments_in(script.body, language):
        values = [*smaller(argument.value), *_without_a_line(argument.value)]
        found += (
            with_code(script, argument.start, argument.end, language.VALUES.show_value(e)) for e in values
        )
    tidy = (replace(each, body=re.sub(r"\n\n+(?=\S)", "\n", each.body).strip()) for each in found)
    return sorted(
        {each for each in tidy if 0 < len(each.body) < len(script.body)}, key=lambda e: (len(e.body), e.body)
    )


def _without_a_line(value: Value) -> Iterator[str]:
    lines = value.splitlines(True) if isinstance(value, str) else []
    yield from ("".join(lines[:number] + lines[number + 1 :]) for number in range(len(lines)))


def without_unused_imports(script: Script, language: ScriptLanguage) -> Script:
    used = set(re.findall(r"[\w$]+", script.body))
    kept = []
    for statement in tree_of(script.imports, language).named_children:
        source = statement.child_by_field_name("module_name")
        names = {text_of(each) for each in walk(statement) if "identifier" in each.type}
        names -= {text_of(each) for each in walk(source)} if source else {"require"}
        if not names or names & used:  # one with no name is there for its effect
            kept.append(text_of(statement))
    return replace(script, imports="\n".join(kept))
