"""Real installers in the sandbox, against registries and git hosts that want credentials."""

import hashlib
import json
import socket
import socketserver
import subprocess
import sys
import threading

import pytest

from review.sandbox.certificates import JobAuthority
from review.sandbox.private_registries import SETTING
from review.toolchains.project import SetupError
from tests.support.command import needs
from tests.support.github import FakeGitHub
from tests.support.registries import LOOPBACK, Registry, basic, node_package
from tests.support.repositories import Repo
from tests.support.runner import Runner
from tests.support.verifying import verifying

pytestmark = [pytest.mark.slow, pytest.mark.registry]

TOKEN = hashlib.sha256(b"a dummy").hexdigest()[:24]
ACCEPTED = (f"Bearer {TOKEN}", basic("ci", TOKEN), basic("x-access-token", TOKEN))
RELEASES = {"cupper-private": {"1.0": None}, "@acme/lib": {"1.0.0": None}}
PROJECT = '[project]\nname = "shop"\nversion = "1"\ndependencies = ["cupper-private"]\n'
PYTHON_TEST = {"test_it.py": "def test_it():\n    import cupper_private\n"}
PYTHON_LIBRARY = {
    "pyproject.toml": '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n'
    '[project]\nname = "cupper_private"\nversion = "1.0"\ndescription = ""\n',
    "cupper_private.py": "",
}


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """The operator trusts it beside the public ones."""
    authority = JobAuthority([LOOPBACK, "github.com", "codeload.github.com"])
    (tmp_path / "company.pem").write_bytes(authority.files(True)["authorities.pem"])
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
    return authority


@pytest.fixture
def library(tmp_path):
    library = Repo.create(tmp_path / "library")
    library.commit(PYTHON_LIBRARY | node_package("from-git", "1.0.0"))
    return library


@pytest.fixture
def registry(repo, library, authority, monkeypatch):
    repo.git("remote", "add", "origin", "https://github.com/acme/shop")
    with Registry(dict(RELEASES), {"acme/lib": library}, ACCEPTED, authority) as server:
        monkeypatch.setenv(SETTING, entries(server))
        yield server


def entries(registry, token=TOKEN, repositories="acme/shop"):
    logins = {registry.index: "user=ci password", registry.npm: "token", f"{registry.origin}/acme/": "token"}
    return "\n".join(f"{url} {login}={token} repositories={repositories}" for url, login in logins.items())


def assert_passes(repo):
    with verifying(repo) as bench:
        [baseline] = bench.verifier.baselines_for("")
        assert (set(baseline.head.outcomes.values()), baseline.caveats) == ({"passed"}, []), baseline.head


def test_an_index_serves_the_listed_repository_alone_and_no_job_sees_the_token(
    repo, registry, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUPPER_HOME", str(tmp_path / "home"))
    index = registry.index.replace("://", "://${USER_NAME}:${TOKEN}@")
    requirements = f"--extra-index-url {index}\ncupper-private\n"
    repo.commit({"requirements.txt": requirements, **PYTHON_TEST})
    assert_passes(repo)
    assert subprocess.run(["grep", "-rqF", TOKEN, tmp_path / "home"]).returncode == 1

    monkeypatch.setenv(SETTING, entries(registry, token="another"))
    assert_passes(repo)  # from the cache
    monkeypatch.setenv(SETTING, entries(registry, repositories="acme/blog"))
    with pytest.raises(SetupError, match=f"add acme/shop to the repositories of its entry in {SETTING}"):
        assert_passes(repo)
    monkeypatch.setenv(SETTING, entries(registry, token="expired"))
    repo.commit({"requirements.txt": f"{requirements}# Not cached.\n"})
    with pytest.raises(SetupError, match=rf"401 for cupper-private \(it does not accept .* in {SETTING}"):
        assert_passes(repo)


def test_pip_uses_the_users_own_login_which_it_cannot_read(repo, registry, monkeypatch):
    monkeypatch.delenv(SETTING)
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", registry.index.replace("://", f"://ci:{TOKEN}@"))
    search = f"! (env; cat /cupper/in/*; ls -R ~) 2>&1 | grep '{TOKEN[:4]}[{TOKEN[4]}]{TOKEN[5:]}'"
    policy = f"[tests]\nsetup = {json.dumps(['pip install -q cupper-private', search])}\n"
    repo.commit({".cupper.toml": policy, **PYTHON_TEST})
    assert_passes(repo)


UV = PROJECT + (
    "[tool.uv.sources]\ncupper-private = {{ index = 'acme' }}\n"
    "[[tool.uv.index]]\nname = 'acme'\nurl = '{index}'\nexplicit = true\nauthenticate = 'always'\n"
)
POETRY = (
    "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\ncupper-private = {{ {where} }}\n"
    "[[tool.poetry.source]]\nname = 'acme'\nurl = '{index}'\npriority = 'explicit'\n"
)


@pytest.mark.parametrize("kind", ["uv", "uv.lock", "poetry", "poetry git", "https", "ssh", "operator's"])
def test_python_projects_install(repo, registry, monkeypatch, kind):
    index = registry.index
    files = {
        "poetry": {"pyproject.toml": POETRY.format(index=index, where="version = '^1', source = 'acme'")},
        "poetry git": {
            "pyproject.toml": POETRY.format(index=index, where=f"git = 'git@{LOOPBACK}:acme/lib'")
        },
        "https": {"requirements.txt": f"cupper-private @ git+{registry.origin}/acme/lib.git@main"},
        "ssh": {"requirements.txt": f"-e git+ssh://git@{LOOPBACK}/acme/lib.git#egg=cupper-private"},
        "operator's": {"pyproject.toml": PROJECT},
    }
    repo.write(files.get(kind, {"pyproject.toml": UV.format(index=index)}))
    if kind == "uv.lock":
        login = ["env", "UV_INDEX_ACME_USERNAME=ci", f"UV_INDEX_ACME_PASSWORD={TOKEN}"]
        subprocess.run([*login, sys.executable, "-m", "uv", "lock", "--no-cache"], cwd=repo.root, check=True)
    if kind == "operator's":
        monkeypatch.setenv(SETTING, f"{index} token={TOKEN} repositories=* index=true")
    repo.commit(PYTHON_TEST)
    assert_passes(repo)


def node_project(manager, dependencies):
    manifest = {"packageManager": manager, "scripts": {"test": "node --test"}, "dependencies": dependencies}
    test = (
        f"require('node:test')('it', () => {json.dumps(list(dependencies))}.forEach(name => require(name)))"
    )
    return {"package.json": json.dumps(manifest), "a.test.js": test}


@needs("npm")
@pytest.mark.parametrize("manager", ["npm@10.0.0", "pnpm@10.20.0", "yarn@1.22.22"])
def test_node_projects_install(repo, registry, manager):
    npmrc = f"@acme:registry={registry.npm}\n{registry.npm[6:]}:_authToken=${{NPM_TOKEN}}\n"
    dependencies = {"@acme/lib": "^1.0.0", "from-git": f"git+ssh://git@{LOOPBACK}/acme/lib.git"}
    repo.commit({".npmrc": npmrc, **node_project(manager, dependencies)})
    assert_passes(repo)


@needs("npm")
@pytest.mark.parametrize("is_locked", [False, True])
def test_npm_finds_a_scope_by_the_lock_or_by_the_operators_word(repo, registry, monkeypatch, is_locked):
    locked = {"version": "1.0.0", "resolved": f"{registry.npm}@acme/lib/-/lib-1.0.0.tgz"}
    packages = {"": {"dependencies": {"@acme/lib": "1"}}, "node_modules/@acme/lib": locked}
    if is_locked:
        repo.write({"package-lock.json": json.dumps({"lockfileVersion": 3, "packages": packages})})
    else:
        monkeypatch.setenv(SETTING, f"{registry.npm} token={TOKEN} repositories=* scopes=@acme")
    repo.commit(node_project("npm@10.0.0", {"@acme/lib": "1"}))
    assert_passes(repo)


def test_a_package_that_no_index_has_may_be_private(repo, registry, monkeypatch):
    registry.accepts = None
    monkeypatch.delenv(SETTING)
    monkeypatch.setenv("PIP_INDEX_URL", registry.index)
    repo.commit({"requirements.txt": "cupper-absent", **PYTHON_TEST})
    with pytest.raises(SetupError, match=f"has no cupper-absent .if it is private, .* {SETTING}"):
        assert_passes(repo)


def test_a_host_that_is_named_only_for_ssh_is_named_in_the_error(repo):
    repo.commit({".cupper.toml": f"[tests]\ncommand = 'true'\nsetup = 'git clone git@{LOOPBACK}:acme/lib'"})
    with pytest.raises(SetupError, match=f"refused a connection to {LOOPBACK} .*{SETTING}"):
        assert_passes(repo)


def test_the_action_gives_a_fork_nothing_unless_its_entry_says_so(repo, registry, model, tmp_path):
    policy = f"[tests]\ncommand = 'true'\nsetup = 'git ls-remote {registry.origin}/acme/lib'\n"
    repo.branch({".cupper.toml": policy}, {"a.sh": "A=1\n"})
    with FakeGitHub(tmp_path / "github") as hub:
        runner, project = Runner(tmp_path / "runner", hub), hub.project()
        own, forks = project.open(repo), project.open(repo, "other", fork=hub.project("someone/widgets"))

        def review(pull, option=""):
            entry = f"{registry.origin}/acme/ token={TOKEN} repositories={project.name} {option}"
            report = ["--report", tmp_path / "report.json"] if pull is forks else []
            step = runner.cupper(pull.event(), *report, CUPPER_ENDPOINT=model.url, **{SETTING: entry})
            assert TOKEN not in step.log + step.summary
            return step

        refused = review(forks)
        assert "forks=true" in refused.summary and registry.received == []
        assert review(own).outputs["status"] == review(forks, "forks=true").outputs["status"] == "complete"


@pytest.fixture
def github(library, authority, monkeypatch):
    """The operator's proxy leads every host to this server. Mirrors are reached directly."""
    monkeypatch.setenv("PIP_INDEX_URL", "https://pypi.org/simple")
    monkeypatch.setenv("npm_config_registry", "https://registry.npmjs.org/")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "https://files.pythonhosted.org/")
    look_up = socket.getaddrinfo

    def without_github(host, *arguments, **options):
        if host.endswith("github.com"):
            raise socket.gaierror
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", without_github)
    server = Registry(repositories={"acme/lib": library})

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(4096)
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            with authority.server_context.wrap_socket(self.request, server_side=True) as secured:
                server._server.finish_request(secured, self.client_address)

    with server, socketserver.ThreadingTCPServer((LOOPBACK, 0), Tunnel) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("HTTPS_PROXY", f"{LOOPBACK}:{proxy.server_address[1]}")
        yield server
        proxy.shutdown()


@needs("npm")
@pytest.mark.parametrize(
    ("manager", "is_private"), [("uv", False), ("pnpm@10.20.0", False), ("npm@10.0.0", True)]
)
def test_a_dependency_on_github_installs(repo, github, monkeypatch, tmp_path, manager, is_private):
    if is_private:
        github.accepts = [basic("x-access-token", TOKEN)]  # so only git gets in, as on GitHub
        monkeypatch.setenv(SETTING, f"https://github.com/acme/ token={TOKEN} repositories=*")
    python = {"requirements.txt": "git+https://own:login@github.com/acme/lib", **PYTHON_TEST}
    repo.commit(python if manager == "uv" else node_project(manager, {"from-git": "github:acme/lib"}))
    assert_passes(repo)
    if not is_private:
        sent = {(each.headers["Authorization"], each.headers["User-Agent"]) for each in github.received}
        assert sent == {(None, "git/2 (Cupper)")}
