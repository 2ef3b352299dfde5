"""The indexes that a Python project names, where `uv pip install` would not find them by itself."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from review.sandbox.egress import REGISTRIES
from review.sandbox.mirrors import without_credentials
from review.sandbox.private_registries import host_and_port, is_plain_url
from review.toolchains.pipfile import pipfile_indexes
from review.toolchains.project import Project, dig

_PYPI = ("https://pypi.org/", "https://pypi.python.org/")
_INDEX_OPTION = re.compile(r"^\s*(?:-i|--index-url)[\s=]+(\S+)", re.MULTILINE)


@dataclass(frozen=True)
class _Index:
    url: str
    may_be_mirror: bool  # it takes PyPI's place, so PyPI or the operator's mirror may well do instead


def index_script(project: Project, requirements_files: list[str]) -> str:
    """Shell that has uv search them, ahead of the operator's."""
    manifest = project.table("pyproject.toml")
    settings = project.table("uv.toml") or dig(manifest, "tool", "uv") or {}
    options = (url for file in requirements_files for url in _INDEX_OPTION.findall(project.text(file)))
    indexes = [*_of_uv(project, settings), *_of_poetry(project), *(_Index(url, True) for url in options)]
    indexes += [] if requirements_files else [_Index(*source) for source in pipfile_indexes(project)]
    urls = dict.fromkeys(
        index.url
        for index in indexes
        if is_plain_url(plain := without_credentials(index.url)) and not plain.startswith(_PYPI)
        if not index.may_be_mirror or project.private.registry_for(plain)
    )
    script = f'export UV_INDEX={shlex.quote(" ".join(urls))}"${{UV_INDEX:+ $UV_INDEX}}"\n' if urls else ""
    # One of these may have a public package too, but at another version. With this strategy uv also goes on
    # to PyPI if it is refused, so only hashes would stop a stranger's package with a private one's name.
    are_public = all(host_and_port(url)[0] in REGISTRIES for url in urls)
    if urls and (are_public or project.has("uv.lock")):
        script += "export UV_INDEX_STRATEGY=unsafe-first-match\n"
    for index in settings.get("index", []):
        if index.get("authenticate") == "always":  # uv wants credentials, which the proxy then replaces
            name = re.sub(r"[^A-Z0-9]", "_", index.get("name", "").upper())
            script += f': "${{UV_INDEX_{name}_USERNAME=none}}" "${{UV_INDEX_{name}_PASSWORD=none}}"\n'
            script += f"export UV_INDEX_{name}_USERNAME UV_INDEX_{name}_PASSWORD\n"
    return script


def _of_uv(project: Project, settings: Mapping[str, Any]) -> Iterator[_Index]:
    """An export of the lock names no index, and nor does a requirement on the command line."""
    declared = settings.get("index", [])
    if project.has("uv.lock"):
        extra = [each["url"] for each in declared if not each.get("default")]
        extra = [
            without_credentials(url).rstrip("/") for url in (*extra, *settings.get("extra-index-url", []))
        ]
        for package in project.table("uv.lock").get("package", []):
            if url := dig(package, "source", "registry"):
                yield _Index(url, url.rstrip("/") not in extra)
        return
    sources = (dig(project.table("pyproject.toml"), "tool", "uv", "sources") or {}).values()
    named = {each.get("index") for source in sources for each in _as_list(source)} - {None}
    yield from (_Index(each["url"], False) for each in declared if each.get("name") in named)
    yield from (_Index(each["url"], True) for each in declared if each.get("default"))


def _of_poetry(project: Project) -> Iterator[_Index]:
    poetry = dig(project.table("pyproject.toml"), "tool", "poetry") or {}
    groups = (group.get("dependencies", {}) for group in poetry.get("group", {}).values())
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {}), *groups]
    entries = (entry for table in tables for options in table.values() for entry in _as_list(options))
    named = {entry.get("source") for entry in entries if isinstance(entry, dict)}
    locked = {dig(each, "source", "reference") for each in project.table("poetry.lock").get("package", [])}
    for source in poetry.get("source", []):
        is_supplement = source.get("priority") in ("supplemental", "secondary") or source.get("secondary")
        if "url" in source and (source["name"] in locked or not project.has("poetry.lock")):
            if source["name"] in named or is_supplement:
                yield _Index(source["url"], False)
            elif source.get("priority") != "explicit":
                yield _Index(source["url"], True)


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
