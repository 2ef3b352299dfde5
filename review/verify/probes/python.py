"""Probes in Python."""

import ast
import posixpath
import shlex
import sys
from collections.abc import Collection
from functools import lru_cache

from review.change.syntax import parsing_python
from review.runners.protocol import Invocation
from review.verify.probes import interpreted
from review.verify.probes.protocol import ChangedLines, ProbeJob, Subject, Wording
from review.verify.probes.sides import Sides
from review.verify.suite import Files

_SCRIPTS = ("cupper_run_probes.py", "cupper_probe_frames.py", "cupper_probe_blinding.py")

blind_files, results = interpreted.blind_files, interpreted.results


def is_source(path: str) -> bool:
    return path.endswith(".py")


def wording(subject: Subject) -> Wording:
    return Wording("Python", "python", "import ...\nprint(repr(...))", "It runs from the project's folder.")


def refusal(script: str, subject: Subject, sides: Sides) -> str | None:
    return refusal_of_script(script, _top_level_modules(subject.tree.files), sides)


def traced(subject: Subject, changed: ChangedLines) -> Files:
    return {}  # Python has a tracer


def invocation(job: ProbeJob) -> Invocation:
    start = f"python {shlex.quote(str(job.folder / _SCRIPTS[0]))}"
    return Invocation(start, interpreted.inputs_for(job, _SCRIPTS))


def saved_as(script: str, subject: Subject, directory: str) -> tuple[str, str]:
    return posixpath.join(directory, "reproduction.py"), "python reproduction.py"


@lru_cache(maxsize=1)
def _top_level_modules(files: frozenset[str]) -> set[str]:
    """The name by which each Python file, or the outermost package around it, is imported."""
    names = set()
    for parts in (path.removesuffix(".py").split("/") for path in files if path.endswith(".py")):
        packages = (name for n, name in enumerate(parts, 1) if f"{'/'.join(parts[:n])}/__init__.py" in files)
        names.add(next(packages, parts[-1]))
    return names - sys.stdlib_module_names


def refusal_of_script(script: str, modules: Collection[str], sides: Sides) -> str | None:
    """`modules` are the project's own top-level names."""
    try:
        with parsing_python():
            tree = ast.parse(script)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"it does not parse: {error}"
    nodes, imported = list(ast.walk(tree)), set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                module = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
                if module.partition(".")[0] in modules:
                    imported.add(alias.asname or alias.name.partition(".")[0])

    def is_the_projects(node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        if isinstance(node, ast.Constant):  # as `patch` takes it
            return str(node.value).partition(".")[0] in modules
        return isinstance(node, ast.Name) and node.id in imported

    for node in nodes:
        target = None
        if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
            target = node.value
        elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            is_registry = ast.unparse(node.value) == "sys.modules"
            target = node.slice if is_registry else node.value
        elif isinstance(node, ast.Call) and node.args:
            replaces = {"setattr", "delattr", "patch"} & set(ast.unparse(node.func).split("."))
            target = node.args[0] if replaces else None
        if target and is_the_projects(target):
            return f"it patches the project's own code, at `{ast.unparse(node)[:80]}`"
    return _looks_at_names(nodes, sides) or _fails_regardless(tree, imported)


def _looks_at_names(nodes: list[ast.AST], sides: Sides) -> str | None:
    """The blind run guards modules. It cannot guard classes and instances without changing what they do."""
    for node in nodes:
        looks = isinstance(node, ast.Attribute) and node.attr in sides.private_names
        called = ast.unparse(node.func) if isinstance(node, ast.Call) else ""
        if called in ("vars", "dir") or getattr(node, "attr", "") in ("__dict__", "__globals__", "__slots__"):
            looks = bool(sides.private_names)
        elif isinstance(node, ast.Call) and called in ("getattr", "hasattr") and len(node.args) > 1:
            is_optional = called == "hasattr" or len(node.args) > 2
            names = sides.private_names | sides.new_names if is_optional else sides.private_names
            name = node.args[1]
            looks = name.value in names if isinstance(name, ast.Constant) else is_optional and bool(names)
        if looks:
            return f"it looks at names that only one side has, at `{ast.unparse(node)[:80]}`"
    return None


def _fails_regardless(tree: ast.Module, imported: set[str]) -> str | None:
    """Where the base lacks what a probe uses, any failure on head would pass for a difference."""
    reached = set(imported)  # the names that may hold something of the project's
    for statement in tree.body:
        nodes = list(ast.walk(statement.test if isinstance(statement, ast.Assert) else statement))
        names = {getattr(node, "id", None) or getattr(node, "name", "") for node in nodes} - {""}
        is_unrelated = reached.isdisjoint(names) and not any(isinstance(node, ast.Call) for node in nodes)
        if isinstance(statement, ast.Raise) or (isinstance(statement, ast.Assert) and is_unrelated):
            return f"it fails whatever the project does, at `{ast.unparse(statement)[:80]}`"
        if not is_unrelated:
            reached |= names
    return None
