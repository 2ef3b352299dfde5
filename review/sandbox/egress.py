"""Which hosts an installation may reach, and for what."""

import ipaddress
import socket
from dataclasses import dataclass, replace
from fnmatch import fnmatch

HTTPS_PORT = 443
# These contact whatever host a module's name spells, so they are open only to projects that use Go.
_GO_REGISTRIES = ("proxy.golang.org", "sum.golang.org")
REGISTRIES = (
    *("pypi.org", "pypi.python.org", "files.pythonhosted.org", "download.pytorch.org"),
    *("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "npm.jsr.io", "nodejs.org"),
    *("index.crates.io", "static.crates.io", "static.rust-lang.org"),
    *("repo.maven.apache.org", "repo1.maven.org", "maven.google.com", "dl.google.com"),
    *("plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org", "downloads.gradle.org"),
    *("conda.anaconda.org", "rubygems.org", "index.rubygems.org", "api.nuget.org"),
    *_GO_REGISTRIES,
)
# Where registries redirect for large files. Anyone can own a path there, so a job cannot ask for one itself.
_REGISTRY_STORAGE = (
    *("storage.googleapis.com", "download-r2.pytorch.org"),
    *("github.com", "objects.githubusercontent.com", "release-assets.githubusercontent.com"),
)
_INTERNAL_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
        *("::/3", "2002::/16", "fc00::/7", "fe80::/9", "ff00::/8"),
    )
]

Address = tuple[str, int]


class Denied(Exception):
    """The message names the host, and the entry that would allow it."""

    def __init__(self, request: str, host: str, port: int, is_internal: bool = False) -> None:
        name = f"[{host}]" if ":" in host else host
        entry = f"{name}:{port}" if is_internal or port != HTTPS_PORT else name
        super().__init__(
            f"the sandbox refused {request} {entry} (to allow it, add it to CUPPER_INSTALL_HOSTS, "
            "whose default is `registries`)"
        )


def is_internal(address: str) -> bool:
    """Whether it can belong to this host, its network or its cloud's metadata service."""
    return any(ipaddress.ip_address(address) in network for network in _INTERNAL_NETWORKS)


@dataclass(frozen=True)
class Egress:
    # Named by the operator, and open to any request:
    trusted: frozenset[Address] = frozenset()  # wherever they are
    public_hosts: tuple[str, ...] = ()  # patterns: HTTPS at public addresses only
    # Open to downloads alone:
    registries: tuple[str, ...] = REGISTRIES
    mirrors: frozenset[Address] = frozenset()  # wherever they are

    upstream: Address | None = None  # the operator's own proxy

    @property
    def download_hosts(self) -> frozenset[Address]:
        registries = {(host, HTTPS_PORT) for host in self.registries if not self._is_named(host)}
        return (self.mirrors | registries) - self.trusted

    def for_project(self, mirrors: frozenset[Address], uses_go: bool) -> "Egress":
        registries = tuple(host for host in self.registries if uses_go or host not in _GO_REGISTRIES)
        return replace(self, registries=registries, mirrors=mirrors)

    def allows(self, host: str, port: int) -> bool:
        is_listed = port == HTTPS_PORT and (host in self.registries or self._is_named(host))
        return is_listed or (host, port) in self.trusted | self.mirrors

    def route(self, host: str, port: int, redirected_by: Address | None = None) -> Address:
        """Where to connect: the very address that was checked, so that a second look-up cannot differ."""
        if (host, port) in self.trusted | self.mirrors:
            return host, port
        is_storage = redirected_by in self.mirrors or (redirected_by and host in _REGISTRY_STORAGE)
        # Before any look-up, as a name can carry data to its own DNS server.
        if not (self.allows(host, port) or (is_storage and port == HTTPS_PORT)):
            raise Denied("a connection to", host, port)
        try:
            addresses = [
                str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            ]
        except socket.gaierror:
            if self.upstream is None:
                raise
            addresses = []  # behind a proxy, public names often do not resolve
        if any(map(is_internal, addresses)):
            raise Denied("a connection to the internal host", host, port, is_internal=True)
        return self.upstream or (min(addresses, key=lambda address: ":" in address), port)

    def _is_named(self, host: str) -> bool:
        return any(fnmatch(host, pattern) for pattern in self.public_hosts)
