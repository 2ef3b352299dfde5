"""A fake GitHub: REST, git and webhooks over HTTP, on real repositories, refusing what GitHub refuses."""

from tests.support.github.auth import BOT, LOGIN, TOKEN
from tests.support.github.hub import NAME, FakeGitHub
from tests.support.github.state import MAINTAINER, apply_suggestion

__all__ = ["BOT", "LOGIN", "MAINTAINER", "NAME", "TOKEN", "FakeGitHub", "apply_suggestion"]
