"""Public git hosts. Anyone can own a path there, so a job may ask only for a repository's content."""

import re
from urllib.parse import urlsplit

_NAME = r"/\w[\w.+-]*"
_REPOSITORY = _NAME * 2
_FETCH = r"/(info/refs\?service=git-upload-pack|git-upload-pack)"
# Besides git's fetches: the archives that installers prefer, and the page by which pnpm tells what is public.
_DOWNLOADS = {
    "github.com": rf"{_REPOSITORY}(/(archive|tarball|zipball|releases/download)({_NAME})+)?",
    "codeload.github.com": rf"{_REPOSITORY}/(legacy\.)?(tar\.gz|zip)({_NAME})+",
    "gitlab.com": rf"{_REPOSITORY}(({_NAME})*/-/archive({_NAME})+)?",
    "bitbucket.org": rf"{_REPOSITORY}(/get{_NAME})?",
    "codeberg.org": rf"{_REPOSITORY}(/archive{_NAME})?",
}
GIT_HOSTS = tuple(_DOWNLOADS)


def is_git_request(url: str) -> bool:
    return urlsplit(url).path.endswith(("/info/refs", "/git-upload-pack"))


def is_repository_download(url: str) -> bool:
    parts = urlsplit(url)
    target = parts.path + (f"?{parts.query}" if parts.query else "")
    pattern = f"({_NAME})+{_FETCH}|{_DOWNLOADS.get(parts.hostname or '', _REPOSITORY)}"
    return parts.scheme == "https" and bool(re.fullmatch(pattern, target, re.ASCII))
