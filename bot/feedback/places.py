"""Where a review took place, as the log names it."""

import hashlib
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from review.change.git import Repository
from review.report.safe_text import one_line

if TYPE_CHECKING:
    from bot.github.pull import Pull

LOCAL = "@"  # begins the name of a local branch
_REMOTE = re.compile(r"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:)(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Place:
    repository: str
    name: str  # a pull request's number, or a local branch
    github_id: int | None = None
    is_private: bool = True

    def id_for(self, *parts: str) -> str:
        """It survives a repository's new name, and not its new owner."""
        return digest(self.repository.partition("/")[0], self.github_id or self.repository, self.name, *parts)


def place_of(pull: "Pull") -> Place:
    remote = pull.request._rawData["base"]["repo"]
    return Place(remote["full_name"].lower(), str(pull.number), remote["id"], remote.get("private", True))


def local_place(repository: Repository) -> Place:
    """A clone shares the votes of the repository that it came from."""
    branch = LOCAL + one_line(repository.ask("symbolic-ref", "--quiet", "--short", "HEAD") or "HEAD")
    url = repository.ask("config", "remote.origin.url") or ""
    if not url.startswith("file:") and (found := _REMOTE.fullmatch(url)):
        return Place(found[1].lower(), branch)
    folder = re.sub(r"[^a-z0-9_.-]", "-", repository.root.name.lower())
    return Place(f"local/{folder}-{digest(str(repository.root))[:6]}", branch)
