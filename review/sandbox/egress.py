"""Which hosts an installation may reach, and for what."""

import ipaddress
import socket
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch

from review.sandbox.git_hosts import GIT_HOSTS, is_repository_download
from review.sandbox.private_registries import SETTING, Address, PrivateAccess, host_and_port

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


class Denied(Exception):
    """The message names the host, and the entry that would allow it."""

    def __init__(
        self, request: str, host: str, port: int, is_internal: bool = False, advice: str | None = None
    ) -> None:
        name = f"[{host}]" if ":" in host else host
        entry = f"{name}:{port}" if is_internal or port != HTTPS_PORT else name
        advice = advice or (
            "to allow it, add it to CUPPER_INSTALL_HOSTS, whose default is `registries`; "
            f"for a private registry or git host, add its URL to {SETTING}"
        )
        super().__init__(f"the sandbox refused {request} {entry} ({advice})")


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
    # Open to some downloads alone:
    git_hosts: tuple[str, ...] = GIT_HOSTS  # of a public repository's content
    private: PrivateAccess = field(default_factory=PrivateAccess)  # below their URLs, wherever they are

    upstream: Address | None = None  # the operator's own proxy

    @property
    def download_hosts(self) -> frozenset[Address]:
        """Those whose requests the proxy reads. It cannot add credentials in a tunnel."""
        public = {(host, HTTPS_PORT) for host in self.registries + self.git_hosts if not self._is_named(host)}
        return ((self.mirrors | public) - self.trusted) | self.private.addresses

    def for_project(self, mirrors: frozenset[Address], uses_go: bool) -> "Egress":
        registries = tuple(host for host in self.registries if uses_go or host not in _GO_REGISTRIES)
        return replace(self, registries=registries, mirrors=mirrors)

    def allows_download(self, url: str) -> bool:
        address = host_and_port(url)
        if self.allows(*address) or self.private.registry_for(url):
            return True
        return self._is_git_host(*address) and is_repository_download(url)

    def allows(self, host: str, port: int) -> bool:
        """At any path."""
        is_listed = port == HTTPS_PORT and (host in self.registries or self._is_named(host))
        return is_listed or (host, port) in self.trusted | self.mirrors

    def route(self, host: str, port: int, redirected_by: Address | None = None) -> Address:
        """Where to connect: the very address that was checked, so that a second look-up cannot differ."""
        if (host, port) in self.trusted | self.mirrors:
            return host, port
        is_private = (host, port) in self.private.addresses
        is_storage = redirected_by in self.mirrors | self.private.addresses or (
            redirected_by and host in _REGISTRY_STORAGE
        )
        is_known = is_private or self.allows(host, port) or self._is_git_host(host, port)
        # Before any look-up, as a name can carry data to its own DNS server.
        if not (is_known or (is_storage and port == HTTPS_PORT)):
            raise Denied("a connection to", host, port, advice=self.private.why_unused((host, port)))
        try:
            addresses = [
                str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            ]
        except socket.gaierror:
            if self.upstream is None:
                raise
            addresses = []  # behind a proxy, public names often do not resolve
        if any(map(is_internal, addresses)):
            if is_private:
                return host, port
            raise Denied("a connection to the internal host", host, port, is_internal=True)
        return self.upstream or (min(addresses, key=lambda address: ":" in address), port)

    def _is_git_host(self, host: str, port: int) -> bool:
        return port == HTTPS_PORT and host in self.git_hosts

    def _is_named(self, host: str) -> bool:
        return any(fnmatch(host, pattern) for pattern in self.public_hosts)
