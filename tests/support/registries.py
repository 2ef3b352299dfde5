"""A package registry and git host on loopback, for real installers."""

import gzip
import hashlib
import io
import json
import subprocess
import tarfile
import zipfile
from base64 import b64encode
from urllib.parse import unquote

from tests.support.serving import Server

LOOPBACK = "127.0.0.1"


def basic(user, password):
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def wheel(name, version):
    module, content = name.replace("-", "_"), io.BytesIO()
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"{module}.py"), f"VERSION = {version!r}\n")
        for file, text in files.items():
            archive.writestr(zipfile.ZipInfo(f"{module}-{version}.dist-info/{file}"), text)
    return content.getvalue()


def node_package(name, version):
    return {
        "package.json": json.dumps({"name": name, "version": version}),
        "index.js": f"exports.version = '{version}';\n",
    }


def tarball(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(content.getvalue(), mtime=0)


class Registry(Server):
    """Python's index at /pypi/simple/, npm's at /npm/, and `repositories` by their paths.

    `releases` maps a package to its versions, and each of those to the day of its release or to None.
    """

    def __init__(self, releases=None, repositories=None, accepts=None, authority=None):
        super().__init__()
        self.releases, self.repositories, self.accepts = releases or {}, repositories or {}, accepts
        if authority:
            self._server.socket = authority.server_context.wrap_socket(self._server.socket, server_side=True)
            self.origin = self.origin.replace("http:", "https:")
        self.index, self.npm = f"{self.origin}/pypi/simple/", f"{self.origin}/npm/"

    def answer(self, request):
        if self.accepts and request.headers["Authorization"] not in self.accepts:
            return 401, b"", {"WWW-Authenticate": "Basic"}
        match unquote(request.path).strip("/").split("/"):
            case ["pypi", "simple", name] if name in self.releases:
                return 200, self._files(name), {"Content-Type": "application/vnd.pypi.simple.v1+json"}
            case ["pypi", "files", name, version, _]:
                return 200, wheel(name, version), {"Content-Type": "application/zip"}
            case ["npm", *name] if "/".join(name) in self.releases:
                return 200, self._packument("/".join(name))
            case ["npm", *name, "-", file]:
                version = file.removesuffix(".tgz").rpartition("-")[2]
                return (
                    200,
                    tarball(node_package("/".join(name), version)),
                    {"Content-Type": "application/gzip"},
                )
            case [owner, name, *rest] if repo := self.repositories.get(
                f"{owner}/{name.removesuffix('.git')}"
            ):
                return _git(repo, rest, request)
        return 404, b""

    def _files(self, name):
        files = []
        for version, day in self.releases[name].items():
            file = f"{name.replace('-', '_')}-{version}-py3-none-any.whl"
            hashes = {"sha256": hashlib.sha256(wheel(name, version)).hexdigest()}
            time = {"upload-time": f"{day}T00:00:00Z"} if day else {}
            files.append(
                {"filename": file, "url": f"/pypi/files/{name}/{version}/{file}", "hashes": hashes} | time
            )
        return {"meta": {"api-version": "1.0"}, "name": name, "files": files}

    def _packument(self, name):
        releases, versions = self.releases[name], {}
        for version in releases:
            url = f"{self.npm}{name}/-/{name.rpartition('/')[2]}-{version}.tgz"
            digest = hashlib.sha1(tarball(node_package(name, version))).hexdigest()
            versions[version] = {"name": name, "version": version, "dist": {"tarball": url, "shasum": digest}}
        times = {version: f"{day}T00:00:00.000Z" for version, day in releases.items() if day}
        packument = {"name": name, "dist-tags": {"latest": max(releases)}, "versions": versions}
        return packument | ({"time": times} if times else {})


def _git(repo, path, request):
    def upload_pack(*options):
        body = gzip.decompress(request.body) if request.headers["Content-Encoding"] else request.body
        command = ["git", "-c", "uploadpack.allowAnySHA1InWant=true", "upload-pack", "--stateless-rpc"]
        return subprocess.run([*command, *options, repo.root], input=body, capture_output=True).stdout

    match path:
        case ["info", "refs"]:
            refs = b"001e# service=git-upload-pack\n0000" + upload_pack("--advertise-refs")
            return 200, refs, {"Content-Type": "application/x-git-upload-pack-advertisement"}
        case ["git-upload-pack"]:
            return 200, upload_pack(), {"Content-Type": "application/x-git-upload-pack-result"}
        case ["tar.gz", commit]:
            archive = repo.git_bytes("archive", "--format=tar.gz", "--prefix=package/", commit)
            return 200, archive, {"Content-Type": "application/gzip"}
    return (404 if path else 200), b""
