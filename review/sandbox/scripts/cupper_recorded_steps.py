"""Writing a test's values as source, and its calls as the steps of a script."""

from __future__ import annotations

import ast
import enum
import io
import re
import sys
import textwrap
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import count
from pathlib import Path, PurePath
from types import FrameType, ModuleType
from typing import Any

MAX_VALUE = 1500  # characters
MAX_SCRIPT = 3000
MAX_FOLLOWERS = 2
_SCALARS = (type(None), bool, int, float, str, bytes)
_SHOWN_BY_REPR = ("datetime", "decimal", "fractions", "uuid", "ipaddress", "zoneinfo")
_numbers = count()


class Unwritable(Exception):
    pass


class Step:
    """One statement."""

    def __init__(self) -> None:
        self.code, self.name = "", ""  # the name holds its result, where a later step uses that
        self.number = next(_numbers)
        self.needs: list[Step] = []
        self.imports: set[str] = set()
        self.hints: set[tuple[str, str]] = set()  # arguments, and their parameters' annotations
        self.receiver: Any = None
        self.result: Any = None
        self.is_statement = self.is_constructor = self.is_lazy = False
        self.reaches = self.changes_state = False


class Steps:
    """By the identity of what each made. They outlive a test, as a fixture's value may."""

    def __init__(self) -> None:
        self.makers: dict[int, Step] = {}

    def finish(self, step: Step, returned: Any, has_raised: bool) -> None:
        if has_raised:
            return
        result = step.receiver if step.is_constructor else returned
        is_fluent = result is step.receiver and not step.is_constructor
        step.changes_state = not step.is_lazy and (result is None or is_fluent)
        step.is_lazy = step.is_lazy or (isinstance(result, Iterator) and not step.changes_state)
        # A short string or a number may be one object by chance.
        is_common = type(result) in _SCALARS and not (isinstance(result, (str, bytes)) and len(result) > 8)
        if not (is_common or step.changes_state or step.is_statement or id(result) in self.makers):
            words = re.findall(r"[A-Z]?[a-z]+", type(result).__name__) or ["result"]
            step.name = f"{words[-1].lower()}_{step.number}_"
            step.result, self.makers[id(result)] = result, step


class Writer:
    """Writes the values of one step."""

    def __init__(self, steps: Steps, caller: FrameType, tests: Collection[str]) -> None:
        self.step, self.steps, self.caller, self._tests = Step(), steps, caller, tests
        self._open: set[str] = set()

    def write(self, value: Any) -> str:
        code = self._defined(value) or self._made(value) or self._plain(value) or self._imported(value)
        code = code or self._attribute(value) or self._defined(value, assignments_too=True)
        if not code or len(code) > MAX_VALUE:
            raise Unwritable
        return code

    def _made(self, value: Any) -> str | None:
        if (maker := self.steps.makers.get(id(value))) is None:
            return None
        self.step.needs.append(maker)
        return maker.name

    def _plain(self, value: Any) -> str | None:
        kind: Any = type(value)
        if kind in _SCALARS or kind in (range, slice):
            return f"float('{value}')" if kind is float and value - value != 0 else repr(value)
        if kind in (list, tuple, set, dict) and len(value) > MAX_VALUE // 3:
            raise Unwritable
        if kind is dict:
            return "{" + ", ".join(f"{self.write(key)}: {self.write(value[key])}" for key in value) + "}"
        if kind in (list, tuple, set):
            items = ", ".join(sorted(map(self.write, value)) if kind is set else map(self.write, value))
            if kind is tuple:
                return f"({items}{',' * (len(value) == 1)})"
            return f"[{items}]" if kind is list else f"{{{items}}}" if value else "set()"
        if kind.__module__ == "builtins" and kind.__name__.endswith("_iterator"):
            _, (items,), *position = value.__reduce__()
            return f"iter({self.write(items[position[0] :] if position and position[0] else items)})"
        if kind in (io.StringIO, io.BytesIO):
            return f"{self.write(kind)}({value.getvalue()!r})"
        if kind is re.Pattern or kind.__module__ in _SHOWN_BY_REPR:
            if repr(value).startswith(f"{kind.__module__}."):
                return self.write(sys.modules[kind.__module__]) + repr(value)[len(kind.__module__) :]
            return self.write(kind) + repr(value)[len(kind.__name__) :]
        if isinstance(value, PurePath) and not value.is_absolute():
            return f"{self.write(Path)}({str(value)!r})"
        if isinstance(value, enum.Enum):
            return f"{self.write(kind)}.{value.name}"
        # With no constructor, no call was seen to make it.
        is_bare = kind.__init__ is object.__init__ and kind.__new__ is object.__new__
        return f"{self.write(kind)}()" if is_bare and not getattr(value, "__dict__", None) else None

    def _imported(self, value: Any) -> str | None:
        """Only by a public name, which is what makes a function an entry point."""
        if isinstance(value, ModuleType):
            self.step.imports.add(f"import {value.__name__}")
            return value.__name__
        name, home = getattr(value, "__name__", "_"), str(getattr(value, "__module__", ""))
        parts = home.lstrip("_").split(".") if home == "_io" else home.split(".")
        for path in (parts[:end] for end in range(1, len(parts) + 1)):
            module = sys.modules.get(".".join(path))
            is_public = not any(part.startswith("_") for part in (*path, name))
            if is_public and getattr(module, name, None) is value:
                if getattr(module, "__file__", "") in self._tests:
                    return None
                if path != ["builtins"]:
                    self.step.imports.add(f"from {'.'.join(path)} import {name}")
                return name
        return None

    def _attribute(self, value: Any) -> str | None:
        """Of a module or an earlier result that the calling code names."""
        names = [name for name in self.caller.f_code.co_names if not name.startswith("_")]
        for holder in self.visible().values():
            if isinstance(holder, (ModuleType, type)) or id(holder) in self.steps.makers:
                members = getattr(holder, "__dict__", {})
                for name in (name for name in names if name in members and members[name] is value):
                    return f"{self.write(holder)}.{name}"
        return None

    def visible(self) -> dict[str, Any]:
        used = self.caller.f_globals.keys() & self.caller.f_code.co_names
        return {**{name: self.caller.f_globals[name] for name in sorted(used)}, **self.caller.f_locals}

    def _defined(self, value: Any, assignments_too: bool = False) -> str | None:
        """What the test's own file defines is copied from there, with whatever that uses."""
        path = self.caller.f_code.co_filename
        if path not in self._tests or (type(value) in _SCALARS and not assignments_too):
            return None
        if getattr(value, "__name__", "") == "<lambda>" and value.__code__.co_filename == path:
            [node] = [each for each in _lambdas(path) if each.lineno == value.__code__.co_firstlineno]
            self._copy_names_in(node)
            return ast.get_source_segment(_source(path), node)
        for name in (name for name, each in self._namespace().items() if each is value):
            nodes = _statements_for(name, path, self.caller.f_lineno if name in self.caller.f_locals else 0)
            if nodes and (assignments_too or not isinstance(nodes[0], ast.Assign)):
                if name not in self._open:
                    self._open.add(name)
                    for statement in nodes:
                        self._copy(statement, path)
                return name
        return None

    def _namespace(self) -> dict[str, Any]:
        return {**self.caller.f_globals, **self.caller.f_locals}

    def _copy(self, node: ast.stmt, path: str) -> None:
        self._copy_names_in(node)
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        self._define(textwrap.dedent("\n".join(_source(path).split("\n")[first - 1 : node.end_lineno])))

    def _copy_names_in(self, node: ast.AST) -> None:
        nodes, namespace = list(ast.walk(node)), self._namespace()
        names = [each for each in nodes if isinstance(each, ast.Name)]
        bound = {each.id for each in names if isinstance(each.ctx, ast.Store)}
        bound |= {each.arg for each in nodes if isinstance(each, ast.arg)}
        for name in sorted(({each.id for each in names} - bound - self._open) & namespace.keys()):
            if (code := self.write(namespace[name])) != name:
                self._open.add(name)
                self._define(f"{name} = {code}")

    def _define(self, code: str) -> None:
        definition = Step()
        definition.code, definition.is_statement = code, True
        self.step.needs.append(definition)


@lru_cache(maxsize=None)  # noqa: UP033 (Python 3.8)
def _source(path: str) -> str:
    from tokenize import open as open_source

    with open_source(path) as file:
        return file.read()


@lru_cache(maxsize=None)  # noqa: UP033
def _tree(path: str) -> ast.Module:
    return ast.parse(_source(path))


@lru_cache(maxsize=None)  # noqa: UP033
def _lambdas(path: str) -> list[ast.Lambda]:
    return [node for node in ast.walk(_tree(path)) if isinstance(node, ast.Lambda)]


def _statements_for(name: str, path: str, line: int) -> list[ast.stmt]:
    """The one that binds it, and those that it decorates, such as subcommands.

    They stand before this line, in the functions around it. Line 0 asks for those at the top level.
    """
    found: list[ast.stmt] = []
    for node in _statements_before(_tree(path), line) if line else _tree(path).body:
        targets = [getattr(each, "id", "") for each in getattr(node, "targets", ())]
        decorators = (each for d in getattr(node, "decorator_list", ()) for each in ast.walk(d))
        if name == getattr(node, "name", None) or [name] == targets:
            found = [node]
        elif found and any(getattr(each, "id", "") == name for each in decorators):
            found.append(node)
    return found


def _statements_before(scope: Any, line: int) -> Iterator[ast.stmt]:
    for node in getattr(scope, "body", ()):
        if node.lineno <= line <= node.end_lineno:
            yield from _statements_before(node, line)
        elif node.end_lineno < line and not isinstance(scope, (ast.Module, ast.ClassDef)):
            yield node


def script_for(call: Step, calls: list[Step]) -> dict[str, Any] | None:
    """The call, what it needs, and the next calls that use its result or look at what it changed."""
    steps = _with_needs([call], calls)
    watched = [each for each in call.needs if each.name] if call.changes_state else [call]
    followers: list[Step] = []
    for later in (each for each in calls if each.number > call.number):
        if len(followers) < MAX_FOLLOWERS and any(each in watched for each in later.needs):
            followers.append(later)
            watched.append(later)
    for chosen in (_with_needs([call, *followers], calls), steps):
        body = "\n".join(dict.fromkeys(_line(step, chosen) for step in chosen))
        if len(body) <= MAX_SCRIPT:
            imports = {each for step in chosen for each in step.imports}
            imports |= {"from itertools import islice"} if "islice(" in body else set()
            hints = sorted(each for step in chosen for each in step.hints)
            return {"imports": "\n".join(sorted(imports)), "body": _renumbered(body), "hints": hints}
    return None


def _with_needs(wanted: list[Step], calls: list[Step]) -> list[Step]:
    found: list[Step] = []

    def add(step: Step) -> None:
        if step not in found:
            for need in step.needs:
                add(need)
            for earlier in calls:
                is_shared = any(each.name and each in step.needs for each in earlier.needs)
                if earlier.changes_state and earlier.number < step.number and is_shared:
                    add(earlier)
            found.append(step)

    for step in wanted:
        add(step)
    return found


def _line(step: Step, chosen: list[Step]) -> str:
    if step.name and any(step in other.needs for other in chosen):
        return f"{step.name} = {step.code}"
    if step.is_statement or step.changes_state:
        return step.code
    return f"print(list(islice({step.code}, 50)))" if step.is_lazy else f"print(repr({step.code}))"


def _renumbered(body: str) -> str:
    """So that the same calls in two tests give the same script."""
    names = list(dict.fromkeys(re.findall(r"^(\w+_\d+_) = ", body, re.MULTILINE)))
    for number, name in enumerate(names, 1):
        body = body.replace(name, name.rstrip("_").rpartition("_")[0] + str(number))
    return body
