"""Submodules and large files for a fetched pull request."""

import hashlib

import pytest

from bot.github.access import TokenAccess
from bot.github.fetch import fetch_pull
from bot.github.pull import pull_of
from bot.github.remote import GitHubRemote, submodule_url
from bot.settings import read_settings
from review.toolchains.project import Tree
from review.verify.preparation.checkout import Checkout
from tests.support.repositories import Repo
from tests.support.serving import Server

LIBRARY = "https://git.example/acme/library.git"


@pytest.mark.parametrize(
    ("url", "fetched"),
    [
        ("../library", LIBRARY),
        ("../../acme/library.git", LIBRARY),
        ("git@git.example:acme/library.git", LIBRARY),
        ("ssh://git@git.example/acme/library/", LIBRARY),
        ("http://git.example/acme/library", LIBRARY),
        ("https://git.example.other.example/acme/library", None),
        ("https://git.example@other.example/acme/library", None),
        ("https://git.example:8443/acme/library", None),
        ("https://git.example/acme/..", None),
        ("https://git.example/acme/library?x=", None),
        ("/srv/acme/library", None),
        ("--upload-pack=x", None),
    ],
)
def test_only_a_repository_on_the_same_host_is_a_submodules_source(url, fetched):
    assert submodule_url("https://git.example/acme/app.git", url) == fetched


def pointer(content):
    return hashlib.sha256(content).hexdigest(), len(content)


STORED = {pointer(b"whole")[0]: b"whole", pointer(b"right")[0]: b"wrong"}


class LargeFiles(Server):
    def answer(self, request):
        if request.method == "GET":
            return 200, STORED[request.path[1:]]
        assert request.path == "/acme/app.git/info/lfs/objects/batch"
        objects = request.json["objects"]
        for each in objects:
            download = {"href": f"{self.origin}/{each['oid']}"}
            each |= {"actions": {"download": download}} if each["oid"] in STORED else {"error": {}}
        return 200, {"objects": objects}


def test_a_download_is_checked_and_bounded_and_gets_no_token(tmp_path):
    wanted = [*map(pointer, (b"whole", b"right", b"absent")), ("0" * 64, 1 << 40)]
    with LargeFiles() as server:
        remote = GitHubRemote(f"{server.origin}/acme/app.git", lambda: "dummy", {}, tmp_path)
        found = remote.large_files(wanted)
    assert {key: file.read_bytes() for key, file in found.items()} == {wanted[0]: b"whole"}
    batch, *downloads = server.received
    assert "Authorization" in batch.headers and len(batch.json["objects"]) == 3
    assert len(downloads) == 2 and not any("Authorization" in each.headers for each in downloads)


@pytest.mark.slow
def test_a_public_submodule_is_fetched_and_a_private_one_is_missing(repo, github, tmp_path, monkeypatch):
    for name, value in github.variables.items():
        monkeypatch.setenv(name, value)
    repo.commit({"README": "text\n"})
    repo.git("switch", "-c", "topic")
    for name in ("public", "private"):
        library, project = Repo.create(tmp_path / name), github.project(f"acme/{name}")
        library.commit({"rate": name})
        project.is_public = name == "public"
        project.open(library)
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(library.root), name)
        repo.git("config", "-f", ".gitmodules", f"submodule.{name}.url", f"../../acme/{name}.git")
    repo.commit()
    project = github.project()
    pull = pull_of(TokenAccess(read_settings()), project.name, project.open(repo).number).load()
    with fetch_pull(pull) as (change, _):
        github.received.clear()
        checkout = Checkout(Tree.at(change.repository, change.head.commit))
        checkout.write(checkout.head, tmp_path / "copy")
        assert checkout.missing.keys() == {"private"}
    assert (tmp_path / "copy/public/rate").read_text() == "public"
    assert github.received and not any("Authorization" in each.headers for each in github.received)
