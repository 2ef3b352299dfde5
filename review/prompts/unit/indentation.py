"""Models often write a nested line flush left, as in a snippet. Sometimes they mean to move it there."""

import builtins
import math
import symtable
from dataclasses import replace

from review.change.source import Source
from review.change.syntax import language_of, lines_of, parse, parsing_python
from review.change.units import Unit
from review.prompts.unit.replies import LineEdit


def indented_as_meant(edit: LineEdit, unit: Unit) -> LineEdit:
    """As written, unless the code cannot stand at column 0."""
    replaced = unit.lines[edit.start - unit.start : edit.end - unit.start + 1]
    old, new = (next((line for line in lines if line.strip()), "") for lines in (replaced, edit.lines))
    indent = old[: len(old) - len(old.lstrip())]
    if not (indent and new) or new[0].isspace():
        return edit
    nested = replace(edit, lines=tuple(indent + line if line.strip() else line for line in edit.lines))
    language = language_of(unit.path)
    if language == "python":
        as_written, as_nested = (_python_faults(_applied(each, unit)) for each in (edit, nested))
        return edit if as_written <= as_nested and as_written < math.inf else nested
    root = parse(Source(unit.path, _applied(edit, unit).encode(errors="replace")))
    if root is None:
        return edit
    line = edit.start + edit.lines.index(new)
    is_outermost = any(line in (lines_of(node)[0], lines_of(node)[-1]) for node in root.children)
    return edit if is_outermost else nested


def _applied(edit: LineEdit, unit: Unit) -> str:
    lines = unit.source.lines
    return "\n".join([*lines[: edit.start - 1], *edit.lines, *lines[edit.end :], ""])


def _python_faults(code: str) -> float:
    """How many names the module's own statements use and never bind. Infinite if it does not compile."""
    try:
        with parsing_python():
            compile(code, "edit", "exec", dont_inherit=True)
            names = symtable.symtable(code, "edit", "exec").get_symbols()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return math.inf
    return sum(
        not (name.is_assigned() or name.is_imported() or hasattr(builtins, name.get_name())) for name in names
    )
