import http.client
import shutil
import socket
import ssl
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from review.common.deadline import Deadline
from review.sandbox.certificates import JobAuthority
from review.sandbox.egress import Denied, Egress
from review.sandbox.mounts import SYSTEM_PATH
from review.sandbox.protocol import PROXY_PORT, Job, View
from review.sandbox.proxy import Proxy
from tests.support.command import review
from tests.support.serving import Server
from tests.support.verifying import bubblewrap

LOOPBACK = "127.0.0.1"


class Mirror(Server):
    def __init__(self, authority=None):
        super().__init__()
        self.address = LOOPBACK, self.port
        if authority:
            self._server.socket = authority.server_context.wrap_socket(self._server.socket, server_side=True)

    def answer(self, request):
        if target := request.query("to", None):
            return 302, b"", {"Location": target}
        return 200, b"package"


@contextmanager
def proxying(egress, folder):
    """The proxy, and a function that sends it one request as an installer would."""
    proxy = Proxy(egress)
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.verify_flags |= ssl.VERIFY_X509_STRICT

    def ask(way, server, method="GET", path="/", body=None, headers=None):
        with closing(http.client.HTTPConnection(*server.address)) as client:
            client.sock = socket.socket(socket.AF_UNIX)
            client.sock.connect(str(folder / "proxy"))
            if way != "plain":
                client.sock.sendall(b"CONNECT %b:%d HTTP/1.1\r\n\r\n" % (LOOPBACK.encode(), server.port))
                if (status := int(client.sock.recv(4096).split()[1])) != 200:
                    return status, b""
            if way == "tls":
                trust.load_verify_locations(cadata=proxy.certificate_files()["authorities.pem"].decode())
                client.sock = trust.wrap_socket(client.sock, server_hostname=LOOPBACK)
            # The proxy may refuse, and hang up, before the body is sent.
            with suppress(BrokenPipeError, ssl.SSLEOFError):
                client.request(method, server.origin + path if way == "plain" else path, body, headers or {})
            with closing(http.client.HTTPResponse(client.sock, method=method)) as response:
                response.begin()
                return response.status, response.read()

    with proxy.serving(folder / "proxy"):
        yield proxy, ask


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """The operator's own, which has signed the mirror's certificate."""
    authority = JobAuthority([LOOPBACK])
    (tmp_path / "company.pem").write_bytes(authority.files(False)["authorities.pem"])
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
    return authority


@pytest.mark.parametrize("way", ["plain", "tunnel", "tls"])
def test_a_mirror_serves_downloads_and_takes_nothing(tmp_path, authority, way):
    with (
        Mirror(authority if way == "tls" else None) as mirror,
        Mirror() as other,
        proxying(Egress(registries=(), mirrors=frozenset({mirror.address})), tmp_path) as (proxy, ask),
    ):
        disguise = {"Host": "other.example", "X-HTTP-Method-Override": "PUT", "Accept": "text/html"}
        assert ask(way, mirror, path="/@a%2fb?v=1", headers=disguise) == (200, b"package")
        assert ask(way, mirror, "HEAD") == (200, b"")
        for method, body in (("PUT", b"code"), ("POST", b"code"), ("DELETE", None), ("GET", iter([b"code"]))):
            assert ask(way, mirror, method, body=body)[0] == 403
        assert ask(way, other)[0] == 403
        assert ask(way, mirror, path=f"/?to={other.origin}")[0] == 403
        assert ask(way, mirror, path="/?to=/moved")[0] == 302
        fetch = {"Content-Type": "application/x-git-upload-pack-request"}
        assert ask(way, mirror, "POST", "/index/git-receive-pack", b"code", fetch)[0] == 403
        assert ask(way, mirror, "POST", "/index/git-upload-pack", b"want", fetch)[0] == 200

    first = mirror.received[0]
    assert (first.path, first.query_string, first.headers["Accept"]) == ("/@a%2fb", "v=1", "text/html")
    assert (first.headers["Host"], first.headers["X-HTTP-Method-Override"]) == (mirror.origin[7:], None)
    assert ([each.body for each in mirror.received], other.received) == ([b""] * 4 + [b"want"], [])
    upload, stranger = proxy.problems
    assert f"other than a download to {mirror.origin[7:]}" in upload
    assert other.origin[7:] in stranger and "CUPPER_INSTALL_HOSTS" in stranger


def test_a_named_host_takes_any_request_and_a_mirrors_certificate_is_checked(tmp_path, authority):
    with Mirror(authority) as named, Mirror(JobAuthority([LOOPBACK])) as impostor:
        egress = Egress(frozenset({named.address}), registries=(), mirrors=frozenset({impostor.address}))
        with proxying(egress, tmp_path) as (proxy, ask):
            assert ask("tls", named, "PUT", body=b"code")[0] == 200
            assert ask("tls", impostor)[0] == 502
    assert "CERTIFICATE_VERIFY_FAILED" in proxy.problems[0] and impostor.received == []


def test_a_download_that_comes_through_on_a_later_try_is_no_problem(tmp_path):
    with (
        Mirror() as mirror,
        proxying(Egress(registries=(), mirrors=frozenset({mirror.address})), tmp_path) as (proxy, ask),
    ):
        mirror._server.verify_request = lambda *_: False  # so it hangs up
        assert [ask("plain", mirror, path=path)[0] for path in ("/a", "/b")] == [502, 502]
        del mirror._server.verify_request
        assert ask("plain", mirror, path="/a")[0] == 200 and len(proxy.problems) == 1
        assert ask("plain", mirror, path="/b")[0] == 200 and proxy.problems == ()


def test_a_refused_name_is_not_even_looked_up_and_storage_is_reached_only_by_a_redirect(monkeypatch):
    asked = []

    def look_up(host, port, type):
        asked.append(host)
        return [(0, 0, 0, "", ("192.0.2.1", port))]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    registry, mirror = ("pypi.org", 443), ("mirror.example", 443)
    egress = Egress().for_project(frozenset({mirror}), uses_go=False)
    assert not egress.allows("proxy.golang.org", 443)
    assert Egress().for_project(frozenset(), uses_go=True).allows("proxy.golang.org", 443)
    for host, origin in [
        ("data.example", None),
        ("storage.googleapis.com", None),
        ("data.example", registry),
    ]:
        with pytest.raises(Denied, match=f"{host} .*CUPPER_INSTALL_HOSTS"):
            egress.route(host, 443, origin)
    assert asked == []
    for host, origin in [
        ("pypi.org", None),
        ("storage.googleapis.com", registry),
        ("bucket.example", mirror),
    ]:
        assert egress.route(host, 443, origin) == ("192.0.2.1", 443)


@pytest.mark.parametrize(
    ("ending", "status"), [("", "partial"), pytest.param(" || true", "complete", marks=pytest.mark.slow)]
)
def test_a_review_names_the_refused_host_and_the_setting(repo, model, ending, status):
    with Mirror() as stranger:
        policy = f"[tests]\ncommand = 'true'\nsetup = 'git ls-remote {stranger.origin}/x{ending}'\n"
        run = review(repo.branch({".cupper.toml": policy}, {"a.sh": "A=1\n"}), model)
    said = " ".join([*run.json["problems"], *run.json["notes"]])
    assert (run.json["status"], stranger.received) == (status, [])
    assert f"refused a connection to {stranger.origin[7:]}" in said and "CUPPER_INSTALL_HOSTS" in said


_JAVA_CLIENT = """class Get { public static void main(String[] urls) throws Exception {
    new java.net.URL(urls[0]).openStream().transferTo(System.out); } }"""


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    "client",
    [
        "curl -sS {url}",
        f"java -Dhttps.proxyHost={LOOPBACK} -Dhttps.proxyPort={PROXY_PORT} -Dhttp.nonProxyHosts= "
        "/cupper/in/Get.java {url}",
    ],
)
def test_programs_in_the_sandbox_trust_both_the_proxy_and_a_named_host(tmp_path, authority, client, is_named):
    if not shutil.which(client.split()[0], path=SYSTEM_PATH):
        pytest.skip(f"{client.split()[0]} is not installed")
    for name in ("tree", "tools"):
        (tmp_path / "w" / name).mkdir(parents=True)
    with Mirror(authority) as mirror:
        egress = Egress(registries=(), **{"trusted" if is_named else "mirrors": frozenset({mirror.address})})
        script = client.format(url=f"https://{LOOPBACK}:{mirror.port}/")
        view = View(tuple(Path("/etc").glob("java*")))
        job = Job(script, 120, view=view, inputs={"Get.java": _JAVA_CLIENT.encode()}, egress=egress)
        result = bubblewrap().open(tmp_path / "w", None).run(job, Deadline())
    assert result.output.endswith("package")


def test_a_download_from_a_registry_goes_through_the_operators_own_proxy(tmp_path, authority, monkeypatch):
    monkeypatch.setattr("review.sandbox.egress.is_internal", lambda address: False)
    with socket.create_server((LOOPBACK, 0)) as upstream, socket.socket(socket.AF_UNIX) as client:
        proxy = Proxy(Egress(registries=(LOOPBACK,), upstream=upstream.getsockname()))
        upstream.settimeout(60)
        with proxy.serving(tmp_path / "proxy"):
            client.connect(str(tmp_path / "proxy"))
            client.sendall(f"GET https://{LOOPBACK}/a HTTP/1.1\r\nHost: x\r\n\r\n".encode())
            with upstream.accept()[0] as hop:
                assert hop.recv(4096).startswith(f"CONNECT {LOOPBACK}:443 ".encode())
                hop.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                with authority.server_context.wrap_socket(hop, server_side=True) as registry:
                    assert registry.recv(4096).startswith(b"GET /a ")
                    registry.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\npackage")
                    with client.makefile("rb") as answer:
                        assert answer.read().endswith(b"\r\n\r\npackage")
