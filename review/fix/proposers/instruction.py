"""Doing what an instruction says. Its edits may span units, so they are tested together and never alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from review.change.fix import FileEdit, Fix, combine
from review.change.patch import show_patch
from review.change.units import Unit
from review.fix.examples import example_test_for
from review.fix.search import FixSearch, Proposal
from review.prompts.unit.editor import write_instructed_edits, write_tests
from review.prompts.unit.replies import LineEdit

_MAY_WANT_TESTS = re.compile(r"test|\bspecs?\b|\bcover", re.IGNORECASE)


def edits(search: FixSearch) -> Iterator[Proposal]:
    """A strong model does better in a conversation, unless its editor was tuned on these prompts."""
    context = search.context
    if not search.request.instruction or (
        context.has_strong_model and "editor" not in context.tuning.adapters
    ):
        return
    for _ in range(1 + context.policy.sampling.retries):
        for fix in _sample(search):
            # What no one unit can do is for the conversation, and tests alone must not end the search first.
            if fix.edits or not context.has_strong_model:
                yield Proposal(fix, "instruction", write_tests=partial(write_requested_tests, search))


def _sample(search: FixSearch) -> list[Fix]:
    """The n-th fix takes each unit's n-th sample. A unit is edited if half its samples want that."""
    context, instruction, failed = search.context, search.request.instruction, search.last_failure()
    samples, wanted = context.policy.sampling.edits, dict[Unit, list[LineEdit]]()
    for unit in search.request.units:
        context.progress(f"  editor: {unit.title}")
        replies = search.usable(
            write_instructed_edits(search.client, context.subject(unit), instruction, samples, failed)
        )
        changes = [e for e in replies if e and list(e.lines) != unit.source.between(e.start, e.end)]
        if changes and 2 * len(changes) >= len(replies):
            wanted[unit] = changes
    tree, fixes = context.verifier.tree, []
    for number in range(samples if wanted else 0):
        with suppress(UnicodeEncodeError):  # the file's encoding has no such character
            fixes.append(
                combine([own[number % len(own)].as_fix(tree, unit.source) for unit, own in wanted.items()])
            )
    return list(dict.fromkeys(filter(None, fixes))) if wanted else [Fix(tree, ())]


def write_requested_tests(search: FixSearch, fix: Fix) -> list[Fix]:
    context, request = search.context, search.request
    if not _MAY_WANT_TESTS.search(request.instruction):
        return []
    unit = next((unit for unit in request.units if unit.path in fix.files), request.unit)
    if (example := example_test_for(unit.path, context)) is None:
        search.notes.append("no test was added, as there is no file of tests to follow")
        return []
    context.progress("  editor: writing tests")
    subject, samples = context.subject(unit), context.policy.sampling.edits
    sampled = write_tests(search.client, subject, request.instruction, show_patch(fix), example, samples)
    files = [file for file in sampled.usable if file]
    if not files or 2 * len(files) < len(sampled.usable):
        search.notes.append(sampled.shortfall("editor") or "the editor added no test")
        return []
    return [Fix(fix.tree, (FileEdit(file.path, None, file.content),)) for file in dict.fromkeys(files)]
