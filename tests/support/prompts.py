"""Cupper as it would be with other templates."""

from contextlib import contextmanager
from unittest import mock

from jinja2 import ChoiceLoader, DictLoader

from review.prompts.templates import templates_of
from review.prompts.unit.versions import version_of

NEW_WORDS = "Look closely."


@contextmanager
def templates_replaced(sources):
    templates = templates_of("review.prompts.unit")
    version_of.cache_clear()
    try:
        # Jinja's cache is keyed by the loader.
        with mock.patch.object(templates, "loader", ChoiceLoader([DictLoader(sources), templates.loader])):
            yield
    finally:
        version_of.cache_clear()


def reworded(*names):
    """Each of these templates gains NEW_WORDS."""
    templates = templates_of("review.prompts.unit")
    sources = {f"{name}.j2": templates.loader.get_source(templates, f"{name}.j2")[0] for name in names}
    start = "{% block task %}"
    return templates_replaced(
        {
            name: text.replace(start, start + NEW_WORDS) if start in text else text + NEW_WORDS
            for name, text in sources.items()
        }
    )
