"""A repository's address: its host and its whole path."""

import re
from urllib.parse import urlsplit

from bot.settings import Settings
from review.change.git import Repository

_SCP_STYLE = re.compile(r"((?:[^/@]+@)?(?:\[[^/\]]+\]|[^/:]+)):(?!:|//)(.+)")
_SAME_HOSTS = dict.fromkeys(["api.github.com", "ssh.github.com", "www.github.com"], "github.com")


def origin_of(clone: Repository) -> str:
    return address_of(clone.ask("config", "remote.origin.url") or "")


def address_of(remote: str) -> str:
    """HOST/PATH, the same over HTTPS and SSH, and so without a port. Empty for a path on this machine."""
    remote = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in remote.strip().lower())
    scp_style = _SCP_STYLE.fullmatch(remote)
    try:
        url = urlsplit(f"ssh://{scp_style[1]}/{scp_style[2]}" if scp_style else remote)
    except ValueError:
        return ""
    parts = [each for each in url.path.rstrip("/").removesuffix(".git").split("/") if each not in ("", ".")]
    if url.scheme == "file" or not (url.hostname and parts):
        return ""
    # HOST/NAME could be taken for OWNER/NAME.
    return "/".join([_SAME_HOSTS.get(url.hostname, url.hostname), *["-"] * (len(parts) == 1), *parts])


def github_host(settings: Settings) -> str:
    api = urlsplit((settings.github_api_url or "https://api.github.com").rstrip("/"))
    host = api.hostname or ""
    return host if api.path else host.removeprefix("api.")
