"""Pipenv's manifest and lock file, as standard requirements."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from review.toolchains.project import Project, SetupError

_SECTIONS = ("packages", "dev-packages")
_LOCK_SECTIONS = ("default", "develop")


def pipfile_entries(project: Project) -> dict[str, Mapping[str, Any]]:
    """By package. The lock's version or commit wins, and it adds what the others depend on."""
    manifest = project.table("Pipfile")
    try:
        lock = json.loads(project.text("Pipfile.lock") or "{}")
    except ValueError as error:
        raise SetupError(f"{project.path('Pipfile.lock')} cannot be read: {error}") from error
    tables = [
        *(manifest.get(name, {}) for name in _SECTIONS),
        *(lock.get(name, {}) for name in _LOCK_SECTIONS),
    ]
    return {
        name.lower().replace("_", "-"): entry if isinstance(entry, dict) else {"version": entry}
        for table in tables
        for name, entry in table.items()
    }


def pipfile_indexes(project: Project) -> Iterator[tuple[str, bool]]:
    """Each source's URL, and whether it is the first, which takes PyPI's place."""
    named = {entry.get("index") for entry in pipfile_entries(project).values()}
    for number, source in enumerate(project.table("Pipfile").get("source", [])):
        if number == 0 or source.get("name") in named:
            yield source["url"], number == 0
