"""What a job finds in its copy, on head, on the base and with a candidate's edits."""

import hashlib
import os
import shutil
from contextlib import contextmanager
from dataclasses import replace

import pytest

from review.change import history
from review.change.git import open_repository
from review.change.revisions import find_change
from review.common.deadline import Deadline
from review.common.errors import InputError
from review.policy import ChecksPolicy
from review.sandbox.protocol import Caps
from review.sandbox.unsandboxed import NoSandbox
from review.verify.preparation import build_inputs
from review.verify.sandbox_config import SandboxConfig
from review.verify.verifier import Verifier
from tests.support.repositories import Repo
from tests.support.verifying import bubblewrap

slow = pytest.mark.slow
EVERY_SANDBOX = ["overlay", pytest.param("no overlay", marks=slow), pytest.param("none", marks=slow)]
ALL_OBJECTS = "git cat-file --batch-all-objects --batch"
LOCAL_SUBMODULES = ("-c", "protocol.file.allow=always", "submodule")


class Copies:
    def __init__(self, verifier):
        self.suite, self.base = verifier.baselines_for("any")[0].suite, verifier.base_files()
        self.tree, self.missing = verifier.files, self.suite.recipe.missing

    def run(self, script, files=None):
        result = self.suite.shell(f"set -e\n{script}", {} if files is None else files)
        assert result.stopped or result.exit_code == 0, result.output
        return result.stopped or result.output


@contextmanager
def copies_of(repo, kind="overlay", setup=(), **revisions):
    sandbox = NoSandbox(Caps()) if kind == "none" else replace(bubblewrap(), has_overlays=kind == "overlay")
    with open_repository(repo.root) as repository:
        change = find_change(repository, **{"base": "main"} | revisions)
        policy = ChecksPolicy(command="true", setup=list(setup))
        yield Copies(Verifier.for_change(change, policy, SandboxConfig(sandbox, repository), Deadline()))


@pytest.mark.parametrize("kind", EVERY_SANDBOX)
def test_git_sees_the_tested_commit_and_nothing_else_of_the_clone(repo, kind):
    base = repo.commit({"a": "old\n", "run": "echo\n", "gone/file": "x\n"})
    repo.git("tag", "-a", "v1", "-m", "One")
    repo.git("switch", "-c", "topic")
    (repo.root / "run").chmod(0o755)
    head = repo.commit({"a": "only on head\n", "gone/file": None, "added/file": "y\n"})
    repo.git("tag", "v2")
    repo.git("switch", "-c", "later")
    repo.commit({"a": "private\n"})
    repo.git("tag", "private")
    repo.write({"a": "private too\n"})
    repo.git("stash")
    repo.git("remote", "add", "origin", "https://example.invalid/private.git")
    repo.write({".git/hooks/pre-commit": "private"})
    repo.git("gc")
    before = repo.snapshot()
    state = "git diff-index --quiet HEAD; git status -s; git fsck --no-dangling; git rev-parse HEAD"
    state += "; git describe --tags; git branch --show-current; git ls-files; ls; test -x run && echo x || :"
    with copies_of(repo, kind, head="topic") as copies:
        assert copies.run(state).split() == f"{head} v2 topic a added/file run a added run x".split()
        assert copies.run(state, copies.base).split() == f"{base} v1 topic a gone/file run a gone run".split()
        everything = f"{ALL_OBJECTS}; find .git -type f ! -path '*/pack/*' ! -name index -exec cat {{}} +"
        seen = copies.run(everything)
        assert "only on head" in seen and "private" not in seen
        assert "only on head" not in copies.run(everything, copies.base)
        edits = {"run": b"true\n", "new é\n": b"new\n", "added/file": None}
        said = copies.run(
            "git diff-files --quiet; ./run; ls -d */ || :; git status -sz; git show :run", edits
        )
        assert said.endswith("D  added/file\0A  new é\n\0M  run\0true\n") and "added/\n" not in said
        assert copies.run(state).split()[0] == head
    assert repo.snapshot() == before


def test_edits_are_converted_as_the_checkout_is_whatever_the_users_settings(repo):
    rules = "crlf text eol=crlf\nlatin working-tree-encoding=ISO-8859-1\nid ident\n"
    repo.branch(
        {".gitattributes": rules, "crlf": "a\r\n", "latin": b"\xe9\n", "id": "$Id$\n", "plain": "p\n"},
        {"crlf": "b\r\n"},
    )
    repo.git("config", "core.autocrlf", "true")
    repo.write({".git/info/attributes": "plain text eol=crlf\n"})
    edits = {"crlf": b"c\n", "latin": "è\n".encode(), "id": b"$Id$\nmore\n", "plain": b"q\n"}
    blob = repo.git("hash-object", "--stdin", stdin=edits["id"])
    with copies_of(repo, head="topic") as copies:
        dump = "cat crlf latin plain id | od -An -v -tx1"
        assert bytes.fromhex(copies.run(dump, edits)) == b"c\r\n\xe8\nq\n$Id: %b $\nmore\n" % blob.encode()
        assert bytes.fromhex(copies.run(dump, copies.base)).startswith(b"a\r\n\xe9\np\n")
        to_blob = copies.suite.recipe.to_blob
        assert (to_blob("crlf", b"c\r\n"), to_blob("latin", b"\xe8\n")) == (edits["crlf"], edits["latin"])


@pytest.mark.parametrize("kind", EVERY_SANDBOX)
def test_the_base_has_its_own_links_kinds_of_file_and_attributes(repo, kind):
    repo.write({"one/x": "1\n", "two/x": "2\n", "turns": "file\n", "text": "t\n"})
    (repo.root / "link").symlink_to("one")
    (repo.root / "outside").symlink_to("/etc/passwd")
    repo.commit()
    repo.git("switch", "-c", "topic")
    repo.write({"link": None, "turns": None})
    (repo.root / "link").symlink_to("two")
    repo.commit({"turns/folder": "folder\n", ".gitattributes": "text eol=crlf\n"})
    show = "git status -s; cat link/x; find turns -type f; wc -c <text"
    with copies_of(repo, kind) as copies:
        for _ in range(2):
            assert copies.run(show, copies.base).split() == ["1", "turns", "2"]
            assert copies.run(show).split() == ["2", "turns/folder", "3"]
        assert [copies.tree.read_manifest(path) for path in ("link/x", "outside")] == [b"2\n", None]
        with pytest.raises(InputError, match="beyond a symbolic link"):
            copies.run("true", {"link/x": b"3\n"})


def _library(tmp_path):
    inner, library = Repo.create(tmp_path / "inner"), Repo.create(tmp_path / "library")
    inner.commit({"deep": "deep\n"})
    library.git(*LOCAL_SUBMODULES, "add", str(inner.root), "inner")
    library.commit({"rate": "old\n"})
    return library


def test_submodules_are_at_each_sides_own_commit_and_absent_ones_are_named(repo, tmp_path):
    library = _library(tmp_path)
    for name in ("lib", "removed"):
        repo.git(*LOCAL_SUBMODULES, "add", str(library.root), name)
    repo.git(*LOCAL_SUBMODULES, "update", "--init", "--recursive", "lib")
    repo.commit()
    repo.git("switch", "-c", "topic")
    Repo(repo.root / "lib").commit({"rate": "new\n"})
    repo.git("rm", "removed")
    # Its name leads to a repository that has the commit, but is none of this clone's.
    repo.git("config", "-f", ".gitmodules", "submodule.../../../library/.git.path", "other")
    (repo.root / "other").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{library.git('rev-parse', 'HEAD')},other")
    repo.commit()
    show = "git status -s 2>/dev/null; cat lib/rate lib/inner/deep"
    show += "; git -C lib log --oneline | wc -l; ls -d */rate"
    with copies_of(repo) as copies:
        assert copies.run(show).split() == ["new", "deep", "2", "lib/rate"]
        assert copies.run(show, copies.base).split() == ["old", "deep", "1", "lib/rate", "removed/rate"]
        assert copies.missing.keys() == {"other", "removed/inner"}


def pointer(content):
    digest = hashlib.sha256(content).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(content)}\n"


def test_large_files_come_from_the_clone_without_any_filter_program(repo, tmp_path):
    repo.branch(
        {".gitattributes": "*.bin filter=lfs -text\nkey filter=crypt\n", "key": "sealed"}
        | {"a.bin": pointer(b"old\n"), "b.bin": pointer(b"lost\n")},
        {"a.bin": pointer(b"new\n"), "b.bin": pointer(b"found\n"), "c.bin": pointer(b"never\n")},
    )
    digest = hashlib.sha256(b"old\n").hexdigest()
    stored = f".git/lfs/objects/{digest[:2]}/{digest[2:4]}/{digest}"
    repo.write({stored: "old\n", "a.bin": "new\n", "b.bin": "found\n"})
    for key in ("lfs.clean", "lfs.smudge", "lfs.process", "crypt.smudge"):
        repo.git("config", f"filter.{key}", f"touch {tmp_path}/ran")
    with copies_of(repo) as copies:
        assert copies.tree.id == repo.git("rev-parse", "HEAD^{tree}")
        assert copies.run("git status -s; cat a.bin b.bin") == "new\nfound\n"
        assert copies.run("git status -s; cat a.bin", copies.base) == "old\n"
        assert copies.missing.keys() == {"b.bin", "c.bin", "key"}
    assert not (tmp_path / "ran").exists()


@slow
@pytest.mark.parametrize("kind", ["worktree", "shallow", "blob:none", "tree:0", "large", "sha256"])
def test_each_kind_of_clone_gives_a_working_history(tmp_path, kind, monkeypatch):
    origin = Repo.create(tmp_path / "origin", *["--object-format=sha256"] * (kind == "sha256"))
    origin.git("config", "uploadpack.allowFilter", "true")
    for number in range(4):
        origin.commit({"in/a": f"{number}\n"})
    origin.git("tag", "-a", "v1", "-m", "One")
    origin.git("switch", "-c", "topic")
    origin.commit({"in/a": "head\n"})
    options = {"shallow": ["--depth=2"], "blob:none": [f"--filter={kind}"], "tree:0": [f"--filter={kind}"]}
    origin.git("clone", *options.get(kind, []), f"file://{origin.root}", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    if kind == "worktree":
        clone.git("worktree", "add", "--detach", str(tmp_path / "linked"))
        clone = Repo(tmp_path / "linked")
    if kind == "large":
        monkeypatch.setattr(history, "MAX_WHOLE_HISTORY_BYTES", 0)
        monkeypatch.setattr(history, "RECENT_COMMITS", 1)
    clone.write({"uncommitted": "u\n"})
    before, commits = Repo(tmp_path / "clone").snapshot(), int(clone.git("rev-list", "--count", "HEAD"))
    show = "git status -s; git describe --abbrev=0; git rev-list --count HEAD; git show HEAD:in/a; cat in/a"
    with copies_of(clone, base="HEAD~") as copies:
        assert copies.run(show).split() == ["A", "uncommitted", "v1", str(commits), "head", "head"]
        assert copies.run(show, copies.base).split() == ["v1", str(commits - 1), "3", "3"]
        assert copies.run("git diff --cached --stat >/dev/null; cat in/a", {"in/a": b"0\n"}) == "0\n"
    assert Repo(tmp_path / "clone").snapshot() == before


@slow
def test_an_untracked_file_that_is_left_out_is_missing_only_if_the_project_names_it(repo):
    repo.commit({"reader": "cat data/needed.csv\n"})
    repo.write(dict.fromkeys(("data/needed.csv", "stray.csv"), b"1" * 20_000_001))
    with copies_of(repo) as copies:
        assert copies.missing.keys() == {"data/needed.csv"}


@slow
def test_a_repository_with_no_commit_has_its_files_staged(repo):
    repo.write({"a": "a\n"})
    with copies_of(repo, base=None) as copies:
        assert copies.run("git status -s") == "A  a\n"
        assert copies.run("git status -s; ls", copies.base) == ""


BUILD = "cat in/*.src >out && ! grep -q broken out && cat /proc/sys/kernel/random/uuid >build-id"


@pytest.mark.parametrize("kind", EVERY_SANDBOX)
def test_a_build_is_done_again_for_edits_to_its_inputs_alone(repo, kind):
    repo.branch({"in/a.src": "old\n", "other": "1\n"}, {"in/a.src": "new\n"})
    with copies_of(repo, kind, [BUILD]) as copies:
        first = copies.run("cat build-id")
        assert copies.run("cat out", copies.base) == "old\n"
        assert copies.run("cat out other", {"in/b.src": b"more\n", "other": b"2\n"}) == "new\nmore\n2\n"
        assert copies.run("cat out", {"in/a.src": b"broken\n"}).startswith("could not run `cat in/")
        assert copies.run("cat out build-id other", {"other": b"3\n"}) == f"new\n{first}3\n"


@slow
def test_without_access_times_every_file_is_an_input(repo, monkeypatch):
    monkeypatch.setattr(build_inputs, "_records_reads", lambda folder: False)
    repo.branch({"in/a.src": "old\n", "other": "1\n"}, {})
    with copies_of(repo, setup=[BUILD]) as copies:
        builds = [copies.run("cat build-id", {"other": b"%d" % number}) for number in (1, 2, 3, 4, 4, 1)]
    assert len(set(builds)) == 5 and builds[3] == builds[4]


def test_git_gets_none_of_cuppers_secrets(repo, tmp_path, monkeypatch):
    spy = tmp_path / "bin/git"
    Repo(tmp_path).write({"bin/git": f'#!/bin/sh\nenv >>{tmp_path}/seen\nexec {shutil.which("git")} "$@"\n'})
    spy.chmod(0o755)
    blob = repo.git("hash-object", "-w", "--stdin", stdin=b"text")
    monkeypatch.setenv("PATH", f"{spy.parent}:{os.environ['PATH']}")
    for name in ("CUPPER_API_KEY", "GITHUB_TOKEN", "ANY_OTHER", "GIT_DIR", "GIT_EXTERNAL_DIFF"):
        monkeypatch.setenv(name, "dummy-secret")
    for name in ("https_proxy", "NO_PROXY", "GIT_SSL_CAINFO"):
        monkeypatch.setenv(name, "needed")
    with open_repository(repo.root) as repository:
        assert repository.read_blobs([blob]) == {blob: b"text"}
    seen = (tmp_path / "seen").read_text()
    assert "dummy-secret" not in seen
    assert {"https_proxy=needed", "NO_PROXY=needed", "GIT_SSL_CAINFO=needed"} <= set(seen.splitlines())
