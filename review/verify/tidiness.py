"""The project's own formatter, linters and type checker: a fix must not turn its CI red."""

import posixpath
import re
import shlex
from collections import Counter
from dataclasses import replace
from pathlib import PurePosixPath

from review.change.fix import FileEdit, Fix
from review.sandbox.protocol import JobResult
from review.toolchains.recipe import Tool
from review.verify.suite import NOT_RUNNABLE, Files, Suite

_HAS_POSITION = re.compile(r"\d[:,]\d|:\d+:")
# It only explains an error. mypy prints some once a run, under whichever error it happens to meet first.
_NOTE = re.compile(r"^\S+:\d+: note: ")


class Tidiness:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._on_head: dict[tuple[Tool, tuple[str, ...]], JobResult] = {}
        self._formatted: dict[Fix, Fix] = {}
        self.unavailable: set[str] = set()

    def formatted(self, fix: Fix) -> Fix:
        """A file that the formatter would rewrite anyway is left alone, or the fix would drown in noise."""
        if fix not in self._formatted:
            result = fix
            for tool in self._suite.recipe.formatters:
                result = self._format_with(tool, result)
            self._formatted |= {fix: result, result: result}
        return self._formatted[fix]

    def objection(self, fix: Fix) -> str | None:
        if untidy := set(self.formatted(fix).edits) - set(fix.edits):
            return f"the project's formatter would rewrite {min(edit.target for edit in untidy)}"
        for tool in self._suite.recipe.linters:
            paths = self._paths(tool, fix)
            if not paths:
                continue
            after = self._run(tool, paths, fix.files)
            if self._is_usable(tool, after) and after.exit_code:
                old_paths = self._old_paths(tool, paths, fix)
                before = self._run_on_head(tool, old_paths) if old_paths else JobResult(0, "", 0)
                new = _problems(after.output) - _problems(self._with_new_names(tool, before.output, fix))
                if new or not before.exit_code:
                    line = next((line for line in after.output.splitlines() if _problems(line) & new), "")
                    return f"{tool.name} finds a new problem: {line.strip() or after.last_words}"
                if not _problems(before.output):
                    self.unavailable.add(tool.name)  # it fails either way, and names nothing to compare
        return None

    def reports_on(self, path: str) -> dict[int, str]:
        """What the linters already say about head's file, by line."""
        found: dict[int, str] = {}
        name, is_current = re.escape(PurePosixPath(path).name), False
        for tool in self._suite.recipe.linters:
            paths = self._paths(tool, Fix("", (FileEdit(path, b"", b""),)))
            result = self._run_on_head(tool, paths) if paths else JobResult(0, "", 0)
            for line in (
                result.output.splitlines() if result.exit_code and self._is_usable(tool, result) else ()
            ):
                # ESLint names the file once, above its problems.
                is_current = bool(re.search(rf"(^|/){name}$", line)) or (is_current and line.startswith(" "))
                place = re.search(rf"(?:^|[/\s]){name}[:(](\d+)", line) or (
                    is_current and re.match(r"\s+(\d+):\d", line)
                )
                if place:
                    found[int(place[1])] = line.strip()
        return found

    def _format_with(self, tool: Tool, fix: Fix) -> Fix:
        paths = self._paths(tool, fix)
        old_paths = self._old_paths(tool, paths, fix)
        before = self._run_on_head(tool, old_paths) if old_paths else JobResult(0, "", 0)
        if not paths or not self._is_usable(tool, before):
            return fix
        after = self._run(tool, paths, fix.files)
        if after.exit_code or after.stopped:
            self.unavailable.add(tool.name)
            return fix
        was, now = self._contents(old_paths, before), self._contents(paths, after)
        edits = (
            replace(edit, after=now[edit.target])
            if now.get(edit.target) and was.get(edit.path) == edit.before
            else edit
            for edit in fix.edits
        )
        return Fix(fix.tree, tuple(edits))

    def _is_usable(self, tool: Tool, result: JobResult) -> bool:
        if result.stopped or result.exit_code in NOT_RUNNABLE:
            self.unavailable.add(tool.name)
            return False
        return True

    def _paths(self, tool: Tool, fix: Fix) -> tuple[str, ...]:
        return tuple(
            path
            for path, content in fix.files.items()
            if content is not None and self._is_inside(tool, path)
            if path not in tool.ignored and (not tool.extensions or path.endswith(tool.extensions))
        )

    def _old_paths(self, tool: Tool, paths: tuple[str, ...], fix: Fix) -> tuple[str, ...]:
        edits = (edit for edit in fix.edits if edit.target in paths and edit.before is not None)
        return tuple(edit.path for edit in edits if self._is_inside(tool, edit.path))

    def _is_inside(self, tool: Tool, path: str) -> bool:
        return PurePosixPath(path).is_relative_to(self._folder_of(tool))

    def _folder_of(self, tool: Tool) -> str:
        return tool.directory or self._suite.directory

    def _with_new_names(self, tool: Tool, output: str, fix: Fix) -> str:
        """A problem that moves with its file is not new."""
        for edit in (each for each in fix.edits if each.new_path):
            old, new = (posixpath.relpath(end.path, self._folder_of(tool) or ".") for end in edit.ends)
            output = re.sub(rf"(?<![\w-]){re.escape(old)}\b", new.replace("\\", r"\\"), output)
        return output

    def _run_on_head(self, tool: Tool, paths: tuple[str, ...]) -> JobResult:
        if (tool, paths) not in self._on_head:
            self._on_head[tool, paths] = self._run(tool, paths, {})
        return self._on_head[tool, paths]

    def _run(self, tool: Tool, paths: tuple[str, ...], files: Files) -> JobResult:
        """The files, as the tool leaves them, come back as numbered outputs."""
        suite = replace(self._suite, directory=self._folder_of(tool))
        names = [shlex.quote(f"./{PurePosixPath(path).relative_to(suite.directory)}") for path in paths]
        outputs = shlex.quote(str(self._suite.workspace.places.outputs))
        copies = [f"cat {name} >{outputs}/{number}" for number, name in enumerate(names)]
        command = tool.command.replace("{files}", " ".join(names))
        return suite.run_tool(
            tool, "\n".join([f"(\n{command}\n)", "status=$?", *copies, "exit $status"]), files
        )

    def _contents(self, paths: tuple[str, ...], result: JobResult) -> dict[str, bytes]:
        outputs = {path: result.outputs.get(str(number)) for number, path in enumerate(paths)}
        return {
            path: self._suite.recipe.to_blob(path, each) for path, each in outputs.items() if each is not None
        }


def _problems(output: str) -> Counter[str]:
    """Without their numbers, which an edit shifts."""
    return Counter(
        " ".join(re.sub(r"\d+", "", line).split())
        for line in output.splitlines()
        if _HAS_POSITION.search(line) and not _NOTE.search(line)
    )
