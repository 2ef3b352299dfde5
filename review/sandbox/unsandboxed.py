"""`--sandbox none`: jobs run on a copy of the tree, with the user's own rights and network."""

import os
import shlex
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from review.common.deadline import Deadline
from review.sandbox.files import Backup, copy_missing, read_outputs, remove, write_files
from review.sandbox.protocol import Caps, Job, JobResult, Places
from review.sandbox.supervise import supervise

_JOB_MARK = "CUPPER_JOB"


@dataclass(frozen=True)
class NoSandbox:
    caps: Caps
    name: str = "none"
    max_jobs: int = 1  # jobs share the host's ports and one copy of the tree

    def open(self, folder: Path, seen_at: Path | None) -> "PlainWorkspace":
        return PlainWorkspace(folder, self.caps)


class PlainWorkspace:
    def __init__(self, folder: Path, caps: Caps) -> None:
        self._folder, self._caps = folder, caps
        self._job = folder.with_name(f"{folder.name}-job")
        self._backup: Backup | None = None
        self.places = Places(folder / "tree", folder / "tools", self._job / "in", self._job / "out")

    def add_installed(self, folder: Path) -> None:
        copy_missing(folder, self._folder)

    def run(self, job: Job, deadline: Deadline) -> JobResult:
        if self._backup:
            self._backup.restore()
        for path, folder in job.view.borrowed.items():
            if not os.path.lexists(self.places.tree / path):
                (self.places.tree / path).symlink_to(folder)
        if job.keeps_changes:
            self._backup = None
        elif self._backup is None:
            self._backup = Backup.of(self._folder)
        remove(self._job)
        for name in ("in", "out", "tmp"):
            (self._job / name).mkdir(parents=True)
        write_files(self.places.inputs, job.inputs, 0o755)
        write_files(self.places.tree, job.files)

        mark = uuid.uuid4().hex
        variables = {**_users_variables(), "TMPDIR": str(self._job / "tmp"), **job.variables, _JOB_MARK: mark}
        variables["PATH"] = os.pathsep.join(filter(None, [job.variables.get("PATH"), os.environ.get("PATH")]))
        variables["PYTHONDONTWRITEBYTECODE"] = "1"  # a borrowed environment is the user's, and writable here
        arguments = ["/bin/sh", "-c", f"cd {shlex.quote(str(self.places.tree))} || exit\n{job.script}"]
        try:
            writable = [self.places.outputs, self._folder, self.places.inputs, self._job / "tmp"]
            result = supervise(arguments, variables, writable, self._caps, job, deadline)
        finally:
            _kill_marked(mark)
        return replace(result, outputs=read_outputs(self.places.outputs))


def _users_variables() -> dict[str, str]:
    """Without Cupper's own secrets, and without what would point the tests at the original checkout."""
    dropped = ("CUPPER_", "GITHUB_TOKEN", "GH_TOKEN", "GIT_", "PYTEST_", "PYTHONPATH", "VIRTUAL_ENV")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)}


def _kill_marked(mark: str) -> None:
    """A daemon leaves its parent's process tree, but keeps the job's environment."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.environ().get(_JOB_MARK) == mark:
                process.kill()
