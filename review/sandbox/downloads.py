"""Downloads on a job's behalf.

A tunnel to a registry would be a way out: registries take uploads, and their CDNs serve whichever site a
Host header names. So each request is read here and made afresh, with nothing that a download does not need.
"""

import socket
import threading
from collections.abc import Callable
from contextlib import closing
from functools import cache

import h11
import httpx

from review.sandbox.certificates import operators_trust
from review.sandbox.egress import Denied, Egress
from review.sandbox.masking import masked_response
from review.sandbox.private_registries import Address, host_and_port
from review.sandbox.registry_errors import RegistryErrors

TIMEOUT_SECONDS = 180
_MAX_REDIRECTS = 10
_MAX_UNANSWERED = 1000
_MAX_GIT_REQUEST_BYTES = 1 << 20
_REQUEST_HEADERS = {
    *(b"accept", b"accept-encoding", b"authorization", b"cache-control", b"user-agent"),
    *(b"range", b"if-range", b"if-modified-since", b"if-none-match"),
    *(b"git-protocol", b"content-type", b"content-encoding"),
}
_CONNECTION_HEADERS = {b"connection", b"keep-alive", b"transfer-encoding", b"upgrade", b"alt-svc"}
_REPLACED_WITH_CREDENTIALS = {b"authorization", b"accept-encoding", b"range", b"if-range"}
# Someone who is logged in to a git host, or who owns a repository there, may see these in its logs.
_REPLACED_AT_GIT_HOSTS = {b"authorization", b"user-agent"}

Headers = list[tuple[bytes, bytes]]


class Downloader:
    def __init__(self, egress: Egress, report: Callable[[str], None]) -> None:
        self._egress, self._report = egress, report
        self._route, self._trust = cache(egress.route), cache(operators_trust)
        self._transports: dict[bool, httpx.HTTPTransport] = {}
        self._lock = threading.Lock()
        self._unanswered: dict[httpx.URL, str] = {}
        self.errors = RegistryErrors(egress.private)

    @property
    def unreached(self) -> list[str]:
        """Installers try again, and a download that then came through has cost the job nothing."""
        with self._lock:
            return list(dict.fromkeys(self._unanswered.values()))

    def close(self) -> None:
        with self._lock:
            for transport in self._transports.values():
                transport.close()

    def serve(self, client: socket.socket, scheme: str, address: Address, received: bytes = b"") -> None:
        """Answers a tunnel's requests; or just the one `received`, as the next may be for another host."""
        connection = h11.Connection(h11.SERVER)
        if received:
            connection.receive_data(received)
        while isinstance(request := _next_event(connection, client), h11.Request):
            url = _url(scheme, address, request.target)
            try:
                body = self._body(request, address, connection, client)
                response, secrets = self._fetch(request, body, url)
            except Denied as refusal:
                self._report(str(refusal))
                client.sendall(refusal_response(refusal))
                return
            except (httpx.TransportError, socket.gaierror) as error:
                with self._lock:
                    if len(self._unanswered) < _MAX_UNANSWERED:
                        self._unanswered[url] = f"{address[0]} could not be reached: {error}"
                client.sendall(UNREACHABLE)
                return
            with self._lock:
                self._unanswered.pop(url, None)
            self.errors.record(str(url), response.status_code)
            with closing(response):
                shown = masked_response(response, secrets) if secrets else response
                _answer(shown, connection, client, is_last=bool(received))
            if connection.our_state is not h11.DONE:
                return
            connection.start_next_cycle()

    def _body(
        self, request: h11.Request, address: Address, connection: h11.Connection, client: socket.socket
    ) -> bytes:
        # Git fetches with a POST, and Cargo's mirrors can be git repositories.
        is_git_fetch = (
            request.method == b"POST"
            and (address in self._egress.mirrors or address[0] not in self._egress.registries)
            and request.target.partition(b"?")[0].endswith(b"/git-upload-pack")
            and (b"content-type", b"application/x-git-upload-pack-request") in request.headers
        )
        upload = Denied("a request other than a download to", *address)
        if request.method not in (b"GET", b"HEAD") and not is_git_fetch:
            raise upload
        body = bytearray()
        while isinstance(event := _next_event(connection, client), h11.Data):
            body += event.data
            if not is_git_fetch or len(body) > _MAX_GIT_REQUEST_BYTES:
                raise upload
        return bytes(body)

    def _fetch(self, request: h11.Request, body: bytes, url: httpx.URL) -> tuple[httpx.Response, set[str]]:
        """With the secrets that were sent. A redirect that the job may not follow itself is followed here."""
        origin, method, private = host_and_port(str(url)), request.method.decode(), self._egress.private
        if not self._egress.allows_download(str(url)):
            raise Denied("a download from", *origin, advice=private.why_unused(origin, str(url)))
        headers = [(name, value) for name, value in request.headers if name in _REQUEST_HEADERS]
        secrets: set[str] = set()
        for hop in range(_MAX_REDIRECTS + 1):
            if registry := private.registry_for(str(url)):
                secrets |= registry.secrets
            outgoing = httpx.Request(method, url, headers=self._headers_for(str(url), headers), content=body)
            response = self._send(outgoing, origin if hop else None)
            if body or not response.has_redirect_location:
                break
            url = url.join(response.headers["location"])
            if hop == _MAX_REDIRECTS or (hop == 0 and self._egress.allows_download(str(url))):
                break
            response.close()
            headers = _without(headers, {b"authorization", *(_REPLACED_WITH_CREDENTIALS if secrets else ())})
        return response, secrets

    def _headers_for(self, url: str, headers: Headers) -> Headers:
        registry = self._egress.private.registry_for(url)
        if authorization := registry and registry.authorization(url):
            added = [(b"authorization", authorization.encode()), (b"accept-encoding", b"gzip")]
            return _without(headers, _REPLACED_WITH_CREDENTIALS) + added
        host, port = host_and_port(url)
        if host in self._egress.git_hosts and not self._egress.allows(host, port):
            return [*_without(headers, _REPLACED_AT_GIT_HOSTS), (b"user-agent", b"git/2 (Cupper)")]
        return headers

    def _send(self, request: httpx.Request, redirected_by: Address | None) -> httpx.Response:
        request.extensions["timeout"] = httpx.Timeout(TIMEOUT_SECONDS).as_dict()
        upstream = self._egress.upstream
        is_proxied = self._route(*host_and_port(str(request.url)), redirected_by) == upstream
        with self._lock:
            if is_proxied not in self._transports:
                self._transports[is_proxied] = httpx.HTTPTransport(
                    self._trust(),
                    limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
                    proxy=_url("http", upstream, b"/") if upstream and is_proxied else None,
                )
        return self._transports[is_proxied].handle_request(request)


UNREACHABLE = b"HTTP/1.1 502 Host not reachable\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


def refusal_response(refusal: Exception) -> bytes:
    body = f"{refusal}\n".encode()
    head = (
        b"HTTP/1.1 403 Not allowed by Cupper's sandbox\r\nConnection: close\r\nContent-Type: text/plain\r\n"
    )
    return head + b"Content-Length: %d\r\n\r\n" % len(body) + body


def _next_event(connection: h11.Connection, client: socket.socket) -> object:
    while (event := connection.next_event()) is h11.NEED_DATA:
        connection.receive_data(client.recv(1 << 16))
    return event


def _answer(
    response: httpx.Response, connection: h11.Connection, client: socket.socket, is_last: bool
) -> None:
    headers = [
        (name, value) for name, value in response.headers.raw if name.lower() not in _CONNECTION_HEADERS
    ]
    headers += [(b"Connection", b"close")] if is_last else []
    head = h11.Response(status_code=response.status_code, headers=headers, reason=response.reason_phrase)
    client.sendall(connection.send(head))
    for chunk in response.iter_raw():
        client.sendall(connection.send(h11.Data(chunk)))
    client.sendall(connection.send(h11.EndOfMessage()))


def _url(scheme: str, address: Address, target: bytes) -> httpx.URL:
    """Of the job's own words, only the path and the query are used."""
    path = target if target.startswith(b"/") else httpx.URL(target.decode()).raw_path
    return httpx.URL(scheme=scheme, host=address[0], port=address[1], raw_path=path)


def _without(headers: Headers, names: set[bytes]) -> Headers:
    return [(name, value) for name, value in headers if name not in names]
