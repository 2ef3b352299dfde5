"""Following a job's shell scripts, and the scripts and make targets that they call, down to the tests."""

import json
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import dropwhile
from posixpath import join, normpath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from review.common.texts import as_text
from review.toolchains.ci import commands
from review.toolchains.ci.containers import Container, started_by
from review.toolchains.ci.documents import table, texts
from review.toolchains.ci.expressions import UNKNOWN
from review.toolchains.ci.job import WORKSPACE, CiJob, Command, Installs, TestCommand
from review.toolchains.ci.make import recipe_of
from review.toolchains.project import Tree

MAX_STATEMENTS = 2000  # of one job, as scripts can call each other without end
_MAX_DEPTH = 12
_VARIABLE = re.compile(r"\$(?:(\w+)|\{(\w+)(?::?-([^${}]*))?\})")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)=(.*)", re.DOTALL | re.ASCII)


@dataclass
class Shell:
    directory: str
    variables: dict[str, str]
    depth: int = 0

    def inner(self, variables: Mapping[str, str] | None = None) -> "Shell":
        return Shell(self.directory, {**self.variables, **(variables or {})}, self.depth + 1)

    def path(self, name: str) -> str:
        path = (
            f".{name.removeprefix(WORKSPACE)}" if name.startswith(WORKSPACE) else join(self.directory, name)
        )
        return "" if normpath(path) == "." else normpath(path)

    def expand(self, text: str) -> str:
        known = {"GITHUB_WORKSPACE": WORKSPACE, "CI_PROJECT_DIR": WORKSPACE, **self.variables}
        known |= {"PWD": join(WORKSPACE, self.directory).rstrip("/")}
        default = {"PYTHONPATH": ""}  # often added to, and not set by any runner

        def value(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            return known.get(name, default.get(name, found[0]) if found[3] is None else found[3])

        expanded = _VARIABLE.sub(value, text.replace("$(pwd)", "$PWD"))
        return expanded if len(expanded) < 20_000 else UNKNOWN


@dataclass
class JobReader:
    tree: Tree
    job: CiJob
    containers: list[Container] = field(default_factory=list)
    exported: dict[str, str] = field(default_factory=dict)  # for later steps
    _statements: int = 0

    def read(self, script: str, shell: Shell) -> None:
        if shell.depth < _MAX_DEPTH:
            self._read_all(_parsed(script).named_children, shell)

    def _read_all(self, nodes: list[Node], shell: Shell) -> None:
        for node in nodes:
            self._statements += 1
            is_in_background = node.next_sibling is not None and node.next_sibling.type == "&"
            if self._statements < MAX_STATEMENTS and not is_in_background:
                self._read_statement(node, shell)

    def _read_statement(self, node: Node, shell: Shell) -> None:
        parts, source = node.named_children, _text(node)
        if node.type == "list":
            chain = []  # gathered in a loop, as it nests once for each `&&`
            while node.type == "list":
                chain += node.named_children[-1:] if any(each.type == "&&" for each in node.children) else []
                node = node.named_children[0]
            self._read_all([node, *reversed(chain)], shell)
        elif node.type == "subshell" and shell.depth < _MAX_DEPTH:
            self._read_all(parts, shell.inner())
        elif node.type == "variable_assignment" or source.startswith("export "):
            shell.variables |= _assignments(_words(shell.expand(source)))
        elif node.type == "redirected_statement" and re.search(r">>\s*\"?\$\{?GITHUB_ENV", source):
            self.exported |= _assignments(_words(shell.expand(_text(parts[0]))))
        elif node.type in ("redirected_statement", "pipeline", "command"):
            first = node
            while first.type in ("redirected_statement", "pipeline"):
                first = first.named_children[0]
            if first.type == "command":
                self._read_command(_text(first), source.removeprefix(_text(first)), shell)
            elif first.type == "list":  # the redirection is its last command's
                self._read_statement(first.named_children[0], shell)
                self.read(source[first.named_children[-1].start_byte - node.start_byte :], shell)
        elif node.type != "comment" and shell.depth < _MAX_DEPTH:
            self._note_hidden_tests(parts, shell)

    def _note_hidden_tests(self, nodes: list[Node], shell: Shell) -> None:
        """Under an `if` or in a loop, which only a run could decide."""
        inner = JobReader(self.tree, CiJob(""), _statements=self._statements)
        inner._read_all(nodes, shell.inner())
        self._statements = inner._statements
        self.job.tests += [replace(each, script="") for each in inner.job.tests]

    def _read_command(self, command: str, redirections: str, shell: Shell) -> None:
        words, installs, own = _words(shell.expand(command)), Installs(), dict[str, str]()
        while words := commands.unwrapped(words, installs):
            if not _ASSIGNMENT.fullmatch(words[0]):
                break
            own |= _assignments([words.pop(0)])
        is_install = commands.read_install(words, installs)
        self.job.installs.requirements += installs.requirements
        self.job.installs.files += map(shell.path, installs.files)
        self.job.installs.extras += installs.extras
        self.job.installs.groups += installs.groups
        if is_install or not words or words[0] in ("set", "shift", "exit", "true"):
            return
        if words[0] == "cd":
            shell.directory = shell.path(words[-1])
        elif (script := self._script_called_by(words, shell)) is not None:
            inner = shell.inner(own)
            self.read(script, inner)
            if words[0] in ("source", "."):
                shell.variables = inner.variables
        else:
            self._add(words, shell.expand(redirections), shell.inner(own))

    def _script_called_by(self, words: list[str], shell: Shell) -> str | None:
        if words[0] == "make":
            return recipe_of(words[1:], as_text(self.tree.read(shell.path("Makefile")) or b""))
        has_shell = words[0] in ("bash", "sh", "source", ".")
        called = list(dropwhile(lambda word: word.startswith("-"), words[1:])) if has_shell else words
        name, *arguments = called or [""]
        script = as_text(self.tree.read(shell.path(name)) or b"")
        if not (script and (has_shell or ("/" in name and re.match(r"#!.*\b(ba)?sh\b", script)))):
            return None
        return re.sub(r'"?\$(\{[@*]\}|[@*])"?', lambda found: shlex.join(arguments), script)

    def _add(self, words: list[str], redirections: str, shell: Shell) -> None:
        tests = commands.as_tests(words, self.tree, shell.directory)
        if not tests and self._is_node_tests(words, shell):
            tests = "javascript", [word for word in words[1:] if word not in ("run", "test", "--")]
        if tests:
            language, arguments = tests
            script = _joined(commands.without_coverage(words))
            is_known = arguments is not None and not re.search("[$`]", script)
            selection = frozenset(commands.without_coverage(arguments or []))
            self.job.tests.append(
                TestCommand(script if is_known else "", shell.directory, shell.variables, language, selection)
            )
        elif self.job.tests:
            return
        elif started := list(started_by(words, self.tree, shell.directory)):
            self.containers += started
        else:
            script = _joined(words) + redirections
            can_run = commands.is_set_up(script) and not re.search("[$`]", script)
            step = Command(script, shell.directory, shell.variables)
            (self.job.steps if can_run else self.job.left_out).append(step)

    def _is_node_tests(self, words: list[str], shell: Shell) -> bool:
        if words[0] not in (*commands.NODE_MANAGERS, "turbo", "nx", "lerna"):
            return False
        scripts = {}
        with suppress(ValueError, RecursionError):
            manifest = json.loads(as_text(self.tree.read(shell.path("package.json")) or b""))
            scripts = texts(table(manifest).get("scripts"))
        return commands.starts_node_runner(" ".join(words), scripts)


@lru_cache(maxsize=256)
def _parsed(script: str) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace")).root_node


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command.replace("\\\n", " "))
    except ValueError:
        return []


def _joined(words: list[str]) -> str:
    """A pattern of files stays one, as a shell leaves alone any that matches nothing."""
    return " ".join(
        word if re.fullmatch(r"[\w./*-]*/[\w./*-]*", word) else shlex.quote(word) for word in words
    )


def _assignments(words: list[str]) -> dict[str, str]:
    return {found[1]: found[2] for found in map(_ASSIGNMENT.fullmatch, words) if found}
