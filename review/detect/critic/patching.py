"""Probes that replace the code under review, and so show nothing about it."""

import ast
import sys
from collections.abc import Collection

from review.change.syntax import parsing_python


def top_level_modules(files: Collection[str]) -> set[str]:
    """The name by which each Python file, or the outermost package around it, is imported."""
    names = set()
    for parts in (path.removesuffix(".py").split("/") for path in files if path.endswith(".py")):
        packages = (name for n, name in enumerate(parts, 1) if f"{'/'.join(parts[:n])}/__init__.py" in files)
        names.add(next(packages, parts[-1]))
    return names - sys.stdlib_module_names


def refusal_of_probe(script: str, modules: Collection[str]) -> str | None:
    """`modules` are the project's own top-level names."""
    try:
        with parsing_python():
            nodes = list(ast.walk(ast.parse(script)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"it does not parse: {error}"
    imported = set()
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
    return None
