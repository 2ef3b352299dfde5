"""Steps in where a program asks unittest for the tests, which is before Django makes its test databases."""

from __future__ import annotations

from typing import Any, Callable  # noqa: UP035 (Python 3.8)
from unittest import TestLoader

_LOADERS = ("discover", "loadTestsFromName", "loadTestsFromModule", "loadTestsFromTestCase")


def replace_loading(load: Callable[[], Any]) -> Callable[[], None]:
    """Returns a function that undoes it."""
    usual = {name: getattr(TestLoader, name) for name in _LOADERS}
    for name in usual:
        setattr(TestLoader, name, lambda *arguments, **keywords: load())

    def restore() -> None:
        for name, method in usual.items():
            setattr(TestLoader, name, method)

    return restore
