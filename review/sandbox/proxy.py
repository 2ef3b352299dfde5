"""The only way out of the sandbox, open during installation alone: a proxy on a unix socket."""

import os
import re
import selectors
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

import h11
import httpx

from review.sandbox.certificates import JobAuthority
from review.sandbox.downloads import TIMEOUT_SECONDS, UNREACHABLE, Downloader, refusal_response
from review.sandbox.egress import HTTPS_PORT, Denied, Egress
from review.sandbox.private_registries import Address
from review.sandbox.protocol import JobResult

_MAX_REQUEST_HEAD = 65_536
_MAX_PROBLEMS = 3
_HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)  # a refusal repeats it to people
_CONNECTED = b"HTTP/1.1 200 Connected\r\n\r\n"
_TLS_HANDSHAKE = b"\x16"


class Proxy:
    """For one job."""

    def __init__(self, egress: Egress) -> None:
        self._egress, self._download_hosts = egress, egress.download_hosts
        self._authority = JobAuthority(host for host, _ in self._download_hosts if _HOST.fullmatch(host))
        self._downloader = Downloader(egress, self._report)
        self._problems: dict[str, None] = {}

    @property
    def problems(self) -> tuple[str, ...]:
        """The first few requests that were refused, or for which a registry could not be reached."""
        return (*self._problems, *self._downloader.unreached)[:_MAX_PROBLEMS]

    def explained(self, result: JobResult) -> JobResult:
        """With what went wrong on the network. A registry's refusal counts only if the job failed."""
        errors = self._downloader.errors.behind(result.output) if result.exit_code else []
        return replace(result, network_problems=(*self.problems, *errors))

    def certificate_files(self) -> dict[str, bytes]:
        return self._authority.files(bool(self._egress.trusted or self._egress.public_hosts))

    @contextmanager
    def serving(self, path: Path) -> Iterator[None]:
        handle = self._handle

        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                # Closing the connection tells an installer that its request was malformed or cut short.
                with suppress(OSError, ValueError, h11.ProtocolError, httpx.HTTPError, httpx.InvalidURL):
                    handle(self.request)

        # By descriptor, as a socket's own path may be only about 100 bytes long.
        folder = os.open(path.parent, os.O_DIRECTORY)
        try:
            server = socketserver.ThreadingUnixStreamServer(
                f"/proc/self/fd/{folder}/{path.name}", Handler, False
            )
            server.daemon_threads, server.request_queue_size = True, 128
            server.server_bind()
        finally:
            os.close(folder)
        with server, closing(self._downloader):
            path.chmod(0o666)
            server.server_activate()
            threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
            try:
                yield
            finally:
                server.shutdown()

    def _report(self, problem: str) -> None:
        if len(self._problems) < _MAX_PROBLEMS:
            self._problems[problem] = None

    def _handle(self, client: socket.socket) -> None:
        client.settimeout(TIMEOUT_SECONDS)
        received = b""
        while b"\r\n\r\n" not in received:
            chunk = client.recv(_MAX_REQUEST_HEAD)
            if not chunk or len(received) > _MAX_REQUEST_HEAD:
                return
            received += chunk
        method, target, _ = received.decode("latin-1").split(" ", 2)
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        address = url.hostname or "", url.port or (HTTPS_PORT if url.scheme == "https" else 80)
        if not _HOST.fullmatch(address[0]):
            return
        if address not in self._download_hosts:
            self._relay(client, url, address, received)
        elif method != "CONNECT":
            self._downloader.serve(client, url.scheme, address, received)
        else:
            client.sendall(_CONNECTED)
            if client.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
                with self._authority.server_context.wrap_socket(client, server_side=True) as secured:
                    self._downloader.serve(secured, "https", address)
            else:  # some installers open a tunnel even to a mirror that has no TLS
                self._downloader.serve(client, "http", address)

    def _relay(self, client: socket.socket, url: SplitResult, address: Address, received: bytes) -> None:
        """To a host that the operator has named, whatever the job sends."""
        try:
            destination = self._egress.route(*address)
            server = socket.create_connection(destination, TIMEOUT_SECONDS)
        except Denied as refusal:
            self._report(str(refusal))
            client.sendall(refusal_response(refusal))
            return
        except OSError:
            client.sendall(UNREACHABLE)
            return
        head, _, rest = received.partition(b"\r\n\r\n")
        method, _, remainder = head.decode("latin-1").split(" ", 2)
        with server:
            if destination == self._egress.upstream:
                tunnel = "CONNECT {0}:{1} HTTP/1.1\r\nHost: {0}:{1}\r\n\r\n".format(*address)
                server.sendall(tunnel.encode() + rest)
            elif method == "CONNECT":
                client.sendall(_CONNECTED)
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
        while ready := selector.select(TIMEOUT_SECONDS):
            for key, _ in ready:
                source, sink = key.data
                if not (chunk := source.recv(1 << 16)):
                    return
                sink.sendall(chunk)
