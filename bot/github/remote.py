"""Submodules and Git LFS objects for a fetched copy, asked for only when tests need a checkout."""

import hashlib
import re
import tempfile
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import requests
from pydantic import BaseModel, ValidationError

from review.change.git import GitError, Repository, repository_at, run_git
from review.change.git_command import WITHOUT_HOST_SETTINGS
from review.change.lfs import Pointer

MAX_SECONDS = 300  # for all of one job's submodules and large files
MAX_DOWNLOAD_BYTES = 200 << 20  # GitHub bills a repository's owner for LFS traffic
_OBJECTS_A_REQUEST = 100
_LFS_TYPE = "application/vnd.git-lfs+json"


class _Action(BaseModel):
    href: str
    header: dict[str, str] = {}


class _Object(BaseModel):
    oid: str
    size: int
    actions: dict[str, _Action] = {}


class _Batch(BaseModel):
    objects: list[_Object]


@dataclass
class _Budget:
    seconds: float = MAX_SECONDS
    size: int = MAX_DOWNLOAD_BYTES


@dataclass(frozen=True)
class GitHubRemote:
    clone_url: str
    token: Callable[[], str | None]  # for this repository alone
    settings: Mapping[str, str]  # git's, for the network, with no credential
    scratch: Path
    budget: _Budget = field(default_factory=_Budget)

    def submodule(self, url: str, commit: str) -> Repository | None:
        """A pull request chooses the URL, so only a public repository on the same GitHub is fetched."""
        own = submodule_url(self.clone_url, url)
        if own is None or self.budget.seconds <= 0:
            return None
        folder, start = Path(tempfile.mkdtemp(dir=self.scratch)), time.monotonic()
        variables = WITHOUT_HOST_SETTINGS | {"GIT_DIR": str(folder)}
        try:
            run_git(folder, "init", "--bare", "--template=", variables=variables)
            run_git(
                *(folder, "fetch", "--depth=1", "--no-write-fetch-head", "--end-of-options", own, commit),
                settings=self.settings,
                variables=variables,
                timeout=self.budget.seconds,
            )
        except GitError:
            return None
        finally:
            self.budget.seconds -= time.monotonic() - start
        remote = replace(self, clone_url=own, token=lambda: None)
        return replace(repository_at(folder, None, self.scratch), remote=remote)

    def large_files(self, pointers: Collection[Pointer]) -> dict[Pointer, Path]:
        wanted = []
        for pointer in sorted(pointers, key=lambda each: each[1]):
            if not self._file(pointer).exists() and pointer[1] <= self.budget.size:
                self.budget.size -= pointer[1]
                wanted.append(pointer)
        end = time.monotonic() + self.budget.seconds
        with requests.Session() as session, suppress(requests.RequestException, ValidationError):
            for start in range(0, len(wanted), _OBJECTS_A_REQUEST):
                asked = wanted[start : start + _OBJECTS_A_REQUEST]
                for each in self._ask(session, asked) if time.monotonic() < end else ():
                    if (each.oid, each.size) in asked and "download" in each.actions:
                        self._download(session, (each.oid, each.size), each.actions["download"], end)
        self.budget.seconds = end - time.monotonic()
        return {pointer: self._file(pointer) for pointer in pointers if self._file(pointer).exists()}

    def _file(self, pointer: Pointer) -> Path:
        return self.scratch / f"lfs-{pointer[0]}-{pointer[1]}"

    def _ask(self, session: requests.Session, pointers: Collection[Pointer]) -> list[_Object]:
        token = self.token()
        answer = session.post(
            f"{self.clone_url}/info/lfs/objects/batch",
            json={"operation": "download", "objects": [{"oid": oid, "size": size} for oid, size in pointers]},
            headers={"Accept": _LFS_TYPE, "Content-Type": _LFS_TYPE},
            auth=("x-access-token", token) if token else None,
            allow_redirects=False,
            timeout=30,
            verify=self.settings.get("http.sslCAInfo", True),
        )
        answer.raise_for_status()
        return _Batch.model_validate_json(answer.content).objects

    def _download(self, session: requests.Session, pointer: Pointer, action: _Action, end: float) -> None:
        if time.monotonic() > end:
            return
        digest, unfinished = hashlib.sha256(), self.scratch / "lfs-unfinished"
        verify = self.settings.get("http.sslCAInfo", True)
        with (
            session.get(action.href, headers=action.header, stream=True, timeout=30, verify=verify) as answer,
            unfinished.open("wb") as file,
        ):
            for chunk in answer.iter_content(1 << 20):
                if file.tell() + len(chunk) > pointer[1] or time.monotonic() > end:
                    return
                digest.update(chunk)
                file.write(chunk)
        if digest.hexdigest() == pointer[0]:
            unfinished.rename(self._file(pointer))


def submodule_url(clone_url: str, url: str) -> str | None:
    """The HTTP form of a relative, SSH or HTTP address. None unless it is a repository on the same host."""
    origin = urlsplit(clone_url)
    if url.startswith(("./", "../")):
        url = urljoin(f"{clone_url}/", url)
    host = rf"{re.escape(origin.hostname or '')}(?::{origin.port})?"
    start = rf"(?:(?:https?|git|ssh)://(?:git@)?{host}/|git@{host}:)"
    found = re.fullmatch(
        rf"{start}([\w-][\w.-]*/\.?[\w-][\w.-]*?)(?:\.git)?/?", url[:500], re.ASCII | re.IGNORECASE
    )
    return f"{origin.scheme}://{origin.netloc}/{found[1]}.git" if found else None
