"""The only way out of the sandbox, open during installation alone: a proxy on a unix socket."""

import ipaddress
import os
import re
import selectors
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import urlsplit

HTTPS_PORT = 443
_MAX_REQUEST_HEAD = 65_536
_PATIENCE = 180
_INTERNAL_NETWORKS = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
        *("::/3", "2002::/16", "fc00::/7", "fe80::/9", "ff00::/8"),
    )
]


class Denied(Exception):
    pass


def is_internal(address: str) -> bool:
    """Whether it can belong to this host, its network or its cloud's metadata service."""
    return any(ipaddress.ip_address(address) in network for network in _INTERNAL_NETWORKS)


@dataclass(frozen=True)
class Egress:
    trusted: frozenset[tuple[str, int]] = frozenset()  # the operator's mirrors, wherever they are
    public_hosts: tuple[str, ...] = ("*",)  # patterns for other hosts: HTTPS at public addresses only
    upstream: tuple[str, int] | None = None  # the operator's own proxy

    def route(self, host: str, port: int) -> tuple[str, int]:
        """Where to connect: the very address that was checked, so that a second look-up cannot differ."""
        if (host, port) in self.trusted:
            return host, port
        if port != HTTPS_PORT or not any(fnmatch(host, pattern) for pattern in self.public_hosts):
            raise Denied
        try:
            addresses = [
                str(entry[4][0]) for entry in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            ]
        except socket.gaierror:
            if self.upstream is None:
                raise
            addresses = []  # behind a proxy, public names often do not resolve
        if any(map(is_internal, addresses)):
            raise Denied
        return self.upstream or (min(addresses, key=lambda address: ":" in address), port)


@contextmanager
def serving(egress: Egress, path: Path) -> Iterator[None]:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with suppress(OSError):
                _relay(egress, self.request)

    # By descriptor, as a socket's own path may be only about 100 bytes long.
    folder = os.open(path.parent, os.O_DIRECTORY)
    try:
        server = socketserver.ThreadingUnixStreamServer(f"/proc/self/fd/{folder}/{path.name}", Handler, False)
        server.daemon_threads, server.request_queue_size = True, 128
        server.server_bind()
    finally:
        os.close(folder)
    with server:
        path.chmod(0o666)
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _relay(egress: Egress, client: socket.socket) -> None:
    client.settimeout(_PATIENCE)
    received = b""
    while b"\r\n\r\n" not in received:
        chunk = client.recv(_MAX_REQUEST_HEAD)
        if not chunk or len(received) > _MAX_REQUEST_HEAD:
            return
        received += chunk
    head, _, rest = received.partition(b"\r\n\r\n")
    try:
        method, target, remainder = head.decode("latin-1").split(" ", 2)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        destination = egress.route(url.hostname or "", url.port or 80)
        server = socket.create_connection(destination, _PATIENCE)
    except (Denied, ValueError):
        client.sendall(b"HTTP/1.1 403 Not allowed by Cupper's sandbox\r\nContent-Length: 0\r\n\r\n")
        return
    except OSError:
        client.sendall(b"HTTP/1.1 502 Host not reachable\r\nContent-Length: 0\r\n\r\n")
        return
    with server:
        if destination == egress.upstream:
            tunnel = f"CONNECT {url.hostname}:{url.port} HTTP/1.1\r\nHost: {url.hostname}:{url.port}\r\n\r\n"
            server.sendall(tunnel.encode("latin-1") + rest)
        elif method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
            server.sendall(rest)
        else:
            # One request a connection, as the next could be meant for another host.
            remainder = re.sub(r"\r\n(proxy-)?connection:[^\r]*", "", remainder, flags=re.IGNORECASE)
            path = (url.path or "/") + (f"?{url.query}" if url.query else "")
            server.sendall(
                f"{method} {path} {remainder}\r\nConnection: close\r\n\r\n".encode("latin-1") + rest
            )
        _splice(client, server)


def _splice(one: socket.socket, other: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, (one, other))
        selector.register(other, selectors.EVENT_READ, (other, one))
        while ready := selector.select(_PATIENCE):
            for key, _ in ready:
                source, sink = key.data
                if not (chunk := source.recv(1 << 16)):
                    return
                sink.sendall(chunk)
