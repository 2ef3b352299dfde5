"""A type checker's cache, carried from job to job. Without it, each run reads all the dependencies again."""

import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from review.sandbox.protocol import JobResult, Places
from review.toolchains.recipe import Tool

WORTH_KEEPING_SECONDS = 3
_ARCHIVE = "tool-cache.tgz"

Shell = Callable[[str, Mapping[str, bytes | None], Mapping[str, bytes]], JobResult]  # script, edits, inputs


class _Kept(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    archive: bytes
    seconds: float  # that the tool took with no cache


@dataclass(frozen=True, eq=False)
class ToolCaches:
    """Only a run on head writes one. Between reviews they are kept as records are, by `load` and `keep`."""

    load: Callable[[str], Any] = lambda name: None
    keep: Callable[[str, Any], None] = lambda name, value: None
    _known: dict[str, _Kept | None] = field(default_factory=dict)

    def run(
        self, tool: Tool, script: str, files: Mapping[str, bytes | None], shell: Shell, places: Places
    ) -> JobResult:
        if not tool.cache_variable:
            return shell(script, files, {})
        name = f"{tool.name} in {tool.directory or '.'}"
        if name not in self._known:
            self._known[name] = self._inherited(name)
        kept = self._known[name]
        given, made = (shlex.quote(str(folder / _ARCHIVE)) for folder in (places.inputs, places.outputs))
        # One that is out of date is made again, which the time of a run shows.
        slow = max(WORTH_KEEPING_SECONDS, round(kept.seconds / 2) if kept else 0)
        save = f'[ $(($(date +%s) - started)) -lt {slow} ] || tar -cC "$cache" . | gzip -1 >{made}'
        lines = [
            f'cache=$(mktemp -d); export {tool.cache_variable}="$cache"',
            f'[ ! -e {given} ] || tar -xzf {given} -C "$cache"',
            f"started=$(date +%s)\n(\n{script}\n)\nstatus=$?",
            "" if files else save,
            "exit $status",
        ]
        result = shell("\n".join(lines), files, {_ARCHIVE: kept.archive} if kept else {})
        if not files and not result.stopped and (archive := result.outputs.get(_ARCHIVE)):
            made_now = _Kept(archive=archive, seconds=max(result.seconds, kept.seconds if kept else 0))
            self._known[name] = made_now
            self.keep(name, made_now.model_dump_json())
        return result

    def _inherited(self, name: str) -> _Kept | None:
        with suppress(ValidationError):
            return _Kept.model_validate_json(self.load(name) or "")
        return None
