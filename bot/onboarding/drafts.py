"""The files that `cupper init` writes."""

import json
import re
from contextlib import suppress
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from bot.onboarding.tests_draft import TestsDraft
from review.change.git import GitError, run_git
from review.common.errors import InputError
from review.policy import Policy
from review.report.safe_text import one_line
from review.verify.preparation.advice import as_toml

PLACEHOLDER = f"OWNER/cupper@{'0' * 40}"
_PINNED = re.compile(r"[\w.-]+/[\w./-]+@[0-9a-f]{40}", re.ASCII)


def draft_policy(tests: TestsDraft) -> str:
    templates = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters |= {"toml": as_toml, "one_line": one_line}
    template = templates.from_string(_packaged("cupper.toml.j2"))
    return template.render(policy=Policy(), tests=tests)


def draft_workflows(action: str, for_forks: bool, retrains: bool = False) -> dict[str, str]:
    if not _PINNED.fullmatch(action):
        raise InputError("--action takes OWNER/NAME@SHA, with all 40 digits: a tag or a branch can be moved")
    names = ["cupper.yml", *(["cupper-forks.yml", "cupper-forks-post.yml"] if for_forks else [])]
    names += ["cupper-retrain.yml"] if retrains else []
    return {
        f".github/workflows/{name}": _packaged(f"workflows/{name}").replace(PLACEHOLDER, action)
        for name in names
    }


def own_origin() -> str | None:
    """The repository and commit that this Cupper was installed from, if that is on a host like GitHub."""
    recorded = json.loads(distribution("cupper").read_text("direct_url.json") or "{}")
    url, commit = recorded.get("url", ""), recorded.get("vcs_info", {}).get("commit_id")
    checkout = Path(__file__).parents[2]
    if commit is None and (checkout / ".git").exists():
        with suppress(GitError):
            url = run_git(checkout, "remote", "get-url", "origin").decode().strip()
            commit = run_git(checkout, "rev-parse", "HEAD").decode().strip()
    found = re.fullmatch(r"(?:(?:https|ssh)://[^/]+/|\w+@[^:/]+:)([\w.-]+/[\w.-]+?)(?:\.git)?/?", url)
    return f"{found[1]}@{commit}" if found and commit else None


def _packaged(name: str) -> str:
    return files("bot.onboarding").joinpath(name).read_text("utf-8")
