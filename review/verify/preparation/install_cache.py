"""Installed dependencies, cached by the content of everything that the installer could see.

An installer runs the repository's code, so its output is trusted only for identical input. A pull request
that changes what the installer sees gets an entry of its own, and nothing writes to an entry again.
"""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from review.common.files import make_private_folder
from review.sandbox.files import remove
from review.sandbox.protocol import FolderWorkspace

FORMAT = 1
KEPT_UNUSED_SECONDS = 14 * 24 * 3600


@dataclass(frozen=True)
class InstallCache:
    folder: Path

    def entry(self, *inputs: object) -> Path:
        return self.folder / hashlib.sha256(ascii((FORMAT, inputs)).encode()).hexdigest()[:32]

    def fill(self, entry: Path, install: Callable[[Path], None]) -> None:
        """`install` is given a folder to make. If it raises, nothing is kept."""
        make_private_folder(self.folder)
        self._prune()
        scratch = Path(tempfile.mkdtemp(dir=self.folder, prefix="unfinished-")).resolve()
        try:
            install(scratch / "workspace")
            with suppress(OSError):  # another review got there first, with the same input
                (scratch / "workspace").rename(entry)
        finally:
            remove(scratch)

    def restore(self, entry: Path, workspace: FolderWorkspace) -> None:
        os.utime(entry)
        workspace.add_installed(entry)

    def _prune(self) -> None:
        for entry in self.folder.iterdir():
            with suppress(OSError):
                if time.time() - entry.stat().st_mtime > KEPT_UNUSED_SECONDS:
                    # Renamed first, so that half an entry is never taken for a whole one.
                    remove(entry.rename(entry.with_name(f"unfinished-{entry.name[-32:]}")))
