"""Who gets which credentials, and what a job can learn of them. `test_private_installs.py` has installers."""

import gzip
import hashlib
from base64 import b64encode
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.sandboxing import private_access
from bot.settings import read_settings
from review.change.git import open_repository
from review.common.errors import InputError
from review.common.redaction import redact
from review.sandbox.egress import Egress
from review.sandbox.masking import masked_chunks
from review.sandbox.private_registries import (
    SETTING,
    PrivateAccess,
    PrivateRegistry,
    Recipient,
    parse_registries,
)
from review.sandbox.protocol import JobResult
from review.sandbox.registry_errors import RegistryErrors
from tests.review.verify.test_proxy import Mirror, authority, proxying  # noqa: F401
from tests.support.registries import LOOPBACK, basic

TOKEN = hashlib.sha256(b"a dummy").hexdigest()[:16] + "/+@"
SHOP = Recipient("acme/shop", is_pull_request=True)


def access(text, recipient=SHOP):
    return PrivateAccess(parse_registries(text), recipient)


def test_the_setting_is_read_from_one_line_or_several_and_its_secrets_are_masked(monkeypatch):
    monkeypatch.setenv(
        SETTING,
        f"https://npm.example/@acme/ token={TOKEN} repositories=Acme/*,labs/x scopes=@acme\n\n"
        "http://pypi.example:81/simple user=ci password='two words' repositories=* forks=true index=true",
    )
    settings = read_settings()
    assert settings.private_registries == (
        PrivateRegistry("https://npm.example/@acme/", TOKEN, "", "", ("acme/*", "labs/x"), scopes=("@acme",)),
        PrivateRegistry("http://pypi.example:81/simple", "", "ci", "two words", ("*",), True, True),
    )
    assert TOKEN not in repr(settings) + repr(settings.private_registries) + redact(f"saw {TOKEN}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TOKEN, "must start with a URL"),
        (f"https://ci:{TOKEN}@a.example/ repositories=*", "entry 1: the URL takes only"),
        (f"https://a.example/ token={TOKEN}", "say who may use it"),
        (f"https://a.example/ token={TOKEN} repositories=acme", "say who may use it"),
        (f"https://a.example/ repositories=* https://b.example/ {TOKEN}=", "entry 2: after the URL"),
        ("https://a.example/ token= repositories=*", "token= is empty"),
        (f"https://a.example/ password={TOKEN} repositories=*", "user= and password="),
        (f"https://a.example/ token='{TOKEN}\n' repositories=*", "has a space"),
        (f"https://a.example/ token='{TOKEN}", "quote"),
        (f"https://a.example/ repositories=* forks={TOKEN}", "true or false"),
    ],
)
def test_a_bad_entry_is_named_and_not_repeated(monkeypatch, text, cause):
    monkeypatch.setenv(SETTING, text)
    with pytest.raises(InputError, match=f"{SETTING} .*{cause}") as raised:
        read_settings()
    assert TOKEN not in str(raised.value)


def test_credentials_go_only_below_their_url():
    urls = ("https://a.example/team/simple", "https://b.example/@acme", "https://github.com/acme/lib.git")
    private = access(" ".join(f"{url} token=t repositories=*" for url in urls))
    inside = """
        a.example/team/simple/x/ a.example:443/team/files/x%2B1.whl b.example/@acme%2fx
        github.com/Acme/lib/info/refs?service=git-upload-pack github.com/acme/lib.git/git-upload-pack
    """
    outside = """
        a.example/ a.example/teams/x a.example/Team/x a.example:444/team/x a.example.org/team/x
        a.example/x?/team/ a.example/team/../x a.example/team/%2e%2e/x a.example/team/x%2f..%2f..%2fx
        a.example/team/%252e%252e/x a.example/team/..;/x a.example/team/x%5c..%5cx a.example/team/%c0%ae/x
        b.example/@acme-labs/x github.com/acme/library/info/refs
    """
    covered = [each for each in (inside + outside).split() if private.registry_for(f"https://{each}")]
    assert covered == inside.split()
    assert private.registry_for("http://a.example:443/team/x") is None


def test_a_public_git_host_gives_only_a_repositorys_content():
    allowed = """
        github.com/a/b.git/info/refs?service=git-upload-pack gitlab.com/a/b/c/git-upload-pack github.com/a/b
        codeload.github.com/a/b/tar.gz/0123abc github.com/a/b/archive/refs/tags/v1.0.zip
    """
    refused = """
        github.com/a/b/info/refs?service=git-receive-pack github.com/a/b/git-receive-pack github.com/a/b?q=x
        github.com/a/b/issues/new github.com/a/b/archive/../../c/issues api.github.com/a/b github.com:444/a/b
        gitlab.com/a/b/-/releases/v1/downloads/git-upload-pack
    """
    passed = [each for each in (allowed + refused).split() if Egress().allows_download(f"https://{each}")]
    assert passed == allowed.split()
    assert not Egress(git_hosts=()).allows_download("https://github.com/a/b")


def pull(name, head_id=1):
    head = SimpleNamespace(repo=head_id and SimpleNamespace(id=head_id))
    return SimpleNamespace(
        request=SimpleNamespace(head=head, base=SimpleNamespace(repo=SimpleNamespace(id=1, full_name=name)))
    )


def test_each_repository_gets_what_the_operator_lists_and_a_clone_gets_its_users_own(
    repo, tmp_path, monkeypatch
):
    listed = "https://a.example/ token=t repositories=acme/* https://b.example/ repositories=* forks=true"
    encoded = b64encode(TOKEN.encode()).decode()
    (tmp_path / ".npmrc").write_text(
        "@acme:registry=https://c.example/npm/acme/\n//c.example/npm/:_authToken=${NPM_TOKEN}\n"
        f"; //comment.example/:_authToken=x\n//d.example/:username=me\n//d.example/:_password={encoded}\n"
    )
    (tmp_path / "netrc").write_text(
        f"machine f.example login me password {TOKEN}\ndefault login x password y"
    )
    variables = {SETTING: listed, "HOME": tmp_path, "NETRC": tmp_path / "netrc", "NPM_TOKEN": TOKEN}
    variables["PIP_EXTRA_INDEX_URL"] = (
        "https://me:p%40ss@e.example/simple https://f.example https://g.example"
    )
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    repo.git("remote", "add", "origin", "git@github.com:Acme/shop.git")
    with open_repository(repo.root) as clone:
        pulls = pull("Acme/shop"), pull("acme/shop", 2), pull("acme/shop", None), pull("other/shop"), None
        found = [private_access(read_settings(), clone, each) for each in pulls]
    hosts = ["".join(sorted(host[0] for host, _ in each.addresses)) for each in found]
    assert hosts == ["ab", "b", "b", "b", "abcdef"]
    urls = (f"https://{host}.example/npm/acme/x" for host in "cdef")
    assert [found[-1].registry_for(url).authorization(url) for url in urls] == [
        *(f"Bearer {TOKEN}", basic("me", TOKEN), basic("me", "p@ss"), basic("me", TOKEN))
    ]
    assert [each.url for each in found[-1].granted if each.scopes] == ["https://c.example/npm/acme/"]


def test_the_cache_is_one_repositorys_own_and_outlasts_a_token():
    entry = "https://a.example/ token={} repositories=acme/* forks=true"
    key = access(entry.format("old")).cache_key
    assert access(entry.format("new")).cache_key == key
    for other in (Recipient("acme/blog", True), Recipient("acme/shop", True, is_fork=True)):
        assert access(entry.format("old"), other).cache_key != key
    assert access(entry.format("old"), Recipient("other/shop", True)).cache_key == ()


class Talkative(Mirror):
    """It repeats the credentials wherever it can."""

    def answer(self, request):
        sent = request.headers["Authorization"] or ""
        if request.query("to", None) or not sent:
            return super().answer(request)
        headers = {"Content-Encoding": "gzip", "ETag": sent, "Set-Cookie": "session=1"}
        return int(request.query("status", 200)), gzip.compress(f"got {sent}".encode()), headers


def test_the_proxy_adds_credentials_to_downloads_and_gives_none_back(tmp_path, authority):  # noqa: F811
    with Talkative(authority) as registry, Mirror() as storage:
        private = access(f"https://{LOOPBACK}:{registry.port}/team/ token={TOKEN} repositories=acme/shop")
        egress = Egress(frozenset({registry.address}), mirrors=frozenset({storage.address}), private=private)
        with proxying(egress, tmp_path) as (_, ask):  # a named host is otherwise a tunnel
            assert ask("tls", registry, path="/other") == (200, b"package")
        (tmp_path / "proxy").unlink()
        egress = Egress(mirrors=frozenset({storage.address}), private=private)
        with proxying(egress, tmp_path) as (proxy, ask):
            own = {"Authorization": "Bearer own", "Range": "bytes=0-9"}
            masked = b"got Bearer " + b"x" * len(TOKEN)
            assert ask("tls", registry, path="/team/a", headers=own) == (200, masked)
            assert ask("tls", registry, path="/team/b?status=401") == (401, b"")
            # The first is for the job to follow, and the second is followed for it.
            assert ask("tls", registry, path=f"/team/c?to={storage.origin}/")[0] == 302
            onward = f"/team/d?to=/other?to={storage.origin}/"
            assert ask("tls", registry, path=onward, headers=own) == (200, b"package")
            for path in ("/other", "/team/../other", "/team/%2e%2e/other"):
                assert ask("tls", registry, path=path)[0] == 403
            assert ask("tls", registry, "PUT", "/team/a", b"code")[0] == 403
            assert ask("plain", registry, path="/team/a")[0] == 403
    sent = [(each.path, each.headers["Authorization"]) for each in registry.received + storage.received]
    with_token = [(f"/team/{name}", f"Bearer {TOKEN}") for name in "abcd"]
    assert sent == [("/other", None), *with_token, ("/other", None), ("/", None)]
    assert not any(each.headers["Range"] for each in registry.received)
    assert f"no URL in {SETTING} covers" in proxy.problems[0]
    assert "401 for b (it does not accept" in proxy.explained(JobResult(1, "", 0)).network_problems[-1]
    assert proxy.explained(JobResult(0, "", 0)).network_problems == proxy.problems


@given(st.lists(st.sampled_from([b"sec", b"ret", b"s", b"ecret", b"-", b""])))
def test_a_secret_is_masked_wherever_a_chunk_ends(chunks):
    assert b"".join(masked_chunks(chunks, [b"secret"])) == b"".join(chunks).replace(b"secret", b"xxxxxx")


@pytest.mark.parametrize(
    ("recipient", "url", "status", "advice"),
    [
        (
            SHOP,
            "a.example/team/lib/",
            403,
            f"the credentials for https://a.example/team/ in {SETTING} may not",
        ),
        (SHOP, "a.example/team/@acme%2flib", 404, "404 for @acme/lib (it is not there, or the credentials"),
        (SHOP, "a.example/other/lib", 401, f"no URL in {SETTING} covers"),
        (Recipient("acme/blog"), "a.example/team/lib", 401, "add acme/blog to the repositories"),
        (Recipient("acme/shop", True, True), "a.example/team/lib", 404, "forks=true"),
        (SHOP, "github.com/acme/lib.git/info/refs?service=x", 401, "401 for lib (if it is private"),
        (SHOP, "registry.npmjs.org/@acme%2flib", 404, "404 for @acme/lib (if it is private"),
    ],
)
def test_a_refusal_names_its_cause_and_the_setting(recipient, url, status, advice):
    errors = RegistryErrors(access("https://a.example/team/ token=t repositories=acme/shop", recipient))
    for answered in ("a.example/team/six/", 404), ("pypi.org/simple/six/", 200), ("pypi.org/misspelt", 404):
        errors.record(f"https://{answered[0]}", answered[1])
    errors.record(f"https://{url}", status)
    [error] = errors.behind("six is fine, and there is no misspelt or @acme/lib.")
    assert advice in error and SETTING in error
