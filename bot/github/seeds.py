"""Yesterday's copy of a repository, so that a job fetches only what is new.

A seed is never written to: it is linked into a job's folder, and replaced whole. No sandbox sees one.
"""

import os
import shutil
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from review.common.files import make_private_folder

FRESH_SECONDS = 24 * 3600
KEPT_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Seeds:
    folder: Path

    def plant(self, repository_id: int, destination: Path) -> bool:
        try:
            shutil.copytree(self.folder / str(repository_id), destination, copy_function=_link)
        except OSError:  # there is none, or it was replaced meanwhile
            shutil.rmtree(destination, ignore_errors=True)
            return False
        return True

    def keep(self, repository_id: int, source: Path) -> None:
        seed = self.folder / str(repository_id)
        if _age(seed) < FRESH_SECONDS:
            return
        unfinished = self._spare_name()
        with suppress(OSError):  # a job can do without
            make_private_folder(self.folder)
            shutil.copytree(source, unfinished, copy_function=_link)
            self.discard(repository_id)
            unfinished.rename(seed).touch()
        shutil.rmtree(unfinished, ignore_errors=True)

    def discard(self, repository_id: int) -> None:
        self._remove(self.folder / str(repository_id))

    def prune(self) -> None:
        for seed in self.folder.glob("*"):
            if _age(seed) > KEPT_SECONDS:
                self._remove(seed)

    def _remove(self, seed: Path) -> None:
        with suppress(OSError):
            shutil.rmtree(seed.rename(self._spare_name()))

    def _spare_name(self) -> Path:
        return self.folder / f"unfinished-{uuid.uuid4().hex}"


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except OSError:
        return float("inf")


def _link(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)
