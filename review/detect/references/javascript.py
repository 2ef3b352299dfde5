"""Relative imports in JavaScript and TypeScript, held against the files and exports of base and head."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from review.change.javascript_modules import ENDINGS, files_at, path_from
from review.change.source import Source
from review.change.syntax import lines_of, name_of, parse, text_of, walk
from review.context.review_context import ReviewContext
from review.detect.references.uses import StaleUse, ancestors, files_naming, module_name, reportable
from review.detect.tool_runs import ChangedFile
from review.verify.guards.bindings import declared_by
from review.verify.guards.names import arguments_of, callee_of, names_in

_NEED_A_VALUE = ("call_expression", "new_expression", "member_expression", "arguments")
_COMMONJS_EXPORT = re.compile(r"(?:module\.)?exports\.([\w$]+)")


class Import(NamedTuple):
    specifier: str
    name: str  # empty for the module itself
    node: Node


def stale_uses(files: Sequence[ChangedFile], context: ReviewContext) -> Iterator[StaleUse]:
    tree, exports = context.verifier.files, cache(exports_of)
    old_sources = {file.old.path: file.old for file in files if file.old}
    moved = {
        file.path: file.old.path for file in files if file.old and file.new and file.old.path != file.path
    }
    altered = [
        file.old.path
        for file in files
        if file.old
        and (file.old.path not in tree.files or (exports(file.old) or set()) - (exports(file.new) or set()))
    ]
    if not altered:
        return
    # A folder's index is also imported with no name, as `..`.
    words = {
        *map(module_name, altered),
        *(["index", ".", ".."] if any("index." in p for p in altered) else []),
    }
    users = [*files_naming(words, ENDINGS, context), *(path for path in moved if path.endswith(ENDINGS))]
    base_files = frozenset(tree.repository.list_files(context.plan.change.base) if users else ())
    for user in reportable(users, context):
        context.deadline.check()
        for each in _imports_in(Source(user, tree.read(user) or b"")):
            origins = dict.fromkeys([user, moved.get(user, user)])
            was = next(filter(None, (_resolve(each.specifier, path, base_files) for path in origins)), None)
            if was is None or any(node.type == "try_statement" for node in ancestors(each.node)):
                continue
            now, line = _resolve(each.specifier, user, tree.files), lines_of(each.node)[0]
            if now is None and not each.name and (was in old_sources or was in tree.files):
                cause = was if was not in tree.files else moved.get(user, user)
                yield StaleUse(user, line, module_name(was), cause, f"'{each.specifier}' names no file")
            elif now and was in old_sources and each.name in (exports(old_sources[was]) or ()):
                source = Source(now, tree.read(now) or b"")
                if _lacks(source, exports(source), each):
                    yield StaleUse(user, line, each.name, was, f"{now} does not export `{each.name}`")


def _lacks(module: Source, exported: set[str] | None, use: Import) -> bool:
    if exported is None or use.name in exported:
        return False
    if use.name == "default":
        return b"exports" not in module.content
    # `thing.name` may be a member of the default export.
    return use.node.type.endswith("_specifier") or "default" not in exported


def _resolve(specifier: str, user: str, files: Collection[str]) -> str | None:
    return next(iter(files_at(path_from(user, specifier), files)), None)


def _imports_in(source: Source) -> Iterator[Import]:
    names, specifiers = names_in(source), set[str]()
    for node in walk(names.root) if names.root else ():
        literal = node.child_by_field_name("source") if node.type.endswith("port_statement") else None
        if node.type == "call_expression" and text_of(callee_of(node) or node) in ("require", "import"):
            literal = next(iter(arguments_of(node)), None)
        if literal is None or literal.type != "string" or not text_of(literal)[1:].startswith("."):
            continue
        specifiers.add(specifier := text_of(literal)[1:-1])
        yield Import(specifier, "", literal)
        for part in walk(node):
            if part.type in ("import_specifier", "export_specifier"):
                yield Import(specifier, name_of(part), part)
            elif part.type == "import_clause" and part.named_children[0].type == "identifier":
                yield Import(specifier, "default", part)
    # Members of a whole module, as with `import * as` and `require`. Named imports are covered above.
    named = {each.name for each in names.imports if each.suffix not in specifiers}
    for meaning, node in names.references if specifiers else ():
        specifier, _, name = meaning.rpartition(".")
        # To read a missing member is no error, and code may test for one.
        is_used = node.parent is not None and node.parent.type in _NEED_A_VALUE
        if specifier in specifiers and len(names.of(node)) == 1 and is_used and text_of(node) not in named:
            yield Import(specifier, name, node)


def exports_of(source: Source | None) -> set[str] | None:
    """None where they cannot all be known, as with `export *` or an object that is built at run time."""
    root = parse(source) if source and source.path.endswith(ENDINGS) else None
    if root is None or root.has_error:
        return None
    names = set[str]()
    for statement in root.named_children:
        own = _es_exports(statement) if statement.type == "export_statement" else _commonjs_exports(statement)
        if own is None:
            return None
        names.update(own)
    return names


def _es_exports(statement: Node) -> list[str] | None:
    kinds, declaration = (
        {each.type for each in statement.children},
        statement.child_by_field_name("declaration"),
    )
    if "default" in kinds:
        return ["default"]
    if declaration is None:
        parts = [each for each in walk(statement) if each.type in ("export_specifier", "namespace_export")]
        return None if kinds & {"*", "="} else [text_of(each.children[-1]) for each in parts]
    if declaration.type == "ambient_declaration":
        declaration = declaration.named_children[0]
    variables = [each for each in declaration.named_children if each.type == "variable_declarator"]
    return [binding.name for each in variables for binding in declared_by(each)] or [name_of(declaration)]


def _commonjs_exports(statement: Node) -> list[str] | None:
    mentions = sum(each.type.endswith("identifier") and each.text == b"exports" for each in walk(statement))
    if not mentions:
        return []
    assignment = statement.named_children[0] if statement.type == "expression_statement" else statement
    left, right = assignment.child_by_field_name("left"), assignment.child_by_field_name("right")
    if mentions > 1 or assignment.type != "assignment_expression" or left is None or right is None:
        return None
    if named := _COMMONJS_EXPORT.fullmatch(text_of(left)):
        return [named[1]]
    if text_of(left) != "module.exports" or right.type != "object":
        return None
    members = [each for each in right.named_children if each.type != "comment"]
    keys = [each.child_by_field_name("key") or each.child_by_field_name("name") or each for each in members]
    is_plain = all(each.type.endswith("identifier") or each.type == "string" for each in keys)
    return [text_of(each).strip("'\"") for each in keys] if is_plain else None
