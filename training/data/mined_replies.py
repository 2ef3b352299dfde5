"""What one mined bug teaches each role."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from review.change.fix import FileEdit
from review.change.source import Source
from review.change.units import Unit
from review.llm.protocol import Message, Role
from review.prompts.guide import Guide
from review.prompts.unit.differences import comment_on_difference
from review.prompts.unit.editor import editor_prompt
from review.prompts.unit.inputs import TaskInputs
from review.prompts.unit.replies import NO_PROBLEM, Feedback, LineEdit, show_edit, show_feedback
from review.prompts.unit.selector import selector_prompt
from review.prompts.unit.subject import Subject, inputs_of, render
from review.verify.calls.call import CallResult
from training.bugs import comment_on
from training.data.describing import describe
from training.data.preferences import LoggedReply


@dataclass(frozen=True)
class MinedCall:
    text: str
    task: TaskInputs | None  # None where the critic could not have proposed it
    on_sound: CallResult
    on_faulty: CallResult

    @property
    def shows_bug(self) -> bool:
        return (self.on_sound.kind, self.on_sound.key) != (self.on_faulty.kind, self.on_faulty.key)


@dataclass(frozen=True)
class MinedBug:
    faulty: Unit
    sound: Unit
    test: str  # that it fails
    output: str
    misled: Source | None  # after a further edit, with which the test still fails
    origin: str
    calls: tuple[MinedCall, ...]


def replies_for(bug: MinedBug, guide: Guide) -> Iterator[LoggedReply]:
    """With the failing test and without. Else a model would learn that only a failure is worth a word."""
    unit, unaided = bug.faulty, Subject(bug.faulty, guide=guide)
    failing = replace(unaided, failure=f"{bug.test}\n{bug.output}")
    targets = {True: bug.sound.source, False: bug.misled}
    edits = {is_good: _towards(unit, target) for is_good, target in targets.items() if target is not None}
    for is_good, (edit, comment) in edits.items():
        for advice in dict.fromkeys([None, edits[True][1]]):
            yield _reply("editor", editor_prompt(failing, advice), show_edit(edit, unit), is_good)
        for subject in (failing, unaided):
            yield from _of_the_comment(subject, comment, is_good) if comment else ()
    if edits[True][1]:
        yield _reply("critic", render("critic", unaided), NO_PROBLEM, False)
    for shows_bug, task in _proposals(bug).items():
        yield _reply("critic", task.prompt(inputs_of(unaided)), task.reply, shows_bug)
    if alarm := _towards(bug.sound, unit.source)[1]:
        control = replace(unaided, unit=bug.sound)
        yield _reply("critic", render("critic", control), NO_PROBLEM, True)
        yield from _of_the_comment(control, alarm, False)
    yield from _of_the_difference(bug, guide)


def _proposals(bug: MinedBug) -> Mapping[bool, TaskInputs]:
    """The first call that shows the bug, and the first that does not."""
    first = {each.shows_bug: each.task for each in reversed(bug.calls) if each.task}
    return first if True in first else {}


def _of_the_difference(bug: MinedBug, guide: Guide) -> Iterator[LoggedReply]:
    """Bringing the bug in is a mistake, and fixing it is not. Only the direction tells the two apart."""
    call = next((each for each in bug.calls if each.shows_bug and each.on_faulty.kind == "value"), None)
    if call is None:
        return
    sides = (bug.sound, call.on_sound), (bug.faulty, call.on_faulty)
    for is_mistake, ((base, on_base), (head, on_head)) in ((True, sides), (False, sides[::-1])):
        back = _edit(head, base.source)
        unit = replace(head, changed=tuple(range(back.start, back.end + 1)), removed=back.lines)
        comment = comment_on_difference(unit, call.text, str(on_base), str(on_head))
        yield _verdict(Subject(unit, guide=guide), comment, is_mistake)


def _of_the_comment(subject: Subject, comment: Feedback, is_good: bool) -> Iterator[LoggedReply]:
    yield _reply("critic", render("critic", subject), show_feedback(comment, subject.unit), is_good)
    yield _verdict(subject, comment, is_good)


def _verdict(subject: Subject, comment: Feedback, is_good: bool) -> LoggedReply:
    return _reply("selector", selector_prompt(subject, comment), "Yes" if is_good else "No", is_good)


def _reply(role: Role, prompt: tuple[Message, ...], text: str, is_good: bool) -> LoggedReply:
    return LoggedReply(role, prompt, text, is_good, "tests", "")


def _edit(unit: Unit, target: Source) -> LineEdit:
    change = FileEdit(unit.path, unit.source.content, target.content)
    return LineEdit(*change.span, tuple(change.lines_for(*change.span)))


def _towards(unit: Unit, target: Source) -> tuple[LineEdit, Feedback | None]:
    edit = _edit(unit, target)
    before, after = ("".join(f"{line}\n" for line in each.lines) for each in (unit.source, target))
    is_inside = unit.start <= edit.start and edit.end <= unit.end
    text = describe(before, after) if is_inside and before != after else ""
    return edit, comment_on(edit, text) if text else None
