"""The operator's package mirrors, from the places where each installer keeps them, less any credentials."""

import configparser
import json
import os
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit
from xml.etree import ElementTree

from review.common.texts import as_text

URL = re.compile(r"https?://[^\s,|\"']+")
_PASSED_ON = (
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE"),
)
CERTIFICATE_VARIABLES = (
    *("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO", "REQUESTS_CA_BUNDLE"),
    "PIP_CERT",
)
_PIP_FILES = ("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf")


@dataclass(frozen=True)
class Mirrors:
    variables: dict[str, str] = field(default_factory=dict)
    folders: tuple[Path, ...] = ()  # local wheel folders and certificates
    maven: tuple[tuple[str, str], ...] = ()  # what each mirror stands in for, and its URL
    cargo: str = ""  # the source tables of a config.toml

    @property
    def hosts(self) -> frozenset[tuple[str, int]]:
        text = " ".join([*self.variables.values(), *(url for _, url in self.maven), self.cargo])
        urls = map(urlsplit, URL.findall(text))
        return frozenset(
            (url.hostname or "", url.port or (80 if url.scheme == "http" else 443)) for url in urls
        )


def read_mirrors() -> Mirrors:
    variables = mirror_variables()
    if certificates := next(filter(None, map(os.environ.get, CERTIFICATE_VARIABLES)), None):
        variables |= dict.fromkeys(CERTIFICATE_VARIABLES, certificates)
    maven = _maven()
    words = re.split(r"[\s,]+", " ".join([*variables.values(), *(url for _, url in maven)]))
    paths = {Path(word.removeprefix("file://")) for word in words}
    return Mirrors(
        {name: without_credentials(value) for name, value in variables.items()},
        tuple(sorted(path for path in paths if path.is_absolute() and path.exists())),
        maven,
        without_credentials(_cargo()),
    )


def mirror_variables() -> dict[str, str]:
    """With their credentials."""
    return _pip() | _npm() | {name: os.environ[name] for name in _PASSED_ON if os.environ.get(name)}


def read_npmrc() -> dict[str, str]:
    """The user's own, with its `${VARIABLE}`s filled in."""
    path = Path(os.environ.get("NPM_CONFIG_USERCONFIG") or "~/.npmrc").expanduser()
    try:
        text = as_text(path.read_bytes())
    except OSError:
        return {}
    text = re.sub(r"\$\{(\w+)\??\}", lambda found: os.environ.get(found[1], ""), text)
    settings = re.findall(r"^[ \t]*([^\s=;#]+)[ \t]*=[ \t]*(\S+)", text, re.MULTILINE)
    return {key: value.strip("\"'") for key, value in settings}


def without_credentials(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


def _pip() -> dict[str, str]:
    files = configparser.RawConfigParser()
    with suppress(configparser.Error, UnicodeError):
        files.read([*(Path(name).expanduser() for name in _PIP_FILES), os.environ.get("PIP_CONFIG_FILE", "")])

    def setting(name: str) -> list[str]:
        variable = os.environ.get(f"PIP_{name.upper().replace('-', '_')}")
        return (
            variable or files.get("install", name, fallback="") or files.get("global", name, fallback="")
        ).split()

    index, links = " ".join(setting("index-url")), setting("find-links")
    # A local index links to files elsewhere on the host, which the sandbox would not see.
    extra = " ".join(url for url in setting("extra-index-url") if URL.match(url))
    variables = {"UV_DEFAULT_INDEX": index, "UV_INDEX": extra, "UV_FIND_LINKS": ",".join(links)}
    variables |= {"PIP_INDEX_URL": index, "PIP_EXTRA_INDEX_URL": extra, "PIP_FIND_LINKS": " ".join(links)}
    return {name: value for name, value in variables.items() if value}


def _npm() -> dict[str, str]:
    registry = os.environ.get("npm_config_registry") or os.environ.get("NPM_CONFIG_REGISTRY")  # noqa: SIM112
    registry = registry or read_npmrc().get("registry")
    names = ("npm_config_registry", "pnpm_config_registry", "YARN_NPM_REGISTRY_SERVER", "BUN_CONFIG_REGISTRY")
    return dict.fromkeys(names, registry) if registry else {}


def _maven() -> tuple[tuple[str, str], ...]:
    try:
        mirrors = ElementTree.parse(Path("~/.m2/settings.xml").expanduser()).iterfind(".//{*}mirror")
    except (OSError, ElementTree.ParseError):
        return ()
    return tuple(
        (
            mirror.findtext("{*}mirrorOf", "*").strip(),
            without_credentials(mirror.findtext("{*}url", "").strip()),
        )
        for mirror in mirrors
    )


def _cargo() -> str:
    try:
        home = Path(os.environ.get("CARGO_HOME") or "~/.cargo").expanduser()
        sources = tomllib.loads(as_text((home / "config.toml").read_bytes())).get("source", {})
    except (OSError, ValueError):
        return ""
    return "".join(
        f"source.{json.dumps(name)}.{key} = {json.dumps(source[key])}\n"
        for name, source in sources.items()
        for key in ("registry", "replace-with")
        if key in source
    )
