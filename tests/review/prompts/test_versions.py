import inspect

import pytest

from review.context.calibration import Calibration, if_current
from review.prompts.code_digest import digest_of_code
from review.prompts.unit.versions import FIRST_VERSION, ROLES, outdated_roles, prompt_version, version_of
from tests.support.prompts import reworded, templates_replaced

CODE = """\
LIMIT = 10
def parse(text, *, strict=False):
    return [_clean(f"{each!r:>{LIMIT}} é") for each in text[1:] if each is not None]
def _clean(text):
    return text.strip('x')
def unrelated():
    return 1
"""


def test_the_prompts_are_those_that_the_release_trained_on():
    """Where this fails, users lose their adapters. See `_FIRST_DIGESTS`, and say so in the changelog."""
    assert prompt_version() == FIRST_VERSION == "a3ae353299c6"


@pytest.mark.parametrize(
    ("template", "roles"),
    [*((role, [role]) for role in ROLES), ("across", ["editor"]), ("unit", ROLES), ("system", ROLES)],
)
def test_a_template_is_in_the_version_of_the_roles_that_use_it(template, roles):
    before = prompt_version()
    measured = Calibration(threshold=0.5, precision=1, bar=1, opinions=1, cases=1, prompt_version=before)
    with reworded(template):
        after = prompt_version()
        assert outdated_roles(before, ROLES) == list(roles) and outdated_roles(after, ROLES) == []
        assert (if_current(measured) is not None) == (roles == ["editor"])
    assert outdated_roles(after, ROLES) == list(roles)


def test_a_new_template_is_in_no_version():
    before = prompt_version()
    with templates_replaced({"summary.j2": '{% extends "unit.j2" %}'}):
        assert prompt_version() == before


@pytest.mark.parametrize(
    ("old", "new", "roles"),
    [
        ("no problems?", "no issues?", ["critic"]),
        ("(yes|no)", "(yes|no|maybe)", ["selector"]),
        ("_BLOCK_FLAGS = re.IGNORECASE |", "_BLOCK_FLAGS =", ["editor"]),
        ("<think>", "<thought>", ["critic", "editor"]),
        ("None where the critic has nothing to say.", "Other words.", []),
    ],
)
def test_a_parser_is_in_the_version_of_its_role(old, new, roles, monkeypatch, request):
    before, read = prompt_version(), inspect.getsource
    monkeypatch.setattr(inspect, "getsource", lambda module: read(module).replace(old, new))
    version_of.cache_clear()
    request.addfinalizer(version_of.cache_clear)
    assert outdated_roles(before, ROLES) == roles


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("LIMIT = 10", "\n# Why.\nLIMIT = (\n    0xA  # ten\n)", True),
        ("'x'", '"x"', True),
        ("def _clean(text):", 'def _clean(text: str,) -> str:\n    """Words."""', True),
        ("return 1", "return 2", True),
        ("LIMIT = 10", "LIMIT = 11", False),
        ("'x'", "''", False),
        ("[1:]", "[:1]", False),
        ("strict=False", "strict=None", False),
    ],
)
def test_a_digest_follows_behaviour_and_is_the_same_on_every_python(old, new, is_same):
    assert digest_of_code(CODE, ["parse"]).startswith("8397f17f0c82")
    assert digest_of_code(CODE.replace(old, new), ["parse"]).startswith("8397f17f0c82") == is_same
