"""Python's names are resolved by ty, which reads the code and runs none of it.

An error counts only if the base lacks it, and it is about a name that the change removed or redefined.
"""

import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from tree_sitter import Node
from ty import find_ty_bin

from review.change.source import Source
from review.change.syntax import code_tokens, name_of, parse, text_of
from review.common.errors import CupperError
from review.context.review_context import ReviewContext
from review.detect.references.uses import StaleUse, ancestors, files_naming, module_name, reportable
from review.detect.tool_runs import ChangedFile, is_sample
from review.sandbox.files import write_files
from review.toolchains.project import Tree
from review.verify.guards.bindings import IMPORTS, declared_by, imported_by
from review.verify.guards.protected import is_test_case_file

_CALL_RULES = (
    "missing-argument",
    "unknown-argument",
    "too-many-positional-arguments",
    "parameter-already-assigned",
    "positional-only-parameter-as-kwarg",
)
_IMPORT_RULES = ("import-not-found", "missing-module-member")
_NAME_RULES = (*_IMPORT_RULES, "missing-attribute", "unresolved-reference")
_EXPECTED = re.compile(r"(except|with suppress|with contextlib)[^:]*\b(Import|Attribute|Name|Type)Error")
_VERSION = "3.13"
_SECONDS = 60


class CheckerFailed(CupperError):
    """The message says why ty gave no answer."""


class Member(NamedTuple):
    owner: str  # its class
    name: str
    kind: str
    signature: str = ""


class Diagnostic(NamedTuple):
    path: str
    rule: str
    message: str
    line: int


def stale_uses(files: Sequence[ChangedFile], context: ReviewContext) -> Iterator[StaleUse]:
    modules = [
        f for f in files if f.path.endswith(".py") and not (is_sample(f.path) or is_test_case_file(f.path))
    ]
    altered, searched, added = _altered_names(modules)
    if not altered:
        return
    users = reportable(
        [*files_naming(searched, (".py",), context), *(f.path for f in modules if f.new)], context
    )
    if not users:
        return
    tree, old_paths = context.verifier.files, {f.path: f.old.path for f in files if f.old}
    errors = [each for each in _check(tree, users, context) if _names_in(each) & altered.keys()]
    if not errors:
        return
    base = Tree.at(tree.repository, context.plan.change.base)
    suspects = {old_paths.get(each.path, each.path) for each in errors} & base.files
    known = Counter(each[:3] for each in _check(base, suspects, context))
    for error in errors:
        key = (old_paths.get(error.path, error.path), error.rule, error.message)
        known[key] -= 1
        name = min(_names_in(error) & altered.keys())
        # A mixin may call what has moved to the classes that use it.
        has_moved = error.rule == "missing-attribute" and "odule `" not in error.message and name in added
        if known[key] < 0 and not has_moved and not _is_expected(error, tree):
            yield StaleUse(error.path, error.line, name, altered[name], error.message)


def _altered_names(modules: Sequence[ChangedFile]) -> tuple[dict[str, str], set[str], set[str]]:
    """Each name that is gone or redefined, with its file; the words that its users hold; and new members."""
    altered, searched, added = dict[str, str](), set[str](), set[str]()
    for file in modules:
        after = set(_members(file.new))
        if file.old is None:
            added |= {each.name for each in after if each.owner}
            continue
        before, path = set(_members(file.old)), file.old.path
        added |= {each.name for each in after - before if each.owner}
        if file.new is None or file.new.path != path:
            names = {*PurePosixPath(path).parent.parts, module_name(path)}
            altered |= dict.fromkeys(names - altered.keys(), path)
            searched.add(module_name(path))
        # A class is called by its own name, with its constructor's parameters or its fields.
        classes = {each.name for each in before if each.kind == "class"}
        parts = [
            e for e in before ^ after if e.owner in classes and (e.name == "__init__" or e.kind == "field")
        ]
        for each in (*(before - after), *parts):
            name = each.owner if each.name == "__init__" else each.name
            altered[name] = path
            searched.add(module_name(path) if each.kind == "import" else name)
        searched |= {each.owner for each in parts}
    return altered, searched, added


def _members(source: Source | None) -> Iterator[Member]:
    """What the module and its classes define."""
    root = parse(source) if source else None
    pending: list[tuple[str, Node]] = [("", root)] if root else []
    while pending:
        owner, node = pending.pop()
        if node.type == "function_definition":
            parent = node.parent
            decorators = parent.children[:-1] if parent and parent.type == "decorated_definition" else []
            head = [*decorators, node.child_by_field_name("parameters")]
            signature = " ".join(text_of(token) for part in head if part for token in code_tokens(part))
            yield Member(owner, name_of(node), "function", signature)
            continue
        if node.type in IMPORTS:
            yield from (Member(owner, e.name, "import") for e in imported_by(node, "python") if e.name)
        elif node.type == "assignment":
            kind = "field" if owner and node.child_by_field_name("type") else "variable"
            default = "=" if kind == "field" and node.child_by_field_name("right") else ""
            yield from (Member(owner, each.name, kind, default) for each in declared_by(node))
            continue
        elif node.type == "class_definition":
            yield Member(owner, name_of(node), "class")
            owner = name_of(node)
        pending += [(owner, child) for child in node.named_children]


def _names_in(error: Diagnostic) -> set[str]:
    """A message about a call may name the parameter or the callee. Any other ends with what is missing."""
    quoted = re.findall(r"`([^`]*)`", error.message)
    if error.rule in _CALL_RULES:
        return set(re.findall(r"\w+", " ".join(quoted[-1:])))
    return set(re.findall(r"\w+", "".join(quoted[-1:]))[-1:])


def _is_expected(error: Diagnostic, tree: Tree) -> bool:
    """As where code tries one spelling and falls back on another."""
    source = Source(error.path, tree.read(error.path) or b"")
    root, text = parse(source), source.lines[min(error.line, len(source.lines)) - 1]
    point = (error.line - 1, len(text) - len(text.lstrip()))
    for node in ancestors(root and root.descendant_for_point_range(point, point)):
        if node.type == "try_statement" and error.rule in _IMPORT_RULES:
            return True
        handlers = node.named_children if node.type == "try_statement" else [node]
        if any(_EXPECTED.match(text_of(each)) for each in handlers):
            return True
    return False


def _check(tree: Tree, paths: Collection[str], context: ReviewContext) -> list[Diagnostic]:
    """On a copy of the Python files alone, so that no setting of the project's or the host's takes part."""
    if not paths:
        return []
    context.deadline.check()
    with tempfile.TemporaryDirectory(dir=tree.repository.scratch) as name:
        folder = Path(name).resolve()
        (folder / "tree").mkdir()
        write_files(folder / "tree", _python_files(tree))
        (folder / f"lib/python{_VERSION}/site-packages").mkdir(parents=True)
        (folder / "ty.toml").touch()
        options = [
            *(f"--config-file={folder}/ty.toml", f"--python={folder}", f"--python-version={_VERSION}"),
            *("--python-platform=all", "--output-format=gitlab", "--no-respect-ignore-files", "--exit-zero"),
            *("--ignore=all", *(f"--error={rule}" for rule in (*_CALL_RULES, *_NAME_RULES))),
            *(
                f"--extra-search-path=./{root}"
                for root in _import_roots(tree)
                if (folder / "tree" / root).is_dir()
            ),
        ]
        files = [f"./{path}" for path in paths if (folder / "tree" / path).is_file()]
        try:
            command = [find_ty_bin(), "check", *options, *files]
            done = subprocess.run(command, cwd=folder / "tree", env={}, capture_output=True, timeout=_SECONDS)
            reports = json.loads(done.stdout)
        except subprocess.TimeoutExpired as error:
            raise CheckerFailed(f"ty took more than {_SECONDS} s") from error
        except (OSError, ValueError) as error:
            raise CheckerFailed(f"ty gave no report ({error})") from error
    return [
        Diagnostic(
            each["location"]["path"],
            each["check_name"],
            each["description"].removeprefix(f"{each['check_name']}: "),
            each["location"]["positions"]["begin"]["line"],
        )
        for each in reports
        if each["check_name"] in (*_CALL_RULES, *_NAME_RULES) and each["location"]["path"] in paths
    ]


def _python_files(tree: Tree) -> Mapping[str, bytes]:
    """A stub only where it stands for a compiled module: what counts is what runs."""
    blobs = {
        path: entry.id
        for path, entry in tree.entries.items()
        if entry.is_file and (path.endswith(".py") or (path.endswith(".pyi") and path[:-1] not in tree.files))
    }
    contents = tree.repository.read_blobs(blobs.values())
    # ty reads only UTF-8.
    return {path: "\n".join(Source(path, contents[blob]).lines).encode() for path, blob in blobs.items()}


def _import_roots(tree: Tree) -> list[str]:
    manifests = (PurePosixPath(path) for path in tree.files)
    projects = {".", *(str(each.parent) for each in manifests if each.name in ("pyproject.toml", "setup.py"))}
    roots = (str(PurePosixPath(each, name)) for each in sorted(projects) for name in ("src", "lib", ""))
    return [root for root in roots if f"{root}/__init__.py" not in tree.files and not is_sample(f"{root}/")]
