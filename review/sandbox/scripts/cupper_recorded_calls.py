"""Writing the call that a frame has just begun, as its caller might have."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Iterator
from types import FrameType, ModuleType
from typing import Any

from cupper_recorded_steps import Step, Unwritable, Writer

_SPECIAL = {
    "__call__": "{0}({rest})",
    "__getitem__": "{0}[{1}]",
    "__setitem__": "{0}[{1}] = {2}",
    "__delitem__": "del {0}[{1}]",
    "__contains__": "{1} in {0}",
    "__getattr__": "getattr({0}, {1})",
    **{f"__{name}__": f"{name}({{0}})" for name in ("str", "len", "iter", "next", "int", "float", "bytes")},
    **{
        f"__{name}__": f"({{0}} {sign} {{1}})"
        for name, sign in map(str.split, ["add +", "sub -", "mul *", "truediv /", "or |", "and &", "lt <"])
    },
}


def write_call(frame: FrameType, writer: Writer) -> Step:
    """Raises Unwritable where the function is not public, or an argument has no source."""
    code, step, values = frame.f_code, writer.step, frame.f_locals
    step.is_lazy = bool(code.co_flags & inspect.CO_GENERATOR)
    if _is_resumed(frame) or code.co_flags & inspect.CO_ASYNC_GENERATOR:
        raise Unwritable
    names = inspect.getargs(code)
    positional = [(name, values[name]) for name in names.args[: code.co_argcount]]
    positional += [("", value) for value in values.get(names.varargs or "", ())]
    keywords = [(name, values[name]) for name in names.args[code.co_argcount :]]
    keywords += values.get(names.varkw or "", {}).items()

    receiver = positional[0][1] if positional else None
    if method := next(_methods(receiver, frame), None):
        name, member, function = method
        step.receiver, arguments = receiver, _arguments(function, positional[1:], keywords, writer)
        step.code = _method_call(name, member, arguments, writer)
    else:
        holder, function = next(_functions(frame, writer))
        step.code = f"{writer.write(holder)}({', '.join(_arguments(function, positional, keywords, writer))})"
    if code.co_flags & inspect.CO_COROUTINE:
        step.imports.add("import asyncio")
        step.code = f"asyncio.run({step.code})"
    return step


def _is_resumed(frame: FrameType) -> bool:
    if not frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE):
        return False
    yields = (each for each in dis.get_instructions(frame.f_code) if each.opname.startswith("YIELD"))
    return any(each.offset <= frame.f_lasti + 2 for each in yields)


def _running(candidate: Any, frame: FrameType) -> Any:
    """The function of this frame, if that is what the candidate calls. A decorator's wrappers share code."""
    if type(candidate).__name__ in ("_lru_cache_wrapper", "classmethod", "staticmethod"):
        return _running(getattr(candidate, "__func__", None) or candidate.__wrapped__, frame)
    if isinstance(candidate, property):
        return _running(candidate.fget, frame) or _running(candidate.fset, frame)
    if not inspect.isfunction(candidate) or candidate.__code__ is not frame.f_code:
        return None
    cells = enumerate(candidate.__closure__ or ())
    is_it = all(cell.cell_contents is frame.f_locals[frame.f_code.co_freevars[n]] for n, cell in cells)
    return candidate if is_it else None


def _methods(receiver: Any, frame: FrameType) -> Iterator[tuple[str, Any, Any]]:
    owners = (*(receiver.__mro__ if isinstance(receiver, type) else ()), *type(receiver).__mro__)
    for owner in (each for each in owners if each.__module__ != "builtins"):
        for name, member in list(vars(owner).items()):
            is_bound = name == "__new__" or not isinstance(member, staticmethod)
            if is_bound and (function := _running(member, frame)):
                yield name, member, function


def _functions(frame: FrameType, writer: Writer) -> Iterator[tuple[Any, Any]]:
    visible = list(writer.visible().values())
    holders = [vars(each) for each in visible if isinstance(each, (ModuleType, type))]
    members = [each[name] for each in holders for name in writer.caller.f_code.co_names if name in each]
    for candidate in (frame.f_globals.get(frame.f_code.co_name), *visible, *members):
        if function := _running(candidate, frame):
            yield candidate, function


def _method_call(name: str, member: Any, arguments: list[str], writer: Writer) -> str:
    step, listed = writer.step, ", ".join(arguments)
    if name in ("__init__", "__new__"):
        if id(step.receiver) in writer.steps.makers:  # its `__new__` was recorded
            raise Unwritable
        step.is_constructor = name == "__init__"
        return f"{writer.write(type(step.receiver) if step.is_constructor else step.receiver)}({listed})"
    if name.startswith("_") and name not in _SPECIAL:
        raise Unwritable
    receiver = writer.write(step.receiver)
    if isinstance(member, property):
        step.is_statement = bool(arguments)
        return " = ".join([f"{receiver}.{name}", *arguments])
    if name in _SPECIAL:
        step.is_statement = name in ("__setitem__", "__delitem__")
        return _SPECIAL[name].format(receiver, *arguments, rest=listed)
    return f"{receiver}.{name}({listed})"


def _arguments(
    function: Any, positional: list[tuple[str, Any]], keywords: list[tuple[str, Any]], writer: Writer
) -> list[str]:
    """One that has a default is named, and left out where it is that default."""
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    in_order: list[str] = []
    named: list[str] = []
    for is_positional, pairs in ((True, positional), (False, keywords)):
        for name, value in pairs:
            parameter = parameters.get(name)
            default = parameter.default if parameter else inspect.Parameter.empty
            can_be_named = not is_positional or (
                default is not inspect.Parameter.empty
                and parameters[name].kind == inspect.Parameter.POSITIONAL_OR_KEYWORD
                and all(name for name, _ in positional)
            )
            if can_be_named and value is default:
                continue
            code = writer.write(value)
            hint = parameter.annotation if parameter else inspect.Parameter.empty
            if hint is not inspect.Parameter.empty:
                writer.step.hints.add((code, str(hint)))
            (named if can_be_named else in_order).append(f"{name}={code}" if can_be_named else code)
    return in_order + named
