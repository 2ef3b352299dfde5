"""The model's replies and the records of test runs, on disk, so that a change pays only for what is new."""

import json
import os
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bot.settings import Settings
from review.common.files import make_private_folder
from review.llm.client import Cache

KEPT_UNUSED_SECONDS = 14 * 24 * 3600
_PRUNE_EVERY_SECONDS = 24 * 3600


@dataclass(frozen=True)
class FolderCache:
    """One file for each key. A review can do without, so a fault here is only a miss."""

    folder: Path

    def get(self, key: str) -> Any:
        try:
            value = json.loads((self.folder / key).read_bytes())
            os.utime(self.folder / key)
        except (OSError, ValueError, RecursionError):
            return None
        return value

    def pop(self, key: str, default: None) -> None:
        with suppress(OSError):
            (self.folder / key).unlink()

    def __setitem__(self, key: str, value: Any) -> None:
        with suppress(OSError):
            with tempfile.NamedTemporaryFile("w", dir=self.folder, delete=False) as file:
                json.dump(value, file)
            Path(file.name).replace(self.folder / key)


def open_cache(settings: Settings) -> Cache:
    if not settings.caches_replies:
        return {}
    folder = settings.home / "replies-1"
    with suppress(OSError):
        make_private_folder(folder)
        stamp = folder / "pruned"
        if not stamp.exists() or _age(stamp) > _PRUNE_EVERY_SECONDS:
            stamp.touch()
            for path in folder.iterdir():
                if _age(path) > KEPT_UNUSED_SECONDS:
                    path.unlink()
    return FolderCache(folder)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime
