"""Which of the registries' refusals made an installation fail, and what the operator can do about each."""

import re
from urllib.parse import unquote, urlsplit

from review.sandbox.git_hosts import GIT_HOSTS
from review.sandbox.private_registries import MAY_BE_PRIVATE, PrivateAccess, host_and_port

_MAX_SHOWN = 2
_MAX_KEPT = 10_000
_MAX_PATH = 300
_GIT_SUFFIX = re.compile(r"(\.git)?(/info/refs|/git-upload-pack)?/?$")
_PACKAGE = re.compile(r"(@[\w.-]+/)?[\w.+-]+$", re.ASCII)  # a message repeats it to people


class RegistryErrors:
    """Installers try one index after another, so a refusal matters only if no host had the package."""

    def __init__(self, access: PrivateAccess) -> None:
        self._access = access
        self._refused: dict[str, int] = {}
        self._found: set[str] = set()

    def record(self, url: str, status: int) -> None:
        if status == 200 and len(self._found) < _MAX_KEPT:
            self._found.add(_package_in(url))
        elif status in (401, 403, 404) and len(self._refused) < _MAX_KEPT:
            self._refused[url] = status

    def behind(self, output: str) -> list[str]:
        """For a job that failed with this output; one for each host and status."""
        words = {word.rstrip(".").removesuffix(".git") for word in re.findall(r"[\w.+-]+", unquote(output))}
        errors: dict[object, str] = {}
        for url, status in sorted(self._refused.copy().items(), key=lambda refusal: refusal[1]):
            package = _package_in(url)
            matters = package not in self._found and (status != 404 or package.rpartition("/")[2] in words)
            if matters and (error := self._explain(url, status, package)):
                errors.setdefault((host_and_port(url), status), error)
        return list(errors.values())[:_MAX_SHOWN]

    def _explain(self, url: str, status: int, package: str) -> str | None:
        answer = f"{urlsplit(url).netloc} answered {status} for {package}"
        if registry := self._access.registry_for(url):
            causes = {
                401: "it does not accept the credentials for {}; they may have expired",
                403: "the credentials for {} may not read it",
                404: "it is not there, or the credentials for {} may not read it",
            }
            cause = causes[status].format(f"{registry.url} in {registry.source}")
            return f"{answer} ({cause})"
        if reason := self._access.why_unused(host_and_port(url), url):
            return f"{answer} ({reason})"
        if status == 404 and not (package.startswith("@") or host_and_port(url)[0] in GIT_HOSTS):
            return None  # it may be misspelt, which is the change's fault and not the network's
        return f"{answer} ({MAY_BE_PRIVATE})"


def _package_in(url: str) -> str:
    found = _PACKAGE.search(_GIT_SUFFIX.sub("", unquote(urlsplit(url).path)[-_MAX_PATH:]))
    return found[0] if found else "a download"
