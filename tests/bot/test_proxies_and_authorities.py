"""The usual variables work for the model, GitHub's API and git alike."""

import os
import socket
import socketserver
import threading
from pathlib import Path

import certifi
import pytest

from bot.github.access import new_client
from bot.github.fetch import transport_settings
from bot.settings import read_settings
from review.change.git import run_git
from review.common.authorities import trusted_authorities
from review.common.deadline import Deadline
from review.common.errors import InputError, ModelError
from review.llm.endpoint import EndpointModel
from review.sandbox.certificates import JobAuthority
from tests.support.serving import Server


class Everything(Server):
    """Just enough of a model server, GitHub's API and an empty git repository."""

    def answer(self, request):
        return 200, b"" if ".git/" in request.path else {"data": [{"id": "m"}], "login": "a"}


class Socks(socketserver.StreamRequestHandler):
    """Takes a SOCKS5 client's request for an IPv4 address, and then answers in that host's place."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.ports.append(int.from_bytes(self.rfile.read(10)[-2:]))
        self.wfile.write(b"\5\0\0\1" + socket.inet_aton("127.0.0.1") + b"\0\0")
        self.server.host.finish_request(self.connection, self.client_address)


@pytest.fixture(autouse=True)
def no_variables(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE")) or name.startswith(("SSL_CERT", "GIT_SSL")):
            monkeypatch.delenv(name)


def reach_all(origin, monkeypatch):
    monkeypatch.setenv("CUPPER_GITHUB_API_URL", origin)
    settings, remote = read_settings(), f"{origin}/a.git"
    assert EndpointModel(f"{origin}/v1", None, None, Deadline()).name == "m"
    assert new_client(settings, None).get_user().login == "a"
    run_git(Path("/"), "ls-remote", remote, settings=transport_settings(settings, remote, None))


@pytest.mark.quick_cases("SSL_CERT_FILE")
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_beside_the_public_ones(variable, tmp_path, monkeypatch):
    authority, server, file = JobAuthority(["127.0.0.1"]), Everything(), tmp_path / "0123abcd.0"
    file.write_bytes(authority.files(with_real_authorities=False)["authorities.pem"])
    server._server.socket = authority.server_context.wrap_socket(server._server.socket, server_side=True)
    origin = server.origin.replace("http", "https")
    with server:
        with pytest.raises(ModelError, match="CERTIFICATE_VERIFY_FAILED"):
            EndpointModel(f"{origin}/v1", None, None, Deadline())
        monkeypatch.setenv(variable, str(tmp_path if variable.endswith("DIR") else file))
        monkeypatch.setenv("CURL_CA_BUNDLE", str(tmp_path / "gone.pem"))
        reach_all(origin, monkeypatch)
    assert trusted_authorities().count("BEGIN") == certifi.contents().count("-----BEGIN") + 1


def test_a_socks_proxy_is_used(monkeypatch):
    with Everything() as server, socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.ports, proxy.host = [], server._server
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.server_address[1]}")
        reach_all(server.origin, monkeypatch)
        proxy.shutdown()
    assert proxy.ports == [server.port] * len(server.received)


def test_a_proxy_of_an_unknown_kind_matters_only_where_it_would_be_used(model, monkeypatch):
    monkeypatch.setenv("all_proxy", f"socks://user:hidden@127.0.0.1:{model.port}")
    with pytest.raises(InputError, match="ALL_PROXY") as raised:
        EndpointModel(model.url, None, None, Deadline())
    assert "hidden" not in str(raised.value)
    monkeypatch.setenv("NO_PROXY", "fd00::/8,127.0.0.0/8")
    assert EndpointModel(model.url, None, None, Deadline()).name == "scripted"
