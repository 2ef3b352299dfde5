"""How npm, pnpm and Yarn are pointed at a registry's past, and kept from needing its token."""

import re
from datetime import datetime

from semantic_version import Version

from review.toolchains.project import Project

_LOGIN = r"(?:_authToken|_auth|_password|username|email|npmAuthToken|npmAuthIdent)"
_PLACEHOLDER = re.compile(rf"{_LOGIN}[\"']?\s*[=:][^$\n]*\$\{{([A-Za-z_]\w*)\}}".encode())
# They take an age in minutes, and no date. The version is the first that does.
_MINIMUM_AGE = {
    "pnpm": (Version("10.16.0"), ("npm_config_minimum_release_age", "pnpm_config_minimum_release_age")),
    "@yarnpkg/cli-dist": (Version("4.10.0"), ("YARN_NPM_MINIMAL_AGE_GATE",)),
}


def token_placeholders(project: Project) -> dict[str, str]:
    """Empty values for the likes of `${NPM_TOKEN}`. Without one, Yarn stops and pnpm ignores the file."""
    settings = project.at("").contents(".npmrc", ".yarnrc.yml").values()
    return {name.decode(): "" for content in settings for name in _PLACEHOLDER.findall(content)}


def cutoff_variables(manager: str, cutoff: datetime) -> str | None:
    """Shell assignments for `manager`, a package such as `pnpm@10.17.1`. None if it has no such setting."""
    name, _, version = manager.rpartition("@")
    if name == "npm":
        return f"npm_config_before={cutoff.isoformat()}"
    if name not in _MINIMUM_AGE:
        return None
    first, variables = _MINIMUM_AGE[name]
    # A major version alone stands for its latest release.
    if Version.coerce(f"{version}.999" if version.isdigit() else version) < first:
        return None
    return " ".join(f"{each}=$((($(date +%s) - {cutoff.timestamp():.0f}) / 60))" for each in variables)
