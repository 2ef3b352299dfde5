"""Functions of Python's own library with flaws planted in them, and a true comment on each flaw."""

import ast
import re
import sysconfig
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from random import Random

from review.change.mutants import slips
from review.change.source import Source
from review.common.categories import PREFERENCES

DESCRIPTION = "Adds helpers. They must not print, assert or use global variables."
FLAWS_IN_EACH = 3
BUG_SHARE = 0.6  # of the functions that can take one
_MOST_CHARACTERS = 260

# By kind: a line to insert, and four ways to comment on it. {p} is a parameter, and {n} a number.
LINES = {
    "instruction-following": {
        "print({p}, {n})": (
            "The description says that the helpers must not print, and this prints `{p}`.",
            "You ruled out printing in the description, so this `print` has to go.",
            "This writes to standard output, which the change promised not to do.",
            "Printing `{p}` goes against what the author asked for.",
        ),
        "assert {p} != -{n}": (
            "The description forbids assertions, and here is one on `{p}`.",
            "This `assert` breaks the requirement that the helpers do not assert.",
            "The change promised no assertions. Drop this one.",
            "An assertion on `{p}` is not allowed by the task as you describe it.",
        ),
        "global calls_{n}": (
            "The description rules out global variables, yet this declares `calls_{n}`.",
            "The helpers were required to use no globals, and this is one.",
            "Declaring `calls_{n}` global is not what the change says it does.",
            "You said that there would be no global variables. Remove this.",
        ),
    },
    "readability": {
        "x{n} = {p}": (
            "The name `x{n}` tells a reader nothing.",
            "It is hard to see what `x{n}` stands for. Give it a meaningful name.",
            "A second, cryptic name for `{p}` makes this harder to follow.",
            "Nobody will understand what `x{n}` means without tracing it.",
        ),
        "limit = {n}": (
            "{n} is a magic number. Name it, so that a reader knows what it means.",
            "It is unclear why the limit is {n}.",
            "A bare {n} is hard to understand. Use a named constant.",
            "Readers cannot tell where {n} comes from.",
        ),
        "given_{n} = not (not ({p} is not None))": (
            "Three negations in a row are hard to read.",
            "This condition is confusing. `{p} is not None` says the same more clearly.",
            "A reader has to untangle the nested `not`s here.",
            "The double negative obscures a simple test of `{p}`.",
        ),
    },
    "complexity": {
        "copies = [repr({p}) for _ in range({n})]": (
            "This computes the same `repr` {n} times, which is wasted work.",
            "A list of {n} equal strings takes memory for nothing.",
            "The loop repeats one costly call. Once would be faster.",
            "Every call spends time on {n} copies that nothing uses.",
        ),
        "top = sorted(range({n}))[-1]": (
            "Sorting a whole range to get its last item is needlessly slow.",
            "This takes linear time and memory for a constant.",
            "It allocates and sorts {n} numbers on every call, which is wasted work.",
            "A sort is an expensive way to find a maximum.",
        ),
        "found = {p} in list(range({n}))": (
            "Building a list for one membership test wastes time and memory.",
            "This scans up to {n} items, where a range could answer faster.",
            "The list of {n} numbers is allocated again on every call.",
            "It would be cheaper to test `{p}` against the range itself.",
        ),
    },
    "style": {
        "size = {n};": (
            "Python needs no semicolon at the end of a line.",
            "PEP 8 discourages the trailing semicolon.",
            "The semicolon is not idiomatic here.",
            "By convention a statement does not end in `;`.",
        ),
        "firstValue{n} = {p}": (
            "`firstValue{n}` is in camel case, and PEP 8 asks for snake case.",
            "The convention for a local variable is lower case with underscores.",
            "Camel case is not idiomatic in Python.",
            "Spell this `first_value_{n}`, as the style guide has it.",
        ),
        "step={n}": (
            "Put spaces around the `=`, as PEP 8 asks.",
            "The formatting is off: an assignment has a space on each side.",
            "By convention this is written `step = {n}`.",
            "Whitespace is missing around the operator.",
        ),
    },
    "explanation": {
        "# Saves {p} to table {n}.": (
            "The comment is wrong: nothing here saves to a table.",
            "This comment describes something that the function does not do.",
            "Correct the comment, which says that `{p}` is saved.",
            "The note about table {n} misdescribes the code.",
        ),
        "# step {n}: do stuff": (
            "This comment explains nothing. Say why the step is needed.",
            "Replace the comment with one that describes what happens.",
            "A comment such as this documents nothing.",
            "Please explain the purpose here, as `do stuff` does not.",
        ),
        "# `retries` defaults to {n}.": (
            "The comment documents a parameter `retries` that does not exist.",
            "This comment is out of date, as there is no `retries`.",
            "Document the real parameters, such as `{p}`, in this comment.",
            "The text mentions `retries`, which the function does not take.",
        ),
    },
}
_OF_A_BUG = (
    "`{was}` should be `{right}` here, or the result is wrong.",
    "This is a bug: it has `{was}` where it needs `{right}`.",
    "With `{was}` the function behaves incorrectly. It must be `{right}`.",
    "The logic fails because of `{was}`, which has to be `{right}`.",
)


@dataclass(frozen=True)
class Comment:
    line: int
    kind: str
    text: str


@dataclass(frozen=True)
class Function:
    name: str
    code: str
    comments: list[Comment]


@dataclass(frozen=True)
class BuggyFunction(Function):
    sound: str
    mistaken: str  # after an edit that misses the bug


def flawed_functions(seen, unseen):
    """Two lists with no function in common. The last wording of each comment is kept for the second.

    One of the first gets a single comment: on its bug, or else on any flaw.
    """
    random, functions = Random(0), _library_functions()
    random.shuffle(functions)
    if seen + unseen > len(functions):
        raise SystemExit(f"Python's library has only {len(functions)} functions that are short enough")
    to_vote_on = (_with_flaws(each, wordings=3) for each in functions[unseen : unseen + seen])
    return (
        [replace(each, comments=each.comments[:1]) for each in to_vote_on],
        [_with_flaws(each, wordings=4) for each in functions[:unseen]],
    )


def buggy_functions(seen, unseen):
    """As above, each with a bug and no other flaw."""
    functions = _library_functions()
    Random(0).shuffle(functions)
    to_measure_on = list(islice(filter(None, (_with_bug(e, 4) for e in functions)), unseen))
    others = (each for each in functions if all(each.name != other.name for other in to_measure_on))
    return list(islice(filter(None, (_with_bug(each, 3) for each in others)), seen)), to_measure_on


def _library_functions():
    root, found = Path(sysconfig.get_path("stdlib")), {}
    for path in sorted([*root.glob("*.py"), *root.glob("[!t]*/*.py")]):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.FunctionDef) and node.args.args and not node.name.startswith("__"):
                node.body, node.decorator_list = node.body[bool(ast.get_docstring(node)) :], []
                if len(node.body) > 1 and len(ast.unparse(node)) <= _MOST_CHARACTERS:
                    found.setdefault(node.name, node)
    return [
        node
        for node in found.values()
        if not re.search(r"\b(print|assert|global|nonlocal|def|retries)\b", ast.unparse(node.body))
    ]


def _source_of(node):
    return Source("tools.py", f"{ast.unparse(node)}\n".encode())


def _mutants_of(source):
    return [each for each in slips(source, range(2, len(source.lines) + 1)) if each.before and each.after]


def _on_bug(bug, random, wordings):
    return random.choice(_OF_A_BUG[:wordings]).format(was=bug.after, right=bug.before)


def _with_bug(node, wordings):
    """None where it cannot take a bug, and then a second mistake."""
    random, sound = Random(node.name), _source_of(node)
    if not (mutants := _mutants_of(sound)):
        return None
    faulty = Source(sound.path, (bug := random.choice(mutants)).applied_to(sound))
    if not (mistakes := sorted({each.applied_to(faulty) for each in _mutants_of(faulty)} - {sound.content})):
        return None
    comments = [Comment(bug.line, "correctness", _on_bug(bug, random, wordings))]
    versions = sound.content.decode(), random.choice(mistakes).decode()
    return BuggyFunction(node.name, faulty.content.decode(), comments, *versions)


def _with_flaws(node, wordings):
    random, source = Random(node.name), _source_of(node)
    lines, mutants = list(source.lines), _mutants_of(source)
    bug = random.choice(mutants) if mutants and random.random() < BUG_SHARE else None
    kinds = random.sample([each for each in PREFERENCES if each in LINES], FLAWS_IN_EACH - bool(bug))
    comments = []
    if bug:
        lines[bug.line - 1] = bug.text
        comments.append(Comment(bug.line + len(kinds), "correctness", _on_bug(bug, random, wordings)))
    for index, kind in enumerate(kinds, 1):
        line, texts = random.choice(list(LINES[kind].items()))
        words = {"p": node.args.args[-1].arg, "n": random.randrange(100, 1000)}
        lines.insert(index, f"    {line.format(**words)}")
        comments.append(Comment(index + 1, kind, random.choice(texts[:wordings]).format(**words)))
    return Function(node.name, "\n".join(lines) + "\n", comments)
