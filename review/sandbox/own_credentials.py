"""The credentials in the user's own pip, uv and npm settings, for a command that is run on their clone."""

import netrc
import os
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from review.sandbox.mirrors import URL, mirror_variables, read_npmrc, without_credentials
from review.sandbox.private_registries import PrivateRegistry, is_plain_url


def read_own_registries() -> tuple[PrivateRegistry, ...]:
    mirrors = list(dict.fromkeys(URL.findall(" ".join(mirror_variables().values()))))
    found = [*_in_mirrors(mirrors), *_in_npmrc(mirrors)]
    return tuple(replace(each, repositories=("*",)) for each in found if is_plain_url(each.url))


def _in_mirrors(urls: list[str]) -> Iterator[PrivateRegistry]:
    for url in urls:
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            parts = urlsplit(url)
            if parts.username or parts.password:
                user, password = unquote(parts.username or ""), unquote(parts.password or "")
                source = "your installer's settings"
                yield PrivateRegistry(without_credentials(url), "", user, password, source=source)
            elif login := netrc.netrc(os.environ.get("NETRC")).hosts.get(parts.hostname or ""):
                yield PrivateRegistry(url, "", login[0], login[2] or "", source="your .netrc")


def _in_npmrc(mirrors: list[str]) -> Iterator[PrivateRegistry]:
    settings = read_npmrc()
    scopes = {
        key.removesuffix(":registry"): url for key, url in settings.items() if key.endswith(":registry")
    }
    # A login is kept under a URL with no scheme.
    plain_http = tuple(
        f"{url.rstrip('/')}/" for url in (*mirrors, *scopes.values()) if url.startswith("http:")
    )
    logins = []
    for place in dict.fromkeys(key.rpartition(":")[0] for key in settings if key.startswith("//")):
        is_http = any(url.startswith(f"http:{place.rstrip('/')}/") for url in plain_http)
        registry = PrivateRegistry(f"{'http' if is_http else 'https'}:{place}", source="your .npmrc")
        with suppress(ValueError):
            if re.fullmatch(r"[!-~]+", token := settings.get(f"{place}:_authToken", "")):
                logins.append(replace(registry, token=token))
            elif pair := settings.get(f"{place}:_auth"):
                user, _, password = b64decode(pair).decode().partition(":")
                logins.append(replace(registry, user=user, password=password))
            elif encoded := settings.get(f"{place}:_password"):
                user = settings.get(f"{place}:username", "")
                logins.append(replace(registry, user=user, password=b64decode(encoded).decode()))
    logins = [login for login in logins if is_plain_url(login.url)]
    yield from logins
    for scope, url in scopes.items():
        if is_plain_url(url):
            covering = (login for login in logins if login.covers(url))
            anonymous = PrivateRegistry(url, source="your .npmrc")
            login = max(covering, key=lambda each: len(each.prefix), default=anonymous)
            yield replace(login, url=url, scopes=(scope,))
