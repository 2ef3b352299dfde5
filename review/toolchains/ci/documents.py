"""YAML in the tree, as strings, lists and tables, of which none can be relied on to have its usual shape."""

from functools import lru_cache
from typing import Any

import yaml

from review.common.texts import as_text
from review.toolchains.project import Tree

MAX_FILE_BYTES = 200_000


def load(tree: Tree, path: str) -> dict[str, Any] | None:
    """None where it cannot be read."""
    content = tree.read(path)
    return None if content is None or len(content) > MAX_FILE_BYTES else _parsed(content)


@lru_cache(maxsize=64)
def _parsed(content: bytes) -> dict[str, Any] | None:
    try:
        return table(yaml.load(as_text(content), yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        return None


def table(value: object) -> dict[str, Any]:
    """With what its merge key brings in."""
    own = value if isinstance(value, dict) else {}
    merged = [each for each in items(own.get("<<")) if isinstance(each, dict)]
    return {key: each for part in (*merged, own) for key, each in part.items() if key != "<<"}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts(value: object) -> dict[str, str]:
    return {key: each for key, each in table(value).items() if isinstance(each, str)}
