"""Each role's prompt version, which tells whether an adapter or a calibration still fits.

It is stored as one string: `critic:VERSION selector:VERSION editor:VERSION`, or one version that all share.
"""

import hashlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import get_args

from jinja2 import meta

from review.common.fences import fenced
from review.llm.protocol import Role
from review.prompts.code_digest import digest_of_code
from review.prompts.templates import bare_patch, templates_of
from review.prompts.unit import replies, selector

ROLES: tuple[Role, ...] = get_args(Role)
_TEMPLATES: dict[Role, tuple[str, ...]] = {
    "critic": ("critic", "explainer", "prober"),
    "selector": ("selector",),
    "editor": ("editor", "across", "instructed", "tester"),
}
_PARSERS: dict[Role, tuple[Callable[..., object], ...]] = {
    "critic": (replies.feedback_pattern, replies.parse_feedback),
    "selector": (selector.probability_of_yes,),
    "editor": (
        replies.edit_pattern,
        replies.parse_edit,
        replies.parse_parts,
        replies.parse_file,
        replies.declines,
    ),
}

# 0.1.0 had one version for all roles, and a role keeps it for as long as its digest is this one.
# After a refactoring that leaves a parser's behaviour alone, put the new digest here, or adapters are lost.
FIRST_VERSION = "a3ae353299c6"
_FIRST_DIGESTS: dict[Role, str] = {
    "critic": "a8df01cf4cd4",
    "selector": "57431d568b26",
    "editor": "6e2a03f73897",
}


@cache
def version_of(role: Role) -> str:
    """It covers the role's templates, those that they extend, the templates' filters, and its parsers."""
    parts = [source for name in ("system", *_TEMPLATES[role]) for source in _template_sources(f"{name}.j2")]
    functions = (fenced, bare_patch, *_PARSERS[role])
    for module in dict.fromkeys(map(inspect.getmodule, functions)):
        assert module is not None
        names = [each.__name__ for each in functions if each.__module__ == module.__name__]
        parts.append(digest_of_code(inspect.getsource(module), names))
    digest = hashlib.sha256("\0".join(parts).encode()).hexdigest()[:12]
    return FIRST_VERSION if digest == _FIRST_DIGESTS[role] else digest


def prompt_version(roles: Iterable[Role] = ROLES) -> str:
    """Today's, to be stored."""
    return join_versions({role: version_of(role) for role in roles})


def join_versions(versions: dict[Role, str]) -> str:
    if len(distinct := set(versions.values())) == 1:
        return distinct.pop()
    return " ".join(f"{role}:{versions[role]}" for role in ROLES if role in versions)


def version_in(stored: str, role: Role) -> str:
    own = (each.removeprefix(f"{role}:") for each in stored.split() if each.startswith(f"{role}:"))
    return next(own, stored)


def outdated_roles(stored: str, roles: Iterable[Role]) -> list[Role]:
    """Those of `roles` whose prompt has changed since `stored` was."""
    return [role for role in roles if version_in(stored, role) != version_of(role)]


def why_outdated(stored: str, roles: Iterable[Role]) -> str:
    """Empty where none of these roles' adapters is."""
    return "; ".join(
        f"the {role}'s adapter was trained on prompts of version {version_in(stored, role)}, and this "
        f"Cupper's are {version_of(role)}"
        for role in outdated_roles(stored, roles)
    )


def _template_sources(name: str) -> Iterator[str]:
    templates = templates_of(__package__)
    assert templates.loader is not None
    yield (source := templates.loader.get_source(templates, name)[0])
    for parent in filter(None, meta.find_referenced_templates(templates.parse(source))):
        yield from _template_sources(parent)
