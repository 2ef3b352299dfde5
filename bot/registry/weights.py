"""An adapter's files, between the database and a folder. Its name is their digest, so it never changes."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from sqlmodel import Session, col, select

from bot.store.database import Database
from bot.store.models import WeightsPart
from review.common.errors import InputError
from review.common.files import make_private_folder
from review.llm.adapters import CARD, CONFIG, REGISTERED, WEIGHTS, is_registered

FILES = (CONFIG, WEIGHTS, CARD)  # no pickle is ever stored or loaded
_PART_BYTES = 8 << 20


def name_for(folder: Path) -> str:
    whole = hashlib.sha256()
    for name in FILES:
        if not (folder / name).is_file():
            raise InputError(f"{folder} is not an adapter from `cupper train`: it has no {name}")
        with (folder / name).open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return REGISTERED + whole.hexdigest()[:20]


def parts_of(folder: Path, size: int) -> Iterator[tuple[str, int, bytes]]:
    for name in FILES:
        with (folder / name).open("rb") as file:
            for number, content in enumerate(iter(partial(file.read, size), b"")):
                yield name, number, content


def store(database: Database, session: Session, folder: Path) -> str:
    adapter = name_for(folder)
    for name, number, content in parts_of(folder, _PART_BYTES):
        database.insert(session, WeightsPart(adapter=adapter, file=name, number=number, content=content))
    return adapter


def unpacked(session: Session, adapter: str, parent: Path) -> Path:
    """The folder appears whole or not at all."""
    if not is_registered(adapter) or "/" in adapter:
        raise InputError(f"{adapter!r} is not the name of an adapter")
    if (folder := parent / adapter).is_dir():
        return folder
    make_private_folder(parent.parent)
    parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=parent, prefix=".part-"))
    try:
        for name in FILES:
            parts = select(WeightsPart.content).where(
                WeightsPart.adapter == adapter, WeightsPart.file == name
            )
            with (draft / name).open("wb") as file:
                file.writelines(
                    session.exec(parts.order_by(col(WeightsPart.number)).execution_options(yield_per=1))
                )
        if name_for(draft) != adapter:
            raise InputError(f"the registry no longer has the weights of {adapter}, or they are damaged")
        draft.chmod(0o755)  # vLLM may run as another user; the folder above decides who gets here
        with suppress(OSError):  # another job was first
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder
