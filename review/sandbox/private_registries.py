"""Registries and git hosts that need credentials, and which repositories may use them."""

import re
import shlex
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from urllib.parse import quote, unquote, urlsplit

from review.common.redaction import MIN_SECRET_LENGTH
from review.sandbox.git_hosts import GIT_HOSTS, is_git_request

SETTING = "CUPPER_PRIVATE_REGISTRIES"
MAY_BE_PRIVATE = f"if it is private, add the URL that serves it and its credentials to {SETTING}"
_KEYS = ("repositories", "token", "user", "password", "forks", "index", "scopes")
_SWITCHES = {"true": True, "false": False}
# Servers differ in how they read these, and one reading may lead out of a prefix.
_AMBIGUOUS_PATH = re.compile(r"/\.\.|[%\\;]|[^ -~]")

Address = tuple[str, int]


def host_and_port(url: str) -> Address:
    parts = urlsplit(url)
    return parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)


@dataclass(frozen=True)
class PrivateRegistry:
    url: str
    token: str = field(default="", repr=False)
    user: str = field(default="", repr=False)  # some registries take a token here
    password: str = field(default="", repr=False)
    repositories: tuple[str, ...] = ()  # patterns
    allows_forks: bool = False
    # For a project that does not name the registry itself:
    is_index: bool = False  # Python's installers search it
    scopes: tuple[str, ...] = ()  # npm gets these from it
    source: str = SETTING  # where the operator wrote it

    @property
    def prefix(self) -> str:
        """A Python index keeps its files beside `simple`, not below it."""
        return re.sub(r"/\+?simple/$", "/", _comparable_path(self.url))

    def covers(self, url: str) -> bool:
        if (urlsplit(url).scheme, host_and_port(url)) != (urlsplit(self.url).scheme, host_and_port(self.url)):
            return False
        path = _comparable_path(url)
        return path.startswith(self.prefix) and not _AMBIGUOUS_PATH.search(path)

    def authorization(self, url: str) -> str | None:
        if self.token and not is_git_request(url):  # git hosts take a token only as a password
            return f"Bearer {self.token}"
        return f"Basic {self._basic}" if self.token or self.user or self.password else None

    @property
    def secrets(self) -> set[str]:
        """In each form that a server might repeat."""
        secret = self.token or self.password or self.user
        if not secret:
            return set()
        forms = {secret, quote(secret, safe=""), secret.replace("/", "\\/"), _base64(secret), self._basic}
        return {form for form in forms if len(form) >= MIN_SECRET_LENGTH}

    @property
    def _basic(self) -> str:
        user = self.user or ("x-access-token" if self.token else "")
        return _base64(f"{user}:{self.token or self.password}")


@dataclass(frozen=True)
class Recipient:
    """Whose code the packages are installed for."""

    repository: str = ""  # OWNER/NAME on GitHub, HOST/PATH elsewhere, and empty for a clone with no origin
    is_pull_request: bool = False
    is_fork: bool = False

    def is_listed_for(self, registry: PrivateRegistry) -> bool:
        return any(fnmatchcase(self.repository.lower(), each) for each in registry.repositories)

    def may_use(self, registry: PrivateRegistry) -> bool:
        return self.is_listed_for(registry) and (registry.allows_forks or not self.is_fork)


@dataclass(frozen=True)
class PrivateAccess:
    """The operator's private registries, as one repository may use them."""

    registries: tuple[PrivateRegistry, ...] = ()
    recipient: Recipient = Recipient()

    @property
    def granted(self) -> list[PrivateRegistry]:
        return list(filter(self.recipient.may_use, self.registries))

    @property
    def addresses(self) -> frozenset[Address]:
        return frozenset(host_and_port(registry.url) for registry in self.granted)

    @property
    def cache_key(self) -> tuple[object, ...]:
        """What is installed with credentials is one repository's own, and outlasts the credentials."""
        granted = [(each.url, each.is_index, each.scopes) for each in self.granted]
        return (self.recipient, granted) if granted else ()

    def registry_for(self, url: str) -> PrivateRegistry | None:
        covering = (registry for registry in self.granted if registry.covers(url))
        return max(covering, key=lambda registry: len(registry.prefix), default=None)

    def why_unused(self, address: Address, url: str | None = None) -> str | None:
        """Why a request got none of the credentials that the operator has for its host."""
        at_host = [each for each in self.registries if host_and_port(each.url) == address]
        covering = [each for each in at_host if url is None or each.covers(url)]
        if any(map(self.recipient.is_listed_for, covering)):
            return f"a fork's pull request may use it only if its entry in {SETTING} has forks=true"
        if covering:
            return f"add {self.recipient.repository or '*'} to the repositories of its entry in {SETTING}"
        if address in self.addresses:
            return f"no URL in {SETTING} covers that address; add one, or shorten the one for this host"
        return None


def parse_registries(text: str) -> tuple[PrivateRegistry, ...]:
    """Each entry is a URL and then KEY=VALUE words. An error repeats none of them, as any may be a secret."""
    try:
        words = shlex.split(text)
    except ValueError:
        raise ValueError("has a quote that is not closed") from None
    entries: list[list[str]] = []
    for word in words:
        if word.startswith(("https://", "http://")):
            entries.append([])
        if not entries:
            raise ValueError("must start with a URL, as in https://HOST/PATH token=TOKEN repositories=acme/*")
        entries[-1].append(word)
    registries = []
    for number, (url, *options) in enumerate(entries, 1):
        try:
            registries.append(_parse_entry(url, options))
        except ValueError as error:
            raise ValueError(f"has an error in entry {number}: {error}") from None
    return tuple(registries)


def is_plain_url(url: str) -> bool:
    """With a host, and with no credentials or query, so that it may be shown."""
    try:
        return bool(
            re.fullmatch(r"https?://[\w.:\[\]-]+(/[^\s?#]*)?", url, re.ASCII) and host_and_port(url)[0]
        )
    except ValueError:
        return False


def _parse_entry(url: str, words: Iterable[str]) -> PrivateRegistry:
    if not is_plain_url(url):
        raise ValueError("the URL takes only a host, a port and a path; use token=, or user= and password=")
    options: dict[str, str] = {}
    for key, _, value in (word.partition("=") for word in words):
        if key not in _KEYS or key in options:
            raise ValueError(f"after the URL come KEY=VALUE words, each once, for {', '.join(_KEYS)}")
        if not value:
            raise ValueError(f"{key}= is empty")
        options[key] = value
    repositories, scopes = (_listed(options.get(key, "")) for key in ("repositories", "scopes"))
    if not repositories or not all(each == "*" or "/" in each for each in repositories):
        raise ValueError("say who may use it, as in repositories=acme/shop,acme-labs/* or repositories=*")
    if "password" in options and ("token" in options or "user" not in options):
        raise ValueError("give either token=, or user= and password=")
    if not re.fullmatch(r"[!-~]*", options.get("token", "")):
        raise ValueError("the token has a space or a character that is not ASCII")
    if not all(re.fullmatch(r"@[\w.-]+", scope) for scope in scopes):
        raise ValueError("scopes are written as in scopes=@acme,@acme-labs")
    forks, index = (_SWITCHES.get(options.get(key, "false")) for key in ("forks", "index"))
    if forks is None or index is None:
        raise ValueError("forks= and index= take true or false")
    token, user, password = (options.get(key, "") for key in ("token", "user", "password"))
    return PrivateRegistry(url, token, user, password, repositories, forks, index, scopes)


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.lower().replace(",", " ").split())


def _comparable_path(url: str) -> str:
    """npm writes `@scope%2fname`, and a repository is the same with or without `.git`."""
    parts = urlsplit(url)
    path = f"{unquote(parts.path).rstrip('/')}/"
    path = re.sub(r"(?<=\w)\.git/", "/", path)
    return path.lower() if parts.hostname in GIT_HOSTS else path


def _base64(text: str) -> str:
    return b64encode(text.encode(errors="surrogateescape")).decode()
