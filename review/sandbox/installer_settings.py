"""What installers in the sandbox are told, so that they ask the proxy for git and private dependencies."""

import shlex
from collections.abc import Iterator
from urllib.parse import urlsplit

from review.sandbox.egress import Egress

# For a host that has no rewrite. It only asks the proxy for that host, so that the refusal says what to do.
_SSH = 'ask() { git ls-remote "https://${1#*@}/" >/dev/null; return 1; }; ask'


def installer_script(egress: Egress) -> str:
    """Shell for the start of a job. It holds no credentials."""
    rewrites = list(_git_rewrites(egress))
    # uv's short cut asks GitHub's API, which is closed.
    variables = {"UV_NO_GITHUB_FAST_PATH": "1", "GIT_TERMINAL_PROMPT": "0"}
    variables |= {
        "GIT_SSH_COMMAND": _SSH,
        "GIT_SSH_VARIANT": "simple",
        "GIT_CONFIG_COUNT": str(len(rewrites)),
    }
    for number, (start, replacement) in enumerate(rewrites):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"url.{replacement}.insteadOf"
        variables[f"GIT_CONFIG_VALUE_{number}"] = start
    lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
    for registry in reversed(egress.private.granted):  # so that the first entry wins
        for name in ("UV_INDEX", "PIP_EXTRA_INDEX_URL") if registry.is_index else ():
            lines.append(f'export {name}={shlex.quote(registry.url)}"${{{name}:+ ${name}}}"')
        for scope in registry.scopes:
            lines.append(f'echo {shlex.quote(f"{scope}:registry={registry.url}")} >>"$HOME/.npmrc"')
    return "\n".join(lines)


def _git_rewrites(egress: Egress) -> Iterator[tuple[str, str]]:
    """From SSH and git's own protocol to HTTP, which is all that the proxy speaks. Git takes the longest."""
    yield from ((start, "https://") for start in ("ssh://git@", "git+ssh://git@", "git://"))
    hosts = (*egress.git_hosts, *(host for host in egress.public_hosts if "*" not in host))
    origins = {host: f"https://{host}/" for host in hosts}
    for url in (urlsplit(registry.url) for registry in reversed(egress.private.granted)):
        origins[url.hostname or ""] = f"{url.scheme}://{url.netloc}/"
    for host, origin in origins.items():
        starts = (f"git@{host}:", f"ssh://git@{host}/", f"ssh://git@{host}:22/", f"git+ssh://git@{host}/")
        yield from ((start, origin) for start in starts)
